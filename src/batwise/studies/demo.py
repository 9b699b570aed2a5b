"""The whole path in small: train on two bundled samples, and compare on a third."""

import pandas as pd

from batwise.files.bundled import WORKLOADS
from batwise.files.outputs import StrPath
from batwise.studies.kbj import study_kbj

TRAINING = WORKLOADS / "sample-a.swf.gz", WORKLOADS / "sample-b.swf.gz"
HELD_OUT = WORKLOADS / "sample-held-out.swf.gz"


def demo(folder: StrPath = "batwise-demo", *, figure_format: str = "svg") -> pd.DataFrame:
    """Write the two KBJs and the report in `folder`, and return the comparison, with `tuned`."""
    return study_kbj(
        HELD_OUT,
        TRAINING,
        backfills=["easy"],
        others=["tuned"],
        folder=folder,
        figure_format=figure_format,
    )
