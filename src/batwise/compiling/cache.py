"""Machine code kept on disk, in one file for each function, argument types and CPU.

Numba's own cache does not notice a change in what a function calls, and fails on a damaged file.
Here a file is named after everything that went into it, and any fault in it is only a miss.

Each user has a folder. `batwise compile` fills another in the installation, which all users read.
"""

import errno
import functools
import hashlib
import inspect
import os
import pickle
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, compiler_lock, serialize

from batwise.durations import DAY
from batwise.errors import BatwiseError, warn
from batwise.files.outputs import replacing

_CHECKSUM_BYTES = 32
_config: Any = numba.config
_UNUSED_SECONDS = 30 * DAY
"""After so long without a run that loads it, a file is deleted when the next one is stored."""

SHARED = Path(__file__).parents[1] / "__pycache__" / "compiled"
sharing: ContextVar[bool] = ContextVar("sharing", default=False)
"""Whether code is stored in `SHARED`, in place of the user's own folder."""


class MachineCodeCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._lock = function, ExitStack()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Load stored code. Of several processes that find none, one compiles it for all."""
        name = self._name(signature, context.codegen())
        for place in (folder(), SHARED):
            if (result := _load(place / name, context)) is not None:
                return result
        import filelock  # slow to import

        with suppress(OSError, NotImplementedError):
            lock = writable_folder() / Path(name).with_suffix(".lock")
            self._lock.enter_context(filelock.FileLock(lock))
        return _load(folder() / name, context)

    def save_overload(self, signature: Any, result: Any) -> None:
        code = serialize.dumps(result._reduce())
        try:
            path = writable_folder() / self._name(signature, result.codegen)
            path.unlink(missing_ok=True)  # else the new file would keep its owner and mode
            with replacing(path, private=True) as scratch:
                scratch.write_bytes(hashlib.sha256(code).digest() + code)
                scratch.chmod(0o644)
        except (OSError, BatwiseError):
            _warn_unwritable(folder())
        else:
            _prune(path.parent)

    def unlocking(self, compile_or_load: Callable[..., Any]) -> Callable[..., Any]:
        """Wrap a compile so that it frees the lock on its file, whether or not it succeeded."""

        def wrapped(*signature: Any) -> Any:
            with compiler_lock.global_compiler_lock, self._lock:
                return compile_or_load(*signature)

        return wrapped

    def _name(self, signature: Any, codegen: Any) -> str:
        arguments = numba.core.sigutils.normalize_signature(signature)[0]
        settings = codegen.magic_tuple(), _config.BOUNDSCHECK, int(_config.OPT)
        parts = _tools(), settings, [*map(spelled, arguments)], fingerprint(self._function)
        digest = hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
        return f"{self._function.__name__}-{digest}.bin"


def _load(path: Path, context: Any) -> Any:
    try:
        with path.open("rb") as file:
            if not (_is_trusted(path.parent.lstat()) and _is_trusted(os.fstat(file.fileno()))):
                return None
            checksum, code = file.read(_CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    if hashlib.sha256(code).digest() != checksum:
        return None
    with suppress(OSError):
        os.utime(path)
    with suppress(ImportError, AttributeError):  # it names something that has since moved
        return compiler.CompileResult._rebuild(context, *pickle.loads(code))
    return None


def _is_trusted(file: os.stat_result) -> bool:
    """Whether none can write it but this user, root, and whoever can change batwise's source."""
    owners = os.geteuid(), 0, Path(__file__).stat().st_uid
    return file.st_uid in owners and not file.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _prune(place: Path) -> None:
    for file in *place.glob("*.bin"), *place.glob("*.lock"):
        with suppress(OSError):  # another process may be pruning too
            if file.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                file.unlink()


@functools.cache
def _tools() -> tuple[str | bytes, ...]:
    """The compiler, and how it is set up."""
    names = "decorators.py", "deferred.py", "lowering.py", "pointers.py"
    setup = (Path(__file__).with_name(name).read_bytes() for name in names)
    return sys.version, numba.__version__, llvmlite.__version__, np.__version__, *setup


def folder() -> Path:
    """Where code is stored. NUMBA_CACHE_DIR may serve other programs and users too."""
    if sharing.get():
        return SHARED
    if _config.CACHE_DIR:
        return Path(_config.CACHE_DIR, f"batwise-{os.geteuid()}")
    return (platformdirs.user_cache_path("batwise") / "compiled").resolve()


def writable_folder() -> Path:
    """Make `folder` so that only its owner can write to it. Raises OSError if it is another's."""
    place = folder()
    place.mkdir(parents=True, exist_ok=True)
    if place.lstat().st_uid == os.geteuid() and not place.is_symlink():
        place.chmod(0o755 if sharing.get() else 0o700)
    if not (_is_trusted(place.lstat()) and os.access(place, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is another user's", str(place))
    return place


@functools.cache
def _warn_unwritable(path: Path) -> None:
    warn(f"{path} cannot be written, so every run compiles; set NUMBA_CACHE_DIR to another folder")


def spelled(kind: Any) -> Any:
    """A type, with the field names of its named tuples, which Numba leaves out."""
    if hasattr(kind, "instance_class") and hasattr(kind, "fields"):
        return repr(kind.instance_class), kind.fields, [*map(spelled, kind)]
    return str(kind)


def fingerprint(function: Callable[..., Any]) -> str:
    """A digest of a function's code, and of every function and constant that it can reach."""
    digest, seen = hashlib.sha256(), set()

    def add(value: Any) -> None:
        options = getattr(value, "targetoptions", "")
        value = getattr(value, "py_func", None) or getattr(value, "_defn", value)
        if isinstance(value, np.ndarray):
            digest.update(repr((value.dtype, value.shape)).encode() + value.tobytes())
        elif isinstance(value, CodeType):
            digest.update(value.co_code + repr(value.co_names).encode())
            add(value.co_consts)
        elif isinstance(value, tuple | list):
            digest.update(repr((getattr(value, "_fields", ""), len(value))).encode())
            for item in value:
                add(item)
        elif inspect.isfunction(value) and not _of_a_library(value):
            digest.update(f"{value.__qualname__}{options}".encode())
            if value not in seen:
                seen.add(value)
                add((value.__code__, value.__defaults__, *reads(value)))
        elif isinstance(value, numba.types.Type):
            digest.update(repr(spelled(value)).encode())
        elif callable(value) or isinstance(value, ModuleType):
            name = getattr(value, "__name__", type(value).__name__)
            digest.update(repr((name, getattr(value, "_fields", ""))).encode())
        else:
            digest.update(repr(sorted(value) if isinstance(value, frozenset) else value).encode())

    add(function)
    return digest.hexdigest()


def _of_a_library(value: Any) -> bool:
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
    return module.partition(".")[0] in ("numba", "numpy", "llvmlite", *sys.stdlib_module_names)


def reads(function: Any) -> Iterator[Any]:
    """The globals and closure variables that a function names, and its modules' attributes."""
    names = list(dict.fromkeys(names_in(function.__code__)))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    modules = set()
    for value in values:
        yield value
        if isinstance(value, ModuleType) and not _of_a_library(value) and value not in modules:
            modules.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
