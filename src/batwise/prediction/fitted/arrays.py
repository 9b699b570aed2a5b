"""Arrays as JSON text, a tenth the size of a list of numbers."""

import base64
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from batwise.files.stored import LARGEST

_MAX_BYTES = 1 << 30


def pack(array: np.ndarray) -> dict[str, Any]:
    content = array.astype(array.dtype.newbyteorder("<")).tobytes()
    return {"shape": array.shape, "data": base64.b64encode(zlib.compress(content, 1)).decode()}


def unpack(packed: dict[str, Any], dtype: DTypeLike) -> np.ndarray:
    """Raise ValueError unless the content is of the stated shape, and no number in it is huge."""
    stored = np.dtype(dtype).newbyteorder("<")
    size = math.prod(map(int, packed["shape"])) * stored.itemsize
    if not 0 <= size <= _MAX_BYTES:
        raise ValueError("an array is larger than 1 GiB")
    inflater = zlib.decompressobj()
    try:
        content = inflater.decompress(base64.b64decode(packed["data"]), size + 1)
    except zlib.error as error:
        raise ValueError("an array cannot be decompressed") from error
    if len(content) != size or not inflater.eof:
        raise ValueError("an array is not of its stated size")
    array = np.frombuffer(content, stored).astype(dtype).reshape(packed["shape"])
    if array.dtype.kind == "f" and not (np.abs(array) <= LARGEST).all():
        raise ValueError("an array holds a value that is huge or not a number")
    return array
