"""How much of each partition's CPUs, memory and GPUs a schedule used."""

import numpy as np
import pandas as pd

from batwise.sites.site import SiteWorkload, capacity

_RESOURCES = {
    "cpu": ("procs", "cpu", 1),
    "memory": ("memory", "mem", 1024),
    "gpu": ("gpus", "gres/gpu", 1),
}


def use_by_partition(workload: SiteWorkload, jobs: pd.DataFrame) -> pd.DataFrame:
    """The shares `cpu`, `memory` and `gpu` that each partition's own jobs held of its nodes.

    `jobs` is a Schedule's table. The span is from the first submission to the last finish, and a
    resource that a partition lacks is NaN. Where partitions overlap, each counts the shared nodes.
    """
    seconds, span = jobs["finish"] - jobs["start"], jobs["finish"].max() - jobs["submit"].min()
    site, use = workload.site, {}
    sizes = pd.DataFrame({part.name: capacity(site.nodes_of(part)) for part in site.partitions}).T
    for name, (column, resource, unit) in _RESOURCES.items():
        held = (jobs[column] * seconds).groupby(jobs["partition"]).sum()
        offered = sizes[resource].replace(0, np.nan) * unit * span
        use[name] = held.reindex(sizes.index, fill_value=0.0) / offered
    return pd.DataFrame(use).rename_axis("partition")
