"""Arguments as users give them: one thing or several, and of the annotated type or near it."""

import os
import reprlib
from collections import abc
from datetime import date, datetime
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np
import pandas as pd

from batwise.errors import BatwiseError

# Not any iterable: a frame and a fitted forest can both be iterated, and are each one thing.
_SEVERAL = abc.Sequence, abc.Set, abc.ValuesView, abc.Iterator, np.ndarray, pd.Series, pd.Index
_COLLECTIONS = abc.Sequence, abc.Iterable, abc.Collection, list
_WIDER: dict[type, Any] = {int: Integral, float: Real, bool: (bool, np.bool_)}
_WORDS = {
    int: "a whole number",
    float: "a number",
    str: "text",
    bool: "True or False",
    datetime: "a datetime or a date such as 2024-01-06T15:00",
    os.PathLike: "a path",
    abc.Callable: "a function",
    NoneType: "None",
}


def listed(given: Any) -> list[Any]:
    return list(given) if _is_several(given) else [given]


def _is_several(given: Any) -> bool:
    single = isinstance(given, str | bytes) or getattr(given, "ndim", 1) == 0
    return isinstance(given, _SEVERAL) and not single


def conformed(name: str, given: Any, annotation: Any) -> Any:
    """`given` as the annotated type, converted where its meaning is plain: 64.0 for 64, say."""
    try:
        return _conformed(given, annotation)
    except (TypeError, ValueError, OverflowError):
        shown = f"a {type(given).__name__}" if callable(given) else reprlib.repr(given)
        raise BatwiseError(f"{name} must be {_in_words(annotation)}, not {shown}") from None


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) in (Union, UnionType):
        return [choice for part in get_args(annotation) for choice in _choices(part)]
    if get_origin(annotation) is Literal:  # the function names its own choices
        return [type(value) for value in get_args(annotation)]
    return [annotation]


def _conformed(given: Any, annotation: Any) -> Any:
    choices = _choices(annotation)
    collection = next((each for each in choices if get_origin(each) in _COLLECTIONS), None)
    if collection and _is_several(given):
        return [_conformed(item, get_args(collection)[0]) for item in given]
    mapping = next((each for each in choices if get_origin(each) is abc.Mapping), None)
    if mapping and isinstance(given, abc.Mapping):
        return {key: _conformed(item, get_args(mapping)[1]) for key, item in given.items()}
    kinds = [get_origin(each) or each for each in choices if each is not collection]
    if any(_is_a(given, kind) for kind in kinds):
        return given.item() if isinstance(given, np.number | np.bool_) else given
    if collection and set(kinds) <= {NoneType}:
        return [_conformed(given, get_args(collection)[0])]
    return _converted(given, kinds)


def _is_a(given: Any, kind: Any) -> bool:
    if kind is Any or not isinstance(kind, type) or getattr(kind, "_is_protocol", False):
        return True
    if kind is float and isinstance(given, int):
        float(given)  # overflows here, and not in the middle of the work
    return isinstance(given, _WIDER.get(kind, kind))


def _converted(given: Any, kinds: list[Any]) -> Any:
    if datetime in kinds and isinstance(given, str | date | np.datetime64):
        return datetime.fromisoformat(str(given))
    if bool in kinds and isinstance(given, Integral):
        return bool(given)
    if float in kinds:
        return float(given)
    if int in kinds and float(given).is_integer():
        return int(float(given))
    # A log's users and queues are often numbers, but a number is not meant as a file's name.
    if str in kinds and os.PathLike not in kinds and isinstance(given, Integral | os.PathLike):
        return str(given)
    raise TypeError


def _in_words(annotation: Any) -> str:
    choices = _choices(annotation)
    if len(choices) > 1:
        *others, last = dict.fromkeys(map(_in_words, choices))
        return f"{', '.join(others)} or {last}" if others else last
    kind = get_origin(choices[0]) or choices[0]
    if kind in (*_COLLECTIONS, abc.Mapping):
        whole, item = "a dict" if kind is abc.Mapping else "a list", get_args(annotation)[-1]
        return f"{whole} (each item {_WORDS[item]})" if item in _WORDS else whole
    return _WORDS.get(kind) or f"a {getattr(kind, '__name__', kind)}"
