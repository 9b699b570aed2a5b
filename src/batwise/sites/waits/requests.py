"""Turn a question into the request that Slurm would make of it, or refuse it as Slurm would."""

import math

from batwise.errors import BatwiseError
from batwise.prediction.timeline import Timeline
from batwise.prediction.wait.names import Names
from batwise.prediction.wait.question import FieldError, Question
from batwise.sites.config import features
from batwise.sites.config.site import Site, capacity
from batwise.sites.jobs.requests import Request
from batwise.sites.model.model import SiteModel

_DEFERRING = {"begin", "dependency", "hold"}


class SiteRules:
    def __init__(self, model: SiteModel, timeline: Timeline, now: float) -> None:
        jobs = timeline.jobs[timeline.jobs["submit"] <= now]
        latest = jobs.drop_duplicates("user", keep="last")
        self._latest = dict(zip(latest["user"], latest["group"].str.lower(), strict=True))
        self._names = Names.of(timeline)
        self._members = {(one.user, one.account) for one in model.accounts.associations}
        self._listed = {(one.user, one.account) for one in model.site.associations if one.user}
        self._enforced = model.site.settings.value("AccountingStorageEnforce")

    def request(
        self, question: Question, only_queue: str | None, model: SiteModel, live: bool
    ) -> Request:
        site = model.site
        _check_options(question, site)
        partitions = _partitions(
            question.queue or only_queue or site.default_partition(), site, live
        )
        if only_queue not in (None, partitions):
            raise FieldError("queue", f"the model knows only queue {only_queue}")
        gpu_type, gpus = question.gpus_asked()
        nodes = question.nodes
        if question.node_gpus:
            largest = max((node.cpus for node in site.nodes if node.gpus), default=question.procs)
            nodes = nodes or math.ceil(question.procs / largest)
            gpus *= nodes
        elif gpus:
            _check_gpus(gpus, partitions, site)
        memory = question.memory or None
        return Request(
            *self._owner(question),
            qos=self._qos(question, site),
            partitions=partitions,
            walltime=60 * math.ceil(question.walltime / 60) if question.walltime else math.inf,
            cpus=max(question.procs, (nodes or 1) * question.task_procs),
            nodes=nodes or 1,
            most_nodes=max(nodes or 0, question.most_nodes or 0),
            task_cpus=question.task_procs,
            node_memory=None if question.node_memory is None else question.node_memory / 1024,
            cpu_memory=memory and memory / 1024,
            gpus=gpus,
            gpu_type=gpu_type,
            gpu_cpus=None if gpus and question.task_procs == 1 else 0,
            constraints=question.constraint,
            exclusive=question.exclusive,
            reservation=question.reservation,
        )

    def is_new(self, user: str) -> bool:
        """Whether the site has users, and neither an association nor an earlier job of this one."""
        known = user in self._latest or any(user == member for member, _ in self._listed)
        return bool(self._names.users) and not (user and known)

    def _owner(self, question: Question) -> tuple[str, str]:
        """All strangers are one newcomer, so that no question adds to the tree of shares twice."""
        user, account = question.user, question.group.lower()
        self._names.check(question.model_copy(update={"group": account}))
        accounts = sorted(account for member, account in self._listed if member == user)
        if self._enforced and self._listed and user:
            if not accounts or account not in ("", *accounts):
                what = f"the account {account!a:.60}" if accounts else "any account"
                field = "group" if accounts else "user"
                raise FieldError(field, f"user {user!a:.60} is not in {what}")
            if not account and self._latest.get(user) not in accounts:
                return user, accounts[0]
        account = account or self._latest.get(user) or next(iter(accounts), "")
        for owner in (user, account), (user, self._latest.get(user, "")), ("", account):
            if (owner[0], owner[1] or "root") in self._members:
                return owner
        return "", ""

    def _qos(self, question: Question, site: Site) -> str:
        """A job may name several, as it may partitions."""
        allowed = {
            qos for one in site.associations if one.user == question.user != "" for qos in one.qos
        }
        for name in filter(None, question.qos.lower().split(",")):
            if site.qos and name not in {qos.name for qos in site.qos}:
                raise FieldError("qos", f"there is no QOS {name!a:.60}")
            if allowed and name not in allowed and "qos" in self._enforced:
                raise FieldError("qos", f"user {question.user} may not use the QOS {name}")
        return question.qos.lower()


def _partitions(asked: str, site: Site, live: bool) -> str:
    states = {part.name: part.state if live else "UP" for part in site.partitions}
    names = list(dict.fromkeys(asked.split(",")))
    if unknown := [name for name in names if name not in states]:
        what = f"partition {unknown[0]!a:.60}" if asked else "default partition"
        raise FieldError("queue", f"there is no {what}")
    accepting = [name for name in names if states[name] not in ("DRAIN", "INACTIVE")]
    if not accepting:
        raise BatwiseError(f"partition {names[0]} takes no new jobs: it is {states[names[0]]}")
    return ",".join(accepting)


def _check_gpus(gpus: int, partitions: str, site: Site) -> None:
    named = [part for part in site.partitions if part.name in partitions.split(",")]
    most = max(capacity(site.nodes_of(part))["gres/gpu"] for part in named)
    if gpus > most:
        raise BatwiseError(
            f"partition {partitions} has {most:,.0f} GPUs, fewer than the {gpus:,} asked for"
        )


def _check_options(question: Question, site: Site) -> None:
    others = [name for name in question.other_options.split(",") if name]
    if deferring := sorted(_DEFERRING.intersection(others)):
        unknown = f"with --{deferring[0]}, the queue that the job will meet is not known"
        raise FieldError("other_options", unknown)
    if others:
        what = "a --gres other than GPUs" if others[0] == "gres" else f"--{others[0]:.40}"
        raise FieldError("other_options", f"the model does not follow {what}")
    if not features.is_plain(question.constraint):
        what = "constraints with counts or brackets"
        raise FieldError("constraint", f"the model does not follow {what}")
    if question.reservation and question.reservation not in {one.name for one in site.reservations}:
        raise FieldError("reservation", f"there is no reservation {question.reservation!a:.60}")
