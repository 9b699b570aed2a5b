"""`batwise demo`."""

from pathlib import Path

from batwise.cli.app import Figures, Json, Output, app
from batwise.cli.printing import print_comparison


@app.command()
def demo(
    output: Output = Path("batwise-demo"), figures: Figures = "svg", as_json: Json = False
) -> None:
    """Train KBJ on two synthetic samples, and set it against its tutors and tuned on a third."""
    from batwise.studies import demo as studies

    print_comparison(studies.demo(output, figure_format=figures), output, as_json)
