"""Orders that are plain Python functions, built in or a user's."""

import ctypes
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
import numpy as np

from batwise.errors import BatwiseError, warn
from batwise.files.plugins import load_definitions
from batwise.kernel.compiling import callback
from batwise.kernel.scoring import AGEING, FIXED, SIGNATURES, Scorer
from batwise.policies.orders import BUILT_IN, Request
from batwise.policies.policy import Order

Function = Callable[..., float]


@dataclass(frozen=True)
class BuiltInOrder(Order):
    name: str

    def scorer(self) -> Scorer:
        function: Any = BUILT_IN[self.name]
        kind = _kind(function)
        code = callback(function, SIGNATURES[kind])
        return Scorer(kind, code.address, code)

    def content(self) -> str:
        return self.name


@dataclass(frozen=True)
class FunctionOrder(Order):
    function: Function

    def __post_init__(self) -> None:
        _kind(self.function)

    def scorer(self) -> Scorer:
        kind = _kind(self.function)
        try:
            with warnings.catch_warnings(action="ignore", category=numba.NumbaWarning):
                code = numba.cfunc(SIGNATURES[kind])(_without_exceptions(self.function, kind))
        except Exception:  # Numba refuses in many ways, and each means the same here
            warn(f"{_name(self.function)} cannot be compiled by Numba, so it runs as slower Python")
            return _interpreted(self.function, kind)
        return Scorer(kind, code.address or 0, code)

    def content(self) -> None:
        return None


@dataclass(frozen=True)
class FileOrder(Order):
    """Carries the file's text, so that it works where the file is not, as on a Dask worker."""

    path: Path
    source: bytes

    def function(self) -> Function:
        definitions = load_definitions(self.path, self.source)
        functions = [
            value
            for value in definitions.values()
            if inspect.isfunction(value) and value.__globals__ is definitions
        ]
        if callable(definitions.get("order")):
            return definitions["order"]
        if len(functions) != 1:
            raise BatwiseError(f"{self.path}: define order(job) or order(job, wait)")
        return functions[0]

    def scorer(self) -> Scorer:
        return FunctionOrder(self.function()).scorer()

    def content(self) -> str:
        return repr(self.source)


def _name(function: Function) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _kind(function: Function) -> int:
    parameters = inspect.signature(function).parameters.values()
    needed = sum(item.default is item.empty or item.name == "wait" for item in parameters)
    if needed not in (1, 2):
        raise BatwiseError(f"{_name(function)} must take (job) or (job, wait)")
    return FIXED if needed == 1 else AGEING


def _without_exceptions(function: Function, kind: int) -> Function:
    """An exception cannot cross the kernel, so it becomes NaN, which the kernel reports."""
    order = numba.njit(getattr(function, "py_func", function), boundscheck=True)

    def fixed(job: Request) -> float:
        try:
            return float(order(job))
        except Exception:
            return np.nan

    def ageing(job: Request, wait: float) -> float:
        try:
            return float(order(job, wait))
        except Exception:
            return np.nan

    return fixed if kind == FIXED else ageing


def _interpreted(function: Function, kind: int) -> Scorer:
    failures: list[BaseException] = []
    fields = len(Request._fields)

    def score(request: Any, *wait: float) -> float:
        try:
            return np.nan if failures else float(function(Request(*request[:fields]), *wait))
        except BaseException as error:
            failures.append(error)
            return np.nan

    number = ctypes.c_double
    extra = [number] if kind == AGEING else []
    code = ctypes.CFUNCTYPE(number, ctypes.POINTER(number), *extra)(score)
    return Scorer(kind, ctypes.cast(code, ctypes.c_void_p).value or 0, code, failures=failures)
