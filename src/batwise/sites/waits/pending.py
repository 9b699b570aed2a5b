"""A job that is in the queue already: when it will start, why it waits, and what would help."""

import math
from collections.abc import Iterator, Mapping, Set
from typing import Any

from batwise.errors import BatwiseError
from batwise.prediction.wait.model import WaitModel
from batwise.prediction.wait.question import noted, roughly
from batwise.sites.config.site import Partition
from batwise.sites.jobs.requests import Request
from batwise.sites.waits.cluster import SiteCluster, Wait

_MOST_PARTITIONS = 6
_ACCESS = {"AllowGroups", "AllocNodes", "RootOnly", "ReqResv"}
_SHARES_OF_LIMIT = (3 / 4, 1 / 2, 1 / 4, 1 / 8)
_WORTH_TELLING = 0.7
"""A change is told if it leaves at most this share of the wait, and saves two minutes."""
_NOT_IN_THE_MODEL = {
    "Dependency": "it waits for another job",
    "DependencyNeverSatisfied": "it depends on a job that failed, and will never start",
    "JobHeldUser": "its user holds it; `scontrol release` lets it go",
    "JobHeldAdmin": "an administrator holds it",
    "Licenses": "it waits for licences",
}
_REQUEUED = {
    "PREEMPTED": "it was preempted and requeued",
    "NODE_FAIL": "it was requeued after a node failed",
}


def explain_job(
    cluster: SiteCluster,
    reasons: Mapping[str, str],
    model: WaitModel | None,
    job: str,
    now: float,
    requeued: Mapping[str, str] | None = None,
    hidden: Set[str] = frozenset(),
) -> dict[str, Any]:
    """Times are seconds from `now`.

    `reasons` has Slurm's own word for each pending job, and `requeued`, for those that have run
    before, the state in which they last ended. No advice names a partition that is `hidden`.
    """
    job = pending_job(cluster, reasons, job)
    ended = (requeued or {}).get(job)
    answer = _explained(cluster, reasons[job], model, job, now, ended is not None)
    if reasons[job] not in _NOT_IN_THE_MODEL and job in cluster.places:
        answer["advice"] = _advice(cluster, model, answer, now, hidden)
    return answer if ended is None else noted(answer, _REQUEUED.get(ended, "it was requeued"))


def _explained(
    cluster: SiteCluster, reason: str, model: WaitModel | None, job: str, now: float, again: bool
) -> dict[str, Any]:
    answer: dict[str, Any] = dict.fromkeys(("procs", "walltime", "queue", "median", "low", "high"))
    answer |= {"job": job, "reason": "", "slurm_reason": reason, "advice": []}
    answer["model"] = model.recipe.name if model else "uncalibrated"
    if reason in _NOT_IN_THE_MODEL or job not in cluster.places:
        held = "held" in reason.lower() or "hold" in reason.lower()
        other = "it is held until `scontrol release`" if held else "it is not eligible to start"
        return answer | {"message": f"no prediction: {_NOT_IN_THE_MODEL.get(reason, other)}"}
    place = cluster.places[job]
    request = cluster.requests[place]
    try:
        wait = cluster.wait(model, request, now, place)
    except BatwiseError as error:
        answer["message"] = f"no prediction: {error}"
    else:
        # Slurm gives a requeued job a begin time too, some two minutes ahead.
        if reason == "BeginTime" and cluster.queue.arrival(place) - now >= wait.median / 2:
            wait = wait._replace(reason="requeue" if again else "begin time")
        answer |= cluster.described(model, request, wait)
    return answer


def pending_job(cluster: SiteCluster, reasons: Mapping[str, str], job: str) -> str:
    """An array's id stands for the first of its tasks that waits."""
    found = next((name for name in reasons if job in (name, name.partition("_")[0])), None)
    if found is None:
        state = "is running already" if job in cluster.places else "is not in the queue"
        raise BatwiseError(f"job {job} {state}")
    return found


