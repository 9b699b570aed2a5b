"""What Slurm's lists of resources, array ids and submit lines say of a job."""

import math
import re

from batwise.workloads import spellings

_GPUS = re.compile(r"(?:^|,)(?:gres[/:])?gpu(?::([^,=:(]+?))??(?:[=:](\d+))?(?:\([^)]*\))?(?=,|$)")


def amount(tres: str, name: str) -> str:
    """The `4` of `cpu` in a list of trackable resources (TRES) such as `cpu=4,mem=8G`."""
    found = re.search(rf"(?:^|,){name}=([^,]*)", tres)
    return found[1] if found else ""


def cpus(tres: str) -> float:
    return spellings.count(amount(tres, "cpu"))


def nodes(tres: str) -> float:
    return spellings.count(amount(tres, "node"))


def memory(tres: str) -> float:
    return spellings.kibibytes(amount(tres, "mem"))


def gpus(resources: str) -> float:
    """GPUs in `gres/gpu=2,gres/gpu:a100=2`, which lists the same two twice, or in `gpu:a100:2`."""
    found = _GPUS.findall(resources)
    untyped = sum(int(count or 1) for gpu_type, count in found if not gpu_type)
    typed = sum(int(count or 1) for gpu_type, count in found if gpu_type)
    return max(untyped, typed) if resources else math.nan


def gpu_type(resources: str) -> str:
    return ",".join(sorted({name for name, _ in _GPUS.findall(resources) if name}))


def licenses(tres: str) -> str:
    return ",".join(map(":".join, re.findall(r"(?:^|,)license/([^=,]+)=(\d+)", tres)))


def array_size(job_id: str) -> int:
    """How many tasks an id such as `13_[0-9%3]` stands for."""
    if "[" not in job_id:
        return 1
    ranges = re.findall(r"(?<=[\[,])(\d{1,9})(?:-(\d{1,9})(?::([1-9]\d{0,8}))?)?", job_id)
    return sum(len(range(int(a), int(b or a) + 1, int(step or 1))) for a, b, step in ranges) or 1
