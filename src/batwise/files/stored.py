"""The envelope of every model and result that batwise stores: JSON with a kind and a version."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath, write_text


def save(
    path: StrPath, kind: str, format_version: int, body: Mapping[str, Any], indent: int | None = 1
) -> None:
    envelope = {"format": f"batwise-{kind}", "version": format_version}
    document = {**envelope, "written_by": version("batwise"), **body}
    write_text(path, json.dumps(document, indent=indent, allow_nan=False) + "\n")


@contextmanager
def loading(path: StrPath, kind: str, format_version: int) -> Iterator[dict[str, Any]]:
    """Yield the stored document. A missing or ill-shaped field in the block is told as damage."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise BatwiseError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BatwiseError(f"{path}: not a batwise {kind} file (it is not JSON)") from error
    found = document.get("format") if isinstance(document, dict) else None
    if found != f"batwise-{kind}":
        instead = f" (its format is {found})" if found else ""
        raise BatwiseError(f"{path}: not a batwise {kind} file{instead}")
    if document.get("version") not in range(1, format_version + 1):
        raise BatwiseError(
            f"{path}: format version {document.get('version')} is unknown to this batwise, "
            f"which reads up to {format_version}; upgrade batwise"
        )
    try:
        yield document
    except KeyError as error:
        raise BatwiseError(f"{path}: damaged {kind} file: {error} is missing") from error
    except (TypeError, ValueError, IndexError) as error:
        raise BatwiseError(f"{path}: damaged {kind} file: {error}") from error
