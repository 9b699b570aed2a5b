"""Walk a site's history, and give its queue at any instant from what was known then."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from batwise.drivers.embedded.loop import ARRIVAL
from batwise.durations import DAY, HOUR
from batwise.prediction.events import events_of
from batwise.prediction.runtime.draws import RuntimeForecasts, draw
from batwise.prediction.timeline import Timeline
from batwise.sites.config import hostlists
from batwise.sites.jobs.requests import Request, requests_of
from batwise.sites.kernel.state import Present
from batwise.sites.kernel.tables import SUBMISSION
from batwise.sites.model.model import SiteModel
from batwise.sites.model.rules import YEAR
from batwise.sites.model.submissions import Submission
from batwise.sites.rollouts.queue import PLACEMENT, ROLLOUTS, Jobs, SiteQueue
from batwise.sites.rollouts.usage import Usage
from batwise.workloads.schema import column

_WARM_UP = 10_000
"""Finished jobs that the runtime forecasts learn from before their first."""
_MOST_NEWCOMERS = 1000
_LIMIT_CHECK = 15.0
"""Seconds by which a job outlives its limit, on average."""


class _PortableModel(SiteModel):
    """It passes from the server's poller to the server. Pickle would cut its record loose."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.settings, self._tables = np.array([self.settings])[0], None