def _advice(
    cluster: SiteCluster,
    model: WaitModel | None,
    answer: dict[str, Any],
    now: float,
    hidden: Set[str],
) -> list[dict[str, Any]]:
    """The soonest first. A still shorter limit is told only if it helps still more."""
    job, median = answer["job"], math.inf if answer["median"] is None else answer["median"]
    place, advice, by_limit = cluster.places[job], [], median
    request = cluster.requests[place]
    others = [
        *_alternatives(cluster, request, hidden),
        *_others(cluster, request, answer["reason"]),
    ]
    for other in others if median >= 120 else ():
        try:
            wait = cluster.wait(model, other, now, place)
        except BatwiseError:
            continue
        stays = other == request._replace(walltime=other.walltime)
        bar = by_limit if stays else median
        if wait.median <= min(_WORTH_TELLING * bar, bar - 120):
            by_limit = wait.median if stays else by_limit
            advice.append(_told(job, request, other, wait))
    return sorted(advice, key=lambda each: each["median"])


def _alternatives(cluster: SiteCluster, request: Request, hidden: Set[str]) -> Iterator[Request]:
    """Shorter time limits, and other partitions."""
    site, limit = cluster.queue.model.site, cluster.queue.model.rules.walltime(request)
    named = request.partitions.split(",")
    allowed = max((part.max_time for part in site.partitions if part.name in named), default=0)
    limits = {min(allowed, 60 * math.floor(limit * share / 60)) for share in (1, *_SHARES_OF_LIMIT)}
    for shorter in sorted(limits - {0, limit}, reverse=True):
        yield request._replace(walltime=shorter)
    others = [p for p in site.partitions if p.name not in {*named, *hidden} and _is_open(p)]
    if not request.gpus:  # it would take CPUs and memory that a job with GPUs needs
        others = [part for part in others if not any(node.gpus for node in site.nodes_of(part))]
    others.sort(key=lambda part: -part.max_time)
    for part in others[:_MOST_PARTITIONS]:
        if part.max_time >= limit * _SHARES_OF_LIMIT[-1]:
            shorter = part.max_time if part.max_time < limit else request.walltime
            yield request._replace(partitions=part.name, walltime=shorter)


def _is_open(partition: Partition) -> bool:
    """Whether it is up, and has no rule on access that the model cannot check."""
    return partition.state == "UP" and _ACCESS.isdisjoint(dict(partition.unmodelled))


def _others(cluster: SiteCluster, request: Request, reason: str) -> Iterator[Request]:
    """No nice value, half the memory, and the other QOS that the user has in that account."""
    site = cluster.queue.model.site
    if request.nice > 0:
        yield request._replace(nice=0)
    if reason == "memory" and (request.cpu_memory or request.node_memory):
        field = "cpu_memory" if request.cpu_memory else "node_memory"
        half: dict[str, Any] = {field: math.ceil(getattr(request, field) / 2)}
        yield request._replace(**half)
    own = [one for one in site.associations if (one.user, one.account) == request[:2]]
    names = sorted({name for one in own for name in one.qos} - {request.qos})
    for name in names[:_MOST_PARTITIONS]:
        yield request._replace(qos=name)


def _told(job: str, request: Request, other: Request, wait: Wait) -> dict[str, Any]:
    words, settings = [], []
    if other.partitions != request.partitions:
        words.append(f"in partition {other.partitions}")
        settings.append(f"Partition={other.partitions}")
    if other.walltime != request.walltime:
        words.append(f"with a limit of {roughly(other.walltime)}, if it can finish in that")
        settings.append(f"TimeLimit={other.walltime / 60:.0f}")
    if other.qos != request.qos:
        words.append(f"under the QOS {other.qos}, which may cost more or be preempted")
        settings.append(f"QOS={other.qos}")
    if other.nice != request.nice:
        words.append("without its nice value")
        settings.append("Nice=0")
    for field, key, each in ("cpu_memory", "CPU", "CPU"), ("node_memory", "Node", "node"):
        if (memory := getattr(other, field)) != getattr(request, field):
            words.append(f"with {memory:,} MiB for each {each}, if it can run in that")
            settings.append(f"MinMemory{key}={memory}")
    return {
        "change": " ".join(words),
        "command": f"scontrol update JobId={job} {' '.join(settings)}",
        "median": wait.median,
        "low": wait.low,
        "high": wait.high,
    }
