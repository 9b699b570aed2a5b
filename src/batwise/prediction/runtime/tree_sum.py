"""Moved to `batwise.prediction.fitted.tree_sum`."""

from batwise.prediction.fitted.tree_sum import TreeSum as TreeSum
