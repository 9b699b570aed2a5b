"""Search a site's priority weights and backfill settings, and check the result on later jobs."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from batwise import progress
from batwise.errors import BatwiseError
from batwise.files.outputs import StrPath
from batwise.reports import wait_limit
from batwise.reports.page import check_figure_format, write_report
from batwise.reports.wording import count
from batwise.sites.config.site import SiteWorkload
from batwise.sites.jobs.read import read_site
from batwise.sites.planning.aims import Aims
from batwise.sites.planning.effects import BASELINE, Effect
from batwise.sites.planning.findings import effects_table, price, trust
from batwise.sites.planning.knobs import Choice, change_of, conf_lines, knobs
from batwise.sites.planning.page import write_page
from batwise.sites.planning.repeats import first_repeats, until_sure
from batwise.sites.planning.replay import Replay
from batwise.sites.planning.search import search
from batwise.sites.planning.trials import FEWEST_JOBS, Period, Trials, first_later_row
from batwise.sites.planning.what_if import REPEATS, check_repeats, site_provenance
from batwise.workloads.workload import Workload

CANDIDATES = 200
_FINALISTS = 6
_SEARCH_REPEATS = 2
_SCREENED_JOBS, _SCREENED_PARTS = 10_000, 4
"""Candidates are screened on so many jobs or twentieths of the period, whichever is more."""
_PROMOTED = 6
"""One in so many of them goes on to the whole period."""
_NO_ADVICE = "There is no advice, since the model has not been shown to follow this cluster."


def tune_site(
    site: Workload | StrPath,
    *,
    objective: str = "wait",
    max_wait: float | str = wait_limit.DEFAULT,
    max_loss: float | str = "20%",
    candidates: int = CANDIDATES,
    repeats: int = REPEATS,
    seed: int = 0,
    ignore_trust: bool = False,
    folder: StrPath | None = None,
    figure_format: str = "svg",
    cores: int | None = None,
    dask: str | None = None,
) -> dict[str, Any]:
    """Try `candidates` settings on a site's first 60% of jobs, and check the best on the rest.

    The `objective` is the mean "wait" or bounded "slowdown". The worst wait must stay within
    `max_wait`, and no account's mean wait may grow by more than `max_loss`.

    The result has the `lines` for slurm.conf, which are empty unless the change beats the noise
    within those limits on both periods; the `verdict` in words; the `change` that was checked, as
    `what_if` takes it; and that function's rows for the `searched` and the `checked` period.

    Where the replay does not follow the log there are no lines, and no search unless
    `ignore_trust`. With a `folder`, an interrupted call goes on where it stopped.
    """
    check_figure_format(figure_format)
    check_repeats(repeats)
    if candidates < 1:
        raise BatwiseError(f"the search needs at least one candidate, not {candidates}")
    aims = Aims.parse(objective, max_wait, max_loss)
    workload = read_site(site)
    earlier, later = _periods(workload)
    with Trials(workload, folder, cores, dask) as runs:
        replay = runs.replay()
        if not (replay.supports_advice() or ignore_trust):
            verdict = [_NO_ADVICE, *replay.findings()]
            if folder is not None:
                write_report(
                    folder,
                    title=f"Tuning {workload.name}",
                    answer="\n\n".join(verdict[:3]),
                    details="\n\n".join([*verdict[3:], "`batwise slurm replay` shows where."]),
                    sections=[],
                    inputs=site_provenance(workload),
                )
            return {
                "lines": [],
                "change": None,
                "verdict": "\n\n".join(verdict),
                "searched": [],
                "checked": [],
            }
        tuner = _Tuner(workload, runs, aims, earlier, repeats)
        change = change_of(workload.site, tuner.best(candidates, seed))
        periods = [tuner.effects(change, period) for period in (earlier, later)]
        return _result(replay, aims, change, periods, folder, figure_format)


def _result(
    replay: Replay,
    aims: Aims,
    change: str,
    periods: list[list[Effect]],
    folder: StrPath | None,
    figure_format: str,
) -> dict[str, Any]:
    workload = replay.workload
    searched, checked = (effects[-1] for effects in periods)
    objection = aims.objection(checked) if change else "none was found"
    lines = conf_lines(workload, change) if replay.supports_advice() and not objection else []
    answer, *reasons = _recommendation(aims, change, objection, searched, checked)
    if not replay.supports_advice():
        answer = f"This is no advice, and holds in the model alone: {answer}"
    verdict = [answer, trust(replay, checked), *(price(checked) if lines else [])]
    tables = [effects_table(workload.name, effects, []) for effects in periods]
    if folder is not None:
        conf = ["\n".join(["For slurm.conf:", *lines])] * bool(lines)
        scope = "The figures on this page are for the later jobs, which the search did not see."
        page = effects_table(workload.name, periods[1], verdict + conf, [*reasons, scope], replay)
        title = f"Tuning {workload.name}"
        write_page(folder, title, page, periods[1], site_provenance(workload), figure_format)
    return {
        "lines": lines,
        "change": change or None,
        "verdict": "\n\n".join([*verdict, *reasons]),
        "searched": tables[0].to_dict("records"),
        "checked": tables[1].to_dict("records"),
    }


class _Tuner:
    """Knows only the earlier period, unless it is asked for the effects on another."""

    def __init__(
        self, workload: SiteWorkload, runs: Trials, aims: Aims, period: Period, repeats: int
    ) -> None:
        self._site, self._runs, self._aims = workload.site, runs, aims
        self._period, self._repeats = period, repeats
        self._submit = workload.jobs["submit"].to_numpy()[slice(*period)]
        self._first = min(repeats, first_repeats(len(self._submit)))
        # Other timings than the finalists get, so that luck here is not counted there.
        self._timings = range(repeats, repeats + _SEARCH_REPEATS)

    def effects(self, change: str, period: Period) -> list[Effect]:
        """The site's own, and then the change's, repeated until its verdict is sure."""
        repeated, aims = partial(self._runs.repeated, period=period), self._aims
        changes = [change] * bool(change)
        runs = until_sure(repeated, changes, self._first, self._repeats, aims.max_wait, aims.metric)
        return [Effect(text or BASELINE, runs[""], runs[text], aims.max_wait) for text in runs]

    def best(self, candidates: int, seed: int) -> Choice:
        """Empty if nothing beats the noise within the limits."""
        with progress.bar("Searching", candidates) as advance:

            def costs(choices: Sequence[Choice]) -> list[float]:
                kept, timings = (
                    self._promising(choices),
                    self._timings[: 1 if self._busiest else None],
                )
                found = self._costs(kept, timings, self._period)
                advance(len(choices))
                return [found[kept.index(one)] if one in kept else math.inf for one in choices]

            finalists = search(knobs(self._site), costs, candidates, seed)
        progress.note("Running the best settings again, and then checking one on later jobs.")
        best = self._cheapest(finalists[: _FINALISTS // 2 if self._busiest else _FINALISTS])
        # Drop the settings that the gain does not need, one at a time.
        while len(best) > 1:
            fewer = [{key: best[key] for key in best if key != name} for name in best]
            if (simpler := self._cheapest([best, *self._promising(fewer)])) is best:
                break
            best = simpler
        return best

    @cached_property
    def _busiest(self) -> Period | None:
        """The short stretch whose jobs wait most; None if the whole period is short."""
        jobs = len(self._submit)
        if jobs < 4 * _SCREENED_JOBS:
            return None
        own = self._runs.repeated([""], self._timings[:1], self._period)[""][0]
        waits = [part.wait for part in own.digest.stretches]
        parts = max(_SCREENED_PARTS, math.ceil(len(waits) * _SCREENED_JOBS / jobs))
        first = int(np.convolve(waits, np.ones(parts), "valid").argmax())
        return first * jobs // len(waits), (first + parts) * jobs // len(waits)

    def _promising(self, choices: Sequence[Choice]) -> Sequence[Choice]:
        if self._busiest is None:
            return choices
        costs = self._costs(choices, self._timings[:1], self._busiest)
        best = np.argsort(costs, kind="stable")[: math.ceil(len(choices) / _PROMOTED)]
        return [choices[place] for place in best]

    def _costs(self, choices: Sequence[Choice], repeats: range, period: Period) -> list[float]:
        changes, aims = [change_of(self._site, choice) for choice in choices], self._aims
        runs = self._runs.repeated(["", *changes], repeats, period, alone=period != self._period)
        effects = (Effect(text, runs[""], runs[text], aims.max_wait) for text in changes)
        return list(map(aims.cost, effects, map(len, choices)))

    def _cheapest(self, choices: Sequence[Choice]) -> Choice:
        costs = self._costs(choices, range(self._first), self._period)
        for place in np.argsort(costs, kind="stable"):
            effect = self.effects(change_of(self._site, choices[place]), self._period)[-1]
            if not self._aims.objection(effect):
                return choices[place]
        return {}


def _recommendation(aims: Aims, change: str, objection: str, old: Effect, new: Effect) -> list[str]:
    """The answer in one sentence, and then its grounds."""
    earlier, later = (count(round(effect.baseline("jobs")), "job") for effect in (old, new))
    if not change:
        return [
            f"Keep the present settings: on the first {earlier}, no change that was tried beats "
            "the noise within the limits on the worst wait and on each account's loss."
        ]
    found = f"On the first {earlier}, which the search saw, {aims.gain(old)}."
    if objection:
        return [
            f"Keep the present settings: the best change that was found fails on the later {later}"
            f", where {objection}.",
            f"The search found {change}. {found}",
        ]
    limit = f" No account's mean wait grows by over {aims.max_loss:.0%} and over a minute."
    return [
        f"Change {count(len(change.split()), 'setting')}: on {later} that the search did not see, "
        f"{aims.gain(new)}.",
        found + limit * bool(aims.max_loss < math.inf and aims.accounts_over(new)),
    ]


def _periods(workload: SiteWorkload) -> tuple[Period, Period]:
    if not (cut := first_later_row(workload)):
        raise BatwiseError(
            f"{workload.name}: tuning needs at least {FEWEST_JOBS} jobs to search on and as many "
            f"later ones to check on"
        )
    return (0, cut), (cut, None)
