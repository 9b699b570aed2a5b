"""How batwise calls Numba: cached on disk, without reference counts, and announced."""

import functools
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event

from batwise import progress

Function = TypeVar("Function", bound=Callable[..., Any])
_config: Any = numba.config
_PACKAGE = Path(__file__).parent
_CALLS = {
    "forecast": ("kernel",),
    "runtime": ("kernel", "forecast"),
    "policies": ("kernel", "forecast"),
    "engine": ("kernel",),
    "training": ("kernel", "forecast"),
    "wait": ("kernel", "forecast", "engine"),
}
"""The other subpackages whose compiled functions each one's may call."""
# Without Numba's runtime a function cannot allocate, and passing it an array costs no atomic
# reference count.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


@functools.cache
def _cache_folder(subpackage: str) -> Path:
    # Numba notices a change to a function's own file, but not to the files of the functions that
    # it calls. So the folder is named after all the compiled source that a subpackage can call.
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for folder in (*_CALLS.get(subpackage, ()), subpackage):
        for source in sorted((_PACKAGE / folder).glob("*.py")):
            code = source.read_bytes()
            if folder == "kernel" or b"batwise.compiling" in code:
                digest.update(code)
    root = _config.CACHE_DIR or platformdirs.user_cache_path("batwise") / "compiled"
    return Path(root, digest.hexdigest()[:16])


@contextmanager
def _cached_beside(function: Callable[..., Any]) -> Iterator[None]:
    users_folder = _config.CACHE_DIR
    _config.CACHE_DIR = str(_cache_folder(function.__module__.split(".")[1]))
    try:
        yield
    finally:
        _config.CACHE_DIR = users_folder


def _compile(function: Function, **options: Any) -> Function:
    options["no_cfunc_wrapper"] = True
    with _cached_beside(function):
        return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def compiled(function: Function) -> Function:
    """Compile a function that Python calls. It works in arrays that it is given.

    It may be one that is also `inner` or `inlined` for compiled callers.
    """
    return _compile(getattr(function, "py_func", function), cache=True, nogil=True)


def inner(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """As `inner`, for a function that costs less to copy into its callers than to call."""
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def bound(function: Any, *example: Any) -> Callable[..., Any]:
    """The machine code of a `compiled` function for arguments of exactly these types.

    Calling it skips Numba's look-up by type, which for a whole kernel takes longer than the call.
    """
    return function.compile(tuple(numba.typeof(argument) for argument in example))


@functools.cache
def callback(function: Callable[..., Any], signature: Any) -> Any:
    """Compile a function that the kernel calls through its `address`."""
    with _cached_beside(function):
        return numba.cfunc(signature, cache=True, **_OPTIONS)(function)


class _FirstCompileNotice(event.Listener):
    said = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.said and module.startswith("batwise."):
            self.said = True
            progress.note("Compiling for this machine. This happens once and takes a moment.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompileNotice())
