"""A log's text as a stream, from a file or standard input, compressed or not, within limits."""

import codecs
import hashlib
import io
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from xopen import xopen

from batwise.files.inputs import protect
from batwise.workloads.errors import LogError

MAX_BYTES = 32 * 2**30
MAX_JSON_BYTES = 512 * 2**20
MAX_LINES = 100_000_000
MAX_LINE_LENGTH = 2**17
BLOCK_BYTES = 2**21
_HEAD_BYTES = 2**20
_HEAD_LINES = 50
_LONGEST_HEAD_LINE = 20_000


class Block(NamedTuple):
    """Whole lines of valid UTF-8, each ended by a line feed."""

    content: bytes
    first: int
    """The number of the first line."""
    edges: np.ndarray
    """Where each line begins, and at last where the block ends."""

    @property
    def numbers(self) -> np.ndarray:
        return np.arange(self.first, self.first + len(self.edges) - 1)

    def line(self, number: int) -> str:
        start, end = self.edges[number - self.first : number - self.first + 2]
        return self.content[start : end - 1].decode()

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.content.decode().split("\n")[:-1], self.first)

    def array(self) -> pa.Array:
        """The lines, with their line feeds."""
        buffers = pa.py_buffer(self.edges), pa.py_buffer(self.content)
        return pa.LargeStringArray.from_buffers(len(self.edges) - 1, *buffers)

    def split(self, count: int) -> tuple["Block", "Block"]:
        """The first `count` lines, and the rest."""
        at = self.edges[count]
        return (
            Block(self.content[:at], self.first, self.edges[: count + 1]),
            Block(self.content[at:], self.first + count, self.edges[count:] - at),
        )


class Source:
    """The content can be read once, by `blocks`, `lines` or `text`."""

    def __init__(self, stream: IO[bytes], most_lines: int | None = None) -> None:
        self._most_lines = most_lines or MAX_LINES
        self._stream, self._size, self._digest = stream, 0, hashlib.sha256()
        self._start = self._read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
        self.head = _normalized(self._start).decode()
        """The start of the text, which tells its format."""

    @classmethod
    def of_text(cls, text: str) -> "Source":
        return cls(io.BytesIO(text.encode(errors="backslashreplace")))

    @property
    def leading_lines(self) -> list[str]:
        lines = self.head.split("\n", _HEAD_LINES)[:_HEAD_LINES]
        return [line[:_LONGEST_HEAD_LINE] for line in lines]

    def sha256(self) -> str:
        """Of the whole content, decompressed."""
        while self._read(BLOCK_BYTES):
            pass
        return self._digest.hexdigest()

    def text(self) -> str:
        content = bytearray(self._start)
        while chunk := self._read(BLOCK_BYTES):
            content += chunk
            if len(content) > MAX_JSON_BYTES:
                raise _over_the_limit(f"{MAX_JSON_BYTES // 2**20} MiB of JSON")
        return content.decode(errors="backslashreplace")

    def lines(self) -> Iterator[tuple[int, str]]:
        for block in self.blocks():
            yield from block.lines()

    def blocks(
        self, skip: int = 0, whole_rows: Callable[[Block], int] | None = None
    ) -> Iterator[Block]:
        """The lines after the first `skip`, a few megabytes at a time.

        Where a row may span lines, `whole_rows` says how many of a block's lines are sure to hold
        only whole ones. The others go with the next block.
        """
        pending, first, ended = self._start, 1, False
        while not ended:
            chunk = self._read(BLOCK_BYTES)
            pending, ended = pending + chunk, not chunk
            if ended and pending[-1:] not in b"\r\n":
                pending += b"\n"
            # A carriage return at the very end may be half of a CRLF.
            cut = max(pending.rfind(b"\n"), pending.rfind(b"\r", 0, None if ended else -1)) + 1
            block, pending = _block(pending[:cut], first), pending[cut:]
            if len(pending) > MAX_LINE_LENGTH:
                raise _too_long(first + len(block.edges) - 1)
            if whole_rows and not ended:
                block, rest = block.split(whole_rows(block))
                pending = rest.content + pending
            first += len(block.edges) - 1
            if first - 1 > self._most_lines:
                raise _over_the_limit(f"{self._most_lines:,} lines")
            if block.first <= skip:
                block = block.split(min(skip + 1, first) - block.first)[1]
            if block.content:
                yield block

    def _read(self, size: int) -> bytes:
        try:
            chunk = self._stream.read(size)
        except MemoryError:
            raise
        except Exception as error:  # Each decompressor has exceptions of its own.
            raise _unreadable(error) from error
        self._size += len(chunk)
        self._digest.update(chunk)
        if b"\0" in chunk:
            raise LogError(
                "not UTF-8 text; save a workbook or UTF-16 file as UTF-8 CSV, and unpack a zip or "
                "tar archive"
            )
        _check_size(self._size)
        return chunk


@contextmanager
def open_source(path: str, most_lines: int | None = None) -> Iterator[Source]:
    """The path of standard input is `-`."""
    if path == "-" and sys.stdin.isatty():
        raise LogError("it is a terminal; pipe a log in, or name a file")
    protect(path)
    try:
        _check_size(0 if path == "-" else os.path.getsize(path))  # noqa: PTH202
        stream = xopen(path, "rb", threads=0)
    except (OSError, ValueError) as error:
        raise _unreadable(error) from error
    with stream:
        yield Source(stream, most_lines)


def _normalized(content: bytes) -> bytes:
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.isascii():
        return content
    # Escapes, unlike replacement characters, keep two names apart that differ in one stray byte.
    # Files that were appended to each other may each bring a byte-order mark.
    return content.decode(errors="backslashreplace").replace("\n\ufeff", "\n").encode()


def _block(content: bytes, first: int) -> Block:
    content = _normalized(content)
    edges = np.append(0, np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1)
    for long in np.flatnonzero(np.diff(edges) > MAX_LINE_LENGTH + 1)[:1]:
        raise _too_long(first + long)
    return Block(content, first, edges)


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise _over_the_limit(f"{MAX_BYTES // 2**20:,} MiB, decompressed,")


def _over_the_limit(limit: str) -> LogError:
    return LogError(f"over the limit of {limit} for one file; split it by period")


def _too_long(number: int) -> LogError:
    return LogError(f"over the limit of {MAX_LINE_LENGTH:,} characters", f"line {number}")


def _unreadable(error: Exception) -> LogError:
    return LogError(getattr(error, "strerror", None) or f"cannot be decompressed ({error})")
