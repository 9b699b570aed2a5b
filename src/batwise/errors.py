"""What batwise tells its user when something is wrong."""

import warnings


class BatwiseError(Exception):
    """Bad input or a failed run. The message is short and names the cause."""


class BatwiseWarning(UserWarning):
    """The result stands, but the user should know something about it."""


def warn(message: str) -> None:
    warnings.warn(message, BatwiseWarning, stacklevel=3)
