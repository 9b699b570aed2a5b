"""Progress of long library calls. It is silent unless the command line turns it on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
shown: ContextVar[bool] = ContextVar("shown", default=False)


def note(message: str) -> None:
    if shown.get():
        stderr.print(message, style="dim")


@contextmanager
def bar(description: str, total: float, wanted: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. Bars opened inside this one stay hidden."""
    visible = wanted and shown.get() and stderr.is_terminal
    if not visible:
        yield lambda amount: None
        return
    from rich.progress import Progress

    outer = shown.set(False)
    try:
        with Progress(console=stderr, transient=True) as display:
            task = display.add_task(description, total=total)
            yield lambda amount: display.advance(task, amount)
    finally:
        shown.reset(outer)
