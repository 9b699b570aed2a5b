"""Run a user's own predictor, and tell where it failed."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from batwise.errors import BatwiseError
from batwise.files.plugins import load_definitions, own_classes
from batwise.prediction.runtime.predictor import Predictor


@contextmanager
def blaming(spec: Any) -> Iterator[None]:
    """Turn an exception that came through the .py file `spec` into its line and cause."""
    try:
        yield
    except (BatwiseError, MemoryError):
        raise
    except Exception as error:
        file = str(Path(spec)) if isinstance(spec, str | Path) else None
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        if not lines:
            raise
        raise BatwiseError(f"{file}, line {lines[-1]}: {error!r}") from error


def predictor_in(path: Path) -> Any:
    """The file's variable `predictor`, or else an instance of its one Predictor class."""
    names = load_definitions(path, path.read_bytes())
    if "predictor" in names:
        return names["predictor"]
    classes = own_classes(names, Predictor)
    if len(classes) != 1:
        raise BatwiseError(
            f"{path}: define one subclass of Predictor (there are {len(classes)}), or set "
            "`predictor` to an instance or a scikit-learn regressor"
        )
    try:
        with blaming(path):
            return classes.pop()()
    except TypeError as error:
        raise BatwiseError(f"{path}: {error}") from error
