"""Slurm's lists of trackable resources (TRES), such as `cpu=4,mem=8G,gres/gpu=1`."""

import functools
import math
import re
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from batwise.workloads.tables.cells import Cells
from batwise.workloads.tables.fields import lenient_numbers
from batwise.workloads.tables.texts import TEXT, Distinct, matching

_GPUS = re.compile(r"(?:^|,)(?:gres[/:])?gpu(?::([^,=:(]+?))??(?:[=:](\d+))?(?:\([^)]*\))?(?=,|$)")


class Tres:
    """A column of TRES lists. If the table lacks it, every amount is unknown."""

    def __init__(self, cells: Cells, name: str) -> None:
        self.cells, self.name = cells, name
        self.lists = _without_energy(cells, name) if name in cells else None

    def amount(self, resource: str, convert: Callable[[str], float]) -> np.ndarray:
        amounts = self.lists and self.lists.extract(rf"(?:^|,){resource}=(?P<it>[^,]*)")
        return lenient_numbers(self.cells, self.name, convert, amounts)

    @functools.cached_property
    def _generic(self) -> Distinct | None:
        """The lists without the amounts that differ from job to job. An empty one stays empty."""
        pattern = r"\b(billing|cpu|energy|mem|node|fs/disk|vmem|pages)=[^,]*"
        return self.lists and self.lists.apply(
            lambda values: pc.replace_substring_regex(values, pattern, "-")
        )

    def gpus(self) -> np.ndarray:
        return lenient_numbers(self.cells, self.name, gpu_count, self._generic)

    def texts(self, convert: Callable[[str], str]) -> pd.Categorical | None:
        return self._generic and self._generic.categories(convert)


def _without_energy(cells: Cells, name: str) -> Distinct:
    """The lists without each job's count of joules, which would make every one distinct."""
    middle = len(cells.lines) // 2
    if not matching(cells.some(name, slice(middle, middle + 1000)), "energy=").any():
        return cells.distinct(name)
    chunks = []
    for chunk in cells[name].chunks:
        halves = pc.split_pattern(chunk, "energy=", max_splits=1)
        rest = pc.ascii_ltrim(halves.flatten(), "0123456789")
        chunks.append(
            pc.binary_join(
                pa.ListArray.from_arrays(halves.offsets, rest), pa.scalar("energy=", TEXT)
            )
        )
    return Distinct.of(pa.chunked_array(chunks, TEXT))


def gpu_count(resources: str) -> float:
    """GPUs in `gres/gpu=2,gres/gpu:a100=2`, which lists the same two twice, or in `gpu:a100:2`."""
    found = _GPUS.findall(resources)
    untyped = sum(float(count or 1) for name, count in found if not name)
    typed = sum(float(count or 1) for name, count in found if name)
    return max(untyped, typed) if resources else math.nan


def gpu_type(resources: str) -> str:
    return ",".join(sorted({name for name, _ in _GPUS.findall(resources) if name}))


def licenses(tres: str) -> str:
    return ",".join(map(":".join, re.findall(r"(?:^|,)license/([^=,]+)=(\d+)", tres)))


def others(tres: str) -> str:
    """Generic resources other than GPUs, and burst buffers. `gpumem` and `gpuutil` are usage."""
    return ",".join(re.findall(r"(?:^|,)((?:gres/(?!gpu(?:mem|util)?[:=])|bb/)[^=,]+=[^,]+)", tres))
