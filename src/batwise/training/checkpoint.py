"""A search's progress on disk. It is seeded, so the costs so far are all that it needs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from batwise.errors import BatwiseError
from batwise.files import stored

_FORMAT, _VERSION = "tuning", 2


@dataclass
class Checkpoint:
    task: Mapping[str, Any]
    """All that the search depends on."""
    seconds: float = 0.0
    costs: list[list[float]] = field(default_factory=list)
    """Of each candidate of each generation."""
    validations: dict[str, list[list[float]]] = field(default_factory=dict)
    """The outcome on each whole log, by generation."""

    @classmethod
    def resume(cls, path: Path | None, task: Mapping[str, Any]) -> Self:
        if path is None or not path.exists():
            return cls(task)
        with stored.loading(path, _FORMAT, _VERSION) as document:
            if document["task"] != task:
                raise BatwiseError(
                    f"{path} holds an unfinished training with other logs or settings; "
                    "repeat that command to finish it, or delete the file"
                )
            costs = [[float(cost) for cost in row] for row in document["costs"]]
            return cls(task, float(document["seconds"]), costs, dict(document["validations"]))

    def save(self, path: Path | None, version: int) -> None:
        """`version` is that of the model being trained."""
        if path is not None:
            stored.save(path, _FORMAT, version, asdict(self), indent=None)


def version_of(path: Path | None) -> int | None:
    if path is None or not path.exists():
        return None
    with stored.loading(path, _FORMAT, _VERSION) as document:
        return int(document["version"])