class SiteHistory:
    """`queue` is asked for instants that rise, from `since` on.

    A `live` site's nodes and partitions are as it was read. Otherwise its past outages apply, and
    every job is known to have been accepted.
    """

    def __init__(self, timeline: Timeline, since: float, until: float, *, live: bool) -> None:
        site, details = timeline.site, timeline.details
        assert site is not None and details is not None
        epoch = float(np.floor(timeline.jobs["submit"].to_numpy().min(initial=since)))
        self.model, self._live = _PortableModel(site, epoch, until - epoch + 0.25 * YEAR), live
        self._usage = Usage(self.model, timeline)
        ended = timeline.jobs["end"][timeline.jobs["end"] <= since].nlargest(_WARM_UP)
        self.rows = np.flatnonzero(~(timeline.jobs["end"] < ended.to_numpy().min(initial=since)))
        """The timeline's rows that matter from `since` on. All else is by position among them."""
        jobs, details = timeline.jobs.iloc[self.rows], details.iloc[self.rows]
        self._submit, self._start, self._end = (
            jobs[name].to_numpy() for name in ("submit", "start", "end")
        )
        self._node_lists = column(details, "node_list").to_numpy()
        self._held_cpus = details["procs"].to_numpy()
        self._nodes_of = functools.cache(self._listed_nodes)
        self._read_requests(details)
        self._forecasts = RuntimeForecasts(
            jobs.assign(walltime=self._walltime, state=column(details, "state")),
            timeline.utc_offset,
        )
        self._events, self._heard = events_of(self._submit, self._start, self._end), 0

    def _read_requests(self, details: pd.DataFrame) -> None:
        model = self.model
        details = details.assign(
            walltime=details["walltime"].where(details["walltime"] > 0, np.inf)
        )
        self._numbers, self._requests = requests_of(details, model.site)
        self._submissions = submissions = model.submissions(details.reset_index(drop=True))
        if self._live:  # a job that has yet to start gets no waiver, and no partition that is down
            waiting = np.flatnonzero(np.isnan(self._start))
            numbers, inverse = np.unique(self._numbers[waiting], return_inverse=True)
            answers = [open_submission(model, self._requests[number]) for number in numbers]
            rows = np.array(
                [Submission() if isinstance(a, str) else a for a in answers], SUBMISSION
            )
            for name in PLACEMENT:
                submissions[name][waiting] = rows[name][inverse]
        if "nice" in details:
            submissions["nice"] = details["nice"].fillna(0)
        self._walltime = np.array([*map(model.rules.walltime, self._requests)])[self._numbers]

    def request(self, position: int) -> Request:
        return self._requests[self._numbers[position]]

    def submission(self, position: int) -> tuple[Submission, float]:
        """A job's submission and time limit."""
        return Submission(*self._submissions[position].tolist()), float(self._walltime[position])

    def queue(self, now: float, before: int | None = None) -> tuple[SiteQueue, np.ndarray]:
        """The queue that the job at `before` met, else all jobs' at `now`, and their positions."""
        self._hear(now, before)
        known = slice(before)
        started = self._start[known] < now
        inside = ~(self._end[known] <= now)
        arrivals = np.where(started, self._start[known], self._submit[known])
        positions = np.flatnonzero(inside)[np.argsort(arrivals[inside], kind="stable")]
        elapsed = (now - arrivals[positions]) * started[positions]
        random = np.random.default_rng(0)
        runtimes = self._runtimes(positions, now, elapsed, random)
        places = self._places(positions, np.flatnonzero(started[positions]))
        # Without a list of its nodes, the model finds a job some, and runs what is left of it.
        elapsed[list(places)] = 0
        runtimes -= elapsed
        present = Present(now - self.model.epoch, self._usage.at(now), places, self._down(now))
        jobs = self._jobs(positions, arrivals[positions])
        newcomers = self._newcomers(now, before, random)
        return SiteQueue(self.model, present, jobs, runtimes, newcomers), positions

    def _hear(self, now: float, before: int | None) -> None:
        events = self._events[self._heard :]
        events = events[: events["time"].searchsorted(now, "right")]
        events = events[: np.append(events["job"] == before, True).argmax()]
        self._forecasts.hear(events)
        self._heard += len(events)

    def _jobs(self, positions: np.ndarray, arrivals: np.ndarray) -> Jobs:
        jobs = Jobs(self._submissions.take(positions), np.zeros(len(positions), ARRIVAL))
        jobs.arrivals["submit"] = arrivals - self.model.epoch
        jobs.arrivals["walltime"] = self._walltime[positions]
        return jobs

    def _runtimes(
        self, positions: np.ndarray, now: float, elapsed: np.ndarray, random: np.random.Generator
    ) -> np.ndarray:
        """Each job's draws are spread evenly over its distribution, in an order of their own."""
        strata = random.permuted(np.tile(np.arange(ROLLOUTS), (len(positions), 1)), axis=1).T
        distributions = self._forecasts.distributions(positions, now)
        runtimes = draw(distributions, elapsed, (strata + 0.5) / ROLLOUTS)
        return runtimes + _LIMIT_CHECK * (runtimes >= self._walltime[positions])

    def _newcomers(self, now: float, before: int | None, random: np.random.Generator) -> list[Jobs]:
        """The future is taken to repeat the past: from some days ago, where there are so many."""
        submits = self._submit[: self._submit[slice(before)].searchsorted(now, "right")]
        span = now - submits[0] if len(submits) else 0.0
        if span >= 3 * DAY:
            lags = DAY * (1 + np.arange(ROLLOUTS) % min(span // DAY, 7))
        else:
            lags = span * (1 + random.permutation(ROLLOUTS)) / ROLLOUTS * (span >= HOUR)
        firsts = submits.searchsorted(now - lags, "right")
        windows = [np.arange(first, min(first + _MOST_NEWCOMERS, len(submits))) for first in firsts]
        used = np.unique(np.concatenate(windows))
        runtimes = self._runtimes(used, now, np.zeros(len(used)), random)
        newcomers = []
        for rollout, (window, lag) in enumerate(zip(windows, lags, strict=True)):
            jobs = self._jobs(window, submits[window] + lag)
            jobs.arrivals["runtime"] = runtimes[rollout, used.searchsorted(window)]
            newcomers.append(jobs)
        return newcomers

    def _listed_nodes(self, text: str) -> list[int]:
        index = self.model.hardware.index
        return [index[name] for name in hostlists.expand(text) if name in index]

    def _places(
        self, positions: np.ndarray, running: np.ndarray
    ) -> dict[int, list[tuple[int, int]]]:
        """Slurm does not say how a job's CPUs lie on its nodes. They are spread as room allows."""
        free = self.model.hardware.nodes["cpus"].tolist()
        nodes = {job: self._nodes_of(self._node_lists[positions[job]]) for job in running.tolist()}
        places: dict[int, list[tuple[int, int]]] = {}
        for job in sorted(filter(nodes.get, nodes), key=lambda job: len(nodes[job])):
            left, places[job] = int(self._held_cpus[positions[job]]), []
            for done, node in enumerate(sorted(nodes[job], key=free.__getitem__)):
                cpus = min(free[node], -(-left // (len(nodes[job]) - done)))
                free[node], left = free[node] - cpus, left - cpus
                places[job].append((node, cpus))
            places[job].sort()
        return places

    def _down(self, now: float) -> list[int]:
        site, index = self.model.site, self.model.hardware.index
        if self._live:
            return [index[node.name] for node in site.nodes if node.is_down()]
        away = {outage.node for outage in site.outages if outage.start <= now < outage.end}
        return [index[name] for name in away if name in index]


def open_submission(model: SiteModel, request: Request) -> Submission | str:
    """A waiting job's submission in those of its partitions that are up, or why it has none."""
    named = (request.partitions or model.site.default_partition()).split(",")
    states = {part.name: part.state for part in model.site.partitions}
    working = [name for name in named if states.get(name, "UP") in ("UP", "DRAIN")]
    if not working:
        return (
            f"partition {named[0]} is {states[named[0]].lower()}, and Slurm does not say until when"
        )
    return model.admissions.submission(request._replace(partitions=",".join(working)))


def site_features(timeline: Timeline, rows: np.ndarray) -> np.ndarray:
    """`SITE_FEATURES` as these jobs had them at their submission. `rows` rise."""
    submits = timeline.jobs["submit"].to_numpy()[rows]
    # From just before, so that a job which ends in the instant of its submission is there too.
    history = SiteHistory(timeline, submits[0] - 1, submits[-1], live=False)
    features = []
    for position, now in zip(history.rows.searchsorted(rows).tolist(), submits, strict=True):
        submission, walltime = history.submission(position)
        queue, _ = history.queue(now, position)
        features.append(queue.rollouts_of_new(submission, walltime, now).features())
    return np.array(features)
