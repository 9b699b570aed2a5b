"""What every function of `import batwise` does around its own work."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from batwise.arguments import conformed
from batwise.errors import BatwiseError, OutOfMemoryError
from batwise.files.inputs import guarding


def checked(function: Any) -> Any:
    """Check a function's arguments against its annotations, and guard the files that it reads.

    A class is returned as it is.
    """
    if not inspect.isfunction(function):
        return function
    signature, types = inspect.signature(function), _annotations(function)

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            bound = signature.bind(*arguments, **options)
        except TypeError as error:
            raise TypeError(f"{function.__name__}(): {error}") from None
        given = bound.arguments
        typed = [name for name in given if name in types]
        given.update(
            (name, conformed(name, given[name], types[name]))
            for name in typed
            if given[name] is not None
        )
        try:
            with guarding({name: given[name] for name in given if types.get(name) is not str}):
                return function(*bound.args, **bound.kwargs)
        except BatwiseError:
            raise
        except MemoryError as error:
            raise OutOfMemoryError from error
        except (TypeError, AttributeError, ValueError):
            # Some functions take None for "none" without saying so. It is blamed only if it fails.
            for name in typed:
                if given[name] is None:
                    conformed(name, None, types[name])
            raise

    call.__module__ = "batwise"  # where pickle finds it, to send it to another process
    return call


def _annotations(function: Callable[..., Any]) -> dict[str, Any]:
    types = {}
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = parameter.annotation
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        try:
            is_quoted = isinstance(annotation, str)
            types[name] = eval(annotation, function.__globals__) if is_quoted else annotation
        except NameError:  # its module is slow to load, and is imported for type checkers only
            continue
    return types
