"""Moved to `batwise.prediction.fitted.arrays`."""

from batwise.prediction.fitted.arrays import pack as pack
from batwise.prediction.fitted.arrays import unpack as unpack
