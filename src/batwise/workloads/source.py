"""A log's text, from a file or standard input, compressed or not, within stated limits."""

import hashlib
import os
import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from xopen import xopen

from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath

MAX_BYTES = 512 * 2**20
MAX_LINES = 10_000_000
MAX_LINE_LENGTH = 2**17
_CHUNK_BYTES = 4 * 2**20
_FORMAT_SUFFIXES = re.compile(
    r"(?<=.)(\.(swf|json|csv|tsv|txt|log|sacct|jobcomp|gz|bz2|xz|zst))+$", re.IGNORECASE
)


@dataclass(frozen=True)
class Source:
    path: str
    name: str
    text: str
    sha256: str

    def refuse_long_lines(self) -> None:
        """For formats with a job on each line, where splitting a huge one would exhaust memory."""
        start = 0
        while start + MAX_LINE_LENGTH < len(self.text):
            end = self.text.rfind("\n", start, start + MAX_LINE_LENGTH + 1)
            if end < 0:
                number = self.text.count("\n", 0, start) + 1
                raise BatwiseError(
                    f"{self.path}: line {number}: over the limit of {MAX_LINE_LENGTH:,} characters"
                )
            start = end + 1


def read_source(path: StrPath) -> Source:
    path = os.fspath(path)
    if Path(path, "sacct.txt").is_file():
        return replace(read_source(Path(path, "sacct.txt")), name=Path(path).resolve().name)
    piped = path == "-"
    where = "standard input" if piped else path
    if piped and sys.stdin.isatty():
        raise BatwiseError("standard input is a terminal; pipe a log in, or name a file")
    content = _read_within_limits(path, where)
    # Escapes, unlike replacement characters, keep two names apart that differ in one stray byte.
    text = content.decode("utf-8-sig", errors="backslashreplace")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    name = "stdin" if piped else _FORMAT_SUFFIXES.sub("", Path(path).name)
    return Source(where, name, text, hashlib.sha256(content).hexdigest())


def _read_within_limits(path: str, where: str) -> bytearray:
    too_large = f"{where}: over the limit of {{}} for one log; split it by period"
    too_many_bytes = too_large.format(f"{MAX_BYTES // 2**20} MiB, decompressed,")
    content, lines = bytearray(), 0
    try:
        if path != "-" and Path(path).stat().st_size > MAX_BYTES:
            raise BatwiseError(too_many_bytes)
        with xopen(path, "rb", threads=0) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                content += chunk
                lines += chunk.count(b"\n") or chunk.count(b"\r")
                if b"\0" in chunk:
                    raise BatwiseError(
                        f"{where}: not UTF-8 text; save a workbook or UTF-16 file as UTF-8 CSV, "
                        "and unpack a zip or tar archive"
                    )
                if len(content) > MAX_BYTES:
                    raise BatwiseError(too_many_bytes)
                if lines > MAX_LINES:
                    raise BatwiseError(too_large.format(f"{MAX_LINES:,} lines"))
    except BatwiseError:
        raise
    except Exception as error:  # Each decompressor has exceptions of its own.
        cause = getattr(error, "strerror", None) or f"cannot be decompressed ({error})"
        raise BatwiseError(f"{where}: {cause}") from error
    return content
