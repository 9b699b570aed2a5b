"""A site's jobs, made ready once for all runs under all changes, and for all workers."""

import copy
from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Any

from batwise.campaigns.campaign import held_warnings
from batwise.sites.config.site import SiteWorkload
from batwise.sites.jobs.doubts import warn_of_doubts
from batwise.sites.jobs.requests import Requests
from batwise.sites.model.arrivals import SiteJobs, Stretch
from batwise.sites.model.run import SiteRuns

_JOBS_KEPT, _MOST_KEPT = 4_000_000, 16
"""Changed sites stay ready while they have no more jobs than this between them."""


class Prepared:
    def __init__(self, workload: SiteWorkload, requests: Requests | None = None) -> None:
        self.workload, self._requests = workload, requests
        self._changed: dict[str, tuple[SiteRuns, list[str]]] = {}
        self._latest: tuple[str, SiteRuns, list[str]] | None = None
        """A copy that also keeps its arrivals, which are too large to keep for every change."""
        self._alone: dict[Stretch, Prepared] = {}

    def __reduce__(self) -> Any:
        """The requests are what is slow to work out again."""
        return Prepared, (self.workload, self.jobs.requests)

    @cached_property
    def jobs(self) -> SiteJobs:
        jobs = SiteJobs(self.workload)
        if self._requests is not None:
            jobs.requests = self._requests
        return jobs

    def runs(self, change: str, changed: SiteWorkload) -> tuple[SiteRuns, list[str]]:
        """Of the site that a change makes, with the warnings about it."""
        if (latest := self._latest) and latest[0] == change:
            return latest[1:]
        kept, latest, self._latest = self._changed.pop(change, None), None, None
        most = min(_MOST_KEPT, _JOBS_KEPT // len(self.jobs.table))
        for oldest in list(self._changed)[: max(0, len(self._changed) + 1 - most)]:
            self._changed.pop(oldest, None)
        if kept is None:
            others = [runs for runs, _ in reversed([*self._changed.values()])]
            with held_warnings() as said:
                warn_of_doubts(changed)
                self.jobs.warn_of_dependencies(changed.name)
                retuned = filter(None, (other.retuned(changed) for other in others))
                runs = next(retuned, None) or SiteRuns(changed, self.jobs)
                runs.model.tables()
            kept = runs, said
        self._changed[change] = kept
        self._latest = latest = change, copy.copy(kept[0]), kept[1]
        return latest[1:]

    def alone(self, stretch: Stretch) -> "Prepared":
        """Some of the jobs as a site of their own, as if it had been saved when they begin.

        It is far quicker to change. Its starting usage is that of the unchanged site.
        """
        if stretch not in self._alone:
            runs = self.runs("", self.workload)[0]
            begins, usage = max(self.jobs.begin_of(stretch), 0.0), Counter[tuple[str, str]]()
            for one, used in zip(runs.model.accounts.associations, runs.usage(begins), strict=True):
                usage[one.account, one.user] += used
            site = replace(self.workload.site, usage=dict(usage), read_at=runs.model.epoch + begins)
            part = self.workload.with_rows(slice(stretch.first, stretch.stop))
            if (others := part.others) is not None and len(others):
                ended = others["submit"] + others["wait"] + others["runtime"] < part.begins
                others = others[~ended].reset_index(drop=True)
            self._alone[stretch] = Prepared(replace(part, site=site, recorded=site, others=others))
        return self._alone[stretch]
