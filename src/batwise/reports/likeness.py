"""Whether runs compare like with like: the same jobs, on the same machine, with none lost."""

import math
from collections.abc import Mapping

from batwise.reports.digest import Digest
from batwise.reports.wording import count, number

_SAME_WORK = 0.01


def differences(digests: Mapping[str, Digest], baseline: str) -> dict[str, str]:
    """For each run that is unlike the baseline's, a clause that says how."""
    if baseline not in digests:
        return {}
    found = {
        name: _machines(name, digest, baseline, digests[baseline])
        + lost_jobs(name, digest, baseline, digests[baseline])
        or _speeds(name, digest, baseline, digests[baseline])
        for name, digest in digests.items()
    }
    return {name: "; ".join(clauses) for name, clauses in found.items() if clauses}


def lost_jobs(name: str, run: Digest, baseline: str, other: Digest) -> list[str]:
    """Clauses on the rejected and the killed jobs, if they are not the same in both runs."""
    clauses = []
    for loss in "rejected", "killed":
        ours, theirs = run[loss], other[loss]
        sets = [getattr(digest.job_sets, loss) for digest in (run, other) if digest.job_sets]
        if abs(ours - theirs) > 0:
            clauses.append(
                f"{count(int(ours), 'job')} {'was' if ours == 1 else 'were'} {loss} under {name} "
                f"and {theirs:,.0f} under {baseline}"
            )
        elif len(set(sets)) > 1:
            clauses.append(f"other jobs were {loss} under {name} than under {baseline}")
    return clauses


def work_ratio(run: Digest, other: Digest) -> float:
    """How many times as long one run kept its machine busy; 1 if there is little in it."""
    ours, theirs = (digest["utilization"] * digest["makespan"] for digest in (run, other))
    unknown = not (ours > 0 and theirs > 0)
    return 1.0 if unknown or math.isclose(ours, theirs, rel_tol=_SAME_WORK) else ours / theirs


def _machines(name: str, run: Digest, baseline: str, other: Digest) -> list[str]:
    if run.setup.same_machine(other.setup):
        return []
    if run.setup.machine == other.setup.machine:
        return [f"{name} ran on another machine than {baseline}, though of the same size"]
    return [f"{name} ran on {run.setup.machine} and {baseline} on {other.setup.machine}"]


def _speeds(name: str, run: Digest, baseline: str, other: Digest) -> list[str]:
    """Where the files do not name the machine, the time that the jobs took gives it away."""
    ratio = work_ratio(run, other)
    if ratio == 1 or (run.setup.machine_id and other.setup.machine_id):
        return []
    return [
        f"the same jobs kept the machine busy {number(ratio)} times as long under {name} as under "
        f"{baseline}, and nothing shows that the machine was the same"
    ]
