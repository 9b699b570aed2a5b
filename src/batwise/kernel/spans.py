"""A set of hosts, kept as runs of consecutive ids."""

from typing import Any, NamedTuple

import numpy as np

from batwise.kernel.compiling import inlined, inner
from batwise.kernel.native import NONE, layout, move, record

_SPAN = layout(first="i4", stop="i4")


class Spans(NamedTuple):
    state: Any
    items: np.ndarray
    """Highest first, since hosts are mostly taken from the low end."""


def new(procs: int) -> Spans:
    return Spans(record(layout(size="i8")), np.zeros(procs // 2 + 2, _SPAN))


@inlined
def lowest(spans: Spans, rank: int) -> Any:
    return spans.items[spans.state.size - 1 - rank]


@inlined
def add(spans: Spans, first: int, stop: int) -> Any:
    """Add hosts that are not in the set. Returns the span that they are now part of."""
    items, below = spans.items, _at_or_below(spans, first)
    joins_below = below < spans.state.size and items[below].stop == first
    joins_above = below > 0 and items[below - 1].first == stop
    if joins_above:
        items[below - 1].first = items[below].first if joins_below else first
        if joins_below:
            _delete(spans, below)
        return items[below - 1]
    if joins_below:
        items[below].stop = stop
    else:
        _insert(spans, below, first, stop)
    return items[below]


@inlined
def take_lowest(spans: Spans, most: int) -> tuple[int, int]:
    span = lowest(spans, 0)
    first, stop = span.first, min(span.stop, span.first + most)
    span.first = stop
    spans.state.size -= stop == span.stop
    return first, stop


@inner
def take(spans: Spans, first: int, stop: int) -> None:
    """Remove hosts that all lie in one span."""
    position = _at_or_below(spans, first)
    span = spans.items[position]
    low = span.first
    span.first = stop
    if stop == span.stop:
        _delete(spans, position)
    else:
        position += 1
    if low < first:
        _insert(spans, position, low, first)


@inner
def longest(spans: Spans, avoid_first: int, avoid_stop: int) -> int:
    """The size of the largest block outside the hosts to avoid."""
    size = 0
    for position in range(spans.state.size):
        span = spans.items[position]
        before = min(span.stop, avoid_first) - span.first
        size = max(size, before, span.stop - max(span.first, avoid_stop))
    return size


@inner
def first_block(spans: Spans, procs: int, avoid_first: int, avoid_stop: int) -> int:
    """Where the lowest block of `procs` hosts begins, outside the hosts to avoid."""
    for rank in range(spans.state.size):
        span = lowest(spans, rank)
        if min(span.stop, avoid_first) - span.first >= procs:
            return span.first
        if span.stop - max(span.first, avoid_stop) >= procs:
            return max(span.first, avoid_stop)
    return NONE


@inlined
def _at_or_below(spans: Spans, host: int) -> int:
    low, count = 0, spans.state.size
    while count > 0:
        half = count >> 1
        low += (spans.items[low + half].first > host) * (count - half)
        count = half
    return low


@inlined
def _insert(spans: Spans, position: int, first: int, stop: int) -> None:
    move(spans.items, position, position + 1, spans.state.size - position)
    spans.state.size += 1
    spans.items[position].first, spans.items[position].stop = first, stop


@inlined
def _delete(spans: Spans, position: int) -> None:
    spans.state.size -= 1
    move(spans.items, position + 1, position, spans.state.size - position)
