"""Run a user's Python file for what it defines."""

import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from batwise.errors import BatwiseError


def load_definitions(path: Path, source: bytes) -> dict[str, Any]:
    module = ModuleType(f"_batwise_plugin_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except SyntaxError as error:
        raise BatwiseError(f"{path}, line {error.lineno}: {error.msg}") from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise BatwiseError(f"{path}{''.join(lines[-1:])}: {error!r}") from error
    finally:
        del sys.modules[module.__name__]
    return vars(module)


def own_classes(names: dict[str, Any], *bases: type) -> set[type]:
    """The subclasses that a file defines, but for those that it only builds others on."""
    classes = {
        value
        for value in names.values()
        if isinstance(value, type)
        and issubclass(value, bases)
        and value.__module__ == names["__name__"]
    }
    return classes - {base for each in classes for base in each.__bases__}
