"""Write results so that a failure never leaves a partial file that looks whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

StrPath = str | os.PathLike[str]


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path with the same suffix; it becomes `path` if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_csv(path: StrPath, table: "pd.DataFrame", float_format: str | None = None) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading quote."""
    texts = table.select_dtypes(include=["object", "string", "category"])
    inert = texts.astype(object).replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
    with replacing(path) as scratch:
        table.assign(**inert).to_csv(scratch, index=False, float_format=float_format)
