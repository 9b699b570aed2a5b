"""Rough logarithms and powers of two. They vectorise, and give the same bits on any machine."""

import numpy as np

from batwise.compiling import inlined

_f = np.float32
_MANTISSA = 1 << 23


@inlined
def log2(x: float) -> np.float32:
    """Within 0.01, and exact at powers of two."""
    bits = _f(x).view(np.int32)
    fraction = _f(np.int32(bits & (_MANTISSA - 1))) * _f(1 / _MANTISSA)
    whole = _f(np.int32((bits >> 23) - 127))
    return whole + fraction * (_f(1.3466) - _f(0.3466) * fraction)


@inlined
def exp2(x: float) -> np.float32:
    """Within 0.3%, for x up to 100."""
    shifted = max(_f(x), _f(-100.0)) + _f(127.0)
    fraction = shifted - np.floor(shifted)
    corrected = shifted - _f(0.3431) * fraction * (_f(1.0) - fraction)
    return np.int32(corrected * _f(_MANTISSA)).view(np.float32)
