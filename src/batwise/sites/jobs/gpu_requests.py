"""What the jobs of a trace ask of a GPU cluster's nodes."""

import math

import pandas as pd

from batwise.sites.config.gpu_cluster import MILLICPUS, PARTS, SHARES, feature_of
from batwise.sites.config.site import Site, capacity, counted
from batwise.sites.config.values import other_gres
from batwise.sites.jobs.requests import Request, Requests, RequestTable
from batwise.workloads.alike import numbered
from batwise.workloads.schema import column

_NAMES = "gpus", "nodes", "requested_procs", "requested_memory", "requested_gpu_type", "walltime"
_NO_MEMORY = 0.5
"""MiB, which rounds down to none. A request for 0 would be for all."""


def gpu_requests(jobs: pd.DataFrame, site: Site) -> Requests:
    """A job spreads evenly over as many nodes as the log says, or else over the fewest."""
    table = pd.DataFrame({name: column(jobs, name) for name in _NAMES}).fillna(0)
    numbers, firsts = numbered([table[name] for name in table])
    widest: dict[str, int] = {}
    for node in site.nodes:
        for kind in ("", *node.features):
            widest[kind] = max(widest.get(kind, 0), sum(count for _, count in node.gpus))
    total, distinct = capacity(site.nodes), []
    for gpus, logged, cpus, memory, types, walltime in table.take(firsts).to_numpy(object):
        types = feature_of(types) if gpus else ""
        most = max(widest.get(kind, 0) for kind in types.split("|")) or widest[""]
        nodes = int(max(1, min(logged, gpus or logged), math.ceil(gpus / most)))
        shares = round(PARTS * gpus) * (gpus < 1)
        millicpus = math.ceil(round(PARTS * cpus) / nodes) * (total[MILLICPUS] > 0)
        distinct.append(
            Request(
                walltime=walltime,
                cpus=nodes,
                nodes=nodes,
                most_nodes=nodes,
                node_tasks=1,
                node_memory=max(memory / 1024 / nodes * (total["mem"] > 0), _NO_MEMORY),
                gpus=int(gpus),
                constraints=types,
                gres=f"shard:{shares},millicpu:{millicpus}",
            )
        )
    return Requests(numbers, RequestTable.of(distinct))


def lacking(request: Request) -> str:
    """Why the cluster can never run a request, in words."""
    gres = dict(other_gres(request.gres))
    gpus = math.ceil(request.gpus / request.nodes) or int(SHARES in gres)
    kind = f" of type {request.constraints:.60}" * bool(request.constraints)
    cpus, memory = gres.get(MILLICPUS, 0) / PARTS, int(request.node_memory or 0)
    needs = {counted(gpus, "GPU") + kind: gpus, f"{cpus:g} CPUs": cpus, f"{memory:,} MiB": memory}
    which = f"fewer than {request.nodes:,} nodes have" if request.nodes > 1 else "no node has"
    return f"{which} {' and '.join(filter(needs.get, needs))}"
