"""Progress of long library calls. It is silent unless the command line turns it on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import Progress

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
shown: ContextVar[bool] = ContextVar("shown", default=False)


def note(message: str) -> None:
    if shown.get():
        stderr.print(message, style="dim")


@contextmanager
def bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. Bars opened inside this one stay hidden."""
    visible = shown.get() and stderr.is_terminal
    outer = shown.set(shown.get() and not visible)
    try:
        with Progress(console=stderr, transient=True, disable=not visible) as display:
            task = display.add_task(description, total=total)
            yield lambda amount: display.advance(task, amount)
    finally:
        shown.reset(outer)
