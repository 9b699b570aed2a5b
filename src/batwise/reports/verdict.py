"""The answer that leads a comparison: which policy, by how much, and who pays for it."""

from collections.abc import Sequence
from statistics import geometric_mean

import numpy as np

from batwise.reports.comparison import Case, is_oracle
from batwise.reports.wording import count, duration, number, percent

_TOLERABLE = 1.5
"""Times the baseline's worst wait. Above it, a gentler policy is named too."""


def answer(cases: Sequence[Case]) -> str:
    """Paragraphs of plain text, the main finding first."""
    paragraphs = [_overall(cases)]
    if case := next((case for case in cases if case.ranking()), None):
        if challenger := case.challenger():
            paragraphs += [_gain(case, challenger), _cost(case, challenger), _gentler(case)]
        else:
            paragraphs.append(_alone(case, case.ranking()[0]))
    if failed := sum(len(case.errors) for case in cases):
        paragraphs.append(f"{count(failed, 'result')} could not be had; see the failed runs.")
    return "\n\n".join(filter(None, paragraphs)) or "Every job was rejected."


def gentler_policy(case: Case) -> str | None:
    """The best policy that beats the baseline and keeps its worst wait near the baseline's."""
    baseline = case.digests[case.baseline]
    for policy in case.ranking():
        digest = case.digests[policy]
        if digest["mean_bsld"] >= baseline["mean_bsld"] or is_oracle(policy):
            break
        if digest["max_wait"] <= _TOLERABLE * baseline["max_wait"]:
            return policy
    return None


def size_class(power: int) -> str:
    return str(power) if power <= 2 else f"{power // 2 + 1:,}-{power:,}"


def _overall(cases: Sequence[Case]) -> str:
    if len(cases) == 1 or not all(case.challenger() for case in cases):
        return ""
    baseline = cases[0].baseline
    everywhere = set.intersection(*(set(case.ranking()) for case in cases))
    rivals = sorted(name for name in everywhere - {baseline} if not is_oracle(name))
    if baseline not in everywhere or not rivals:
        return ""

    def pairs(policy: str, metric: str) -> list[tuple[float, float]]:
        return [(case.digests[policy][metric], case.digests[baseline][metric]) for case in cases]

    ratios = {name: [new / old for new, old in pairs(name, "mean_bsld")] for name in rivals}
    best = min(rivals, key=lambda name: geometric_mean(ratios[name]))
    ratio = geometric_mean(ratios[best])
    new, old = max(pairs(best, "max_wait"), key=lambda waits: (waits[0] + 1) / (waits[1] + 1))
    lead = f"{best} does best" if ratio < 1 else f"nothing beats {baseline}; {best} comes nearest"
    return (
        f"Over {len(cases)} workloads, {lead}: its mean bounded slowdown is {number(ratio)} times "
        f"that of {baseline} (geometric mean), and lower on {sum(r < 1 for r in ratios[best])} of "
        f"them. Where its worst wait compares least well, it is {duration(new)} against "
        f"{duration(old)}."
    )


def _alone(case: Case, policy: str) -> str:
    digest = case.digests[policy]
    return (
        f"On {case.name}, {policy} has a mean bounded slowdown of {number(digest['mean_bsld'])} "
        f"and a worst wait of {duration(digest['max_wait'])}. Its "
        f"{count(int(digest['jobs']), 'job')} waited {duration(digest['mean_wait'])} on average "
        f"and kept {percent(digest['utilization'])} of the machine busy."
    )


def _gain(case: Case, policy: str) -> str:
    new, old = case.digests[policy], case.digests[case.baseline]
    ratio = case.ratio(policy, "bsld")
    slowdown, before = number(new["mean_bsld"]), number(old["mean_bsld"])
    standing = "is a bound that no site can run: it" if is_oracle(policy) else "does best: it"
    if ratio.value < 1:
        finding = (
            f"{policy} {standing} cuts the mean bounded slowdown from {before} under "
            f"{case.baseline} to {slowdown}, by {_cut(ratio.value)}"
        )
        if not np.isnan(ratio.low):
            finding += f" (95% interval: {_cut(ratio.high)} to {_cut(ratio.low)}"
            finding += ", so the gain may be chance)" if ratio.high >= 1 else ")"
    else:
        finding = (
            f"nothing beats {case.baseline}, with a mean bounded slowdown of {before}; "
            f"{policy} comes nearest, with {slowdown}"
        )
    return (
        f"On {case.name}, {finding}. Its worst wait is {duration(new['max_wait'])}, against "
        f"{duration(old['max_wait'])} under {case.baseline}."
    )


def _cut(ratio: float) -> str:
    return f"{1 - ratio:.0%}" if 0.02 < abs(1 - ratio) < 0.99 else percent(1 - ratio)


def _cost(case: Case, policy: str) -> str:
    new, old = case.digests[policy], case.digests[case.baseline]
    sentences = [
        f"Under {policy}, the mean wait of {count(int(new['jobs']), 'job')} goes from "
        f"{duration(old['mean_wait'])} to {duration(new['mean_wait'])}. Who pays?"
    ]
    sizes = case.changes(policy, "sizes").query("change > 0")
    if sizes.empty:
        sentences.append("No size of job waits noticeably longer on average.")
    else:
        power = int((sizes["mean_wait"] - sizes["baseline_wait"]).idxmax())
        now, before = map(duration, sizes.loc[power, ["mean_wait", "baseline_wait"]])
        sentences.append(
            f"Jobs of {size_class(power)} processor{'s' * (power > 1)} lose most, waiting "
            f"{now} on average instead of {before}."
        )
    if case.has_users():
        change = case.changes(policy, "users")["change"]
        sentences.append(
            f"Of {count(len(change), 'user')}, the mean wait is noticeably longer for "
            f"{(change > 0).sum():,} and shorter for {(change < 0).sum():,}."
        )
    if new["rejected"] != old["rejected"]:
        sentences.append(
            f"It rejects {count(int(new['rejected']), 'job')} where {case.baseline} rejects "
            f"{old['rejected']:,}, so the means are not over the same jobs."
        )
    return " ".join(sentences)


def _gentler(case: Case) -> str:
    policy = gentler_policy(case)
    if policy is None or policy == case.challenger():
        return ""
    digest = case.digests[policy]
    return (
        f"If the worst wait must stay within {_TOLERABLE:g} times that of {case.baseline}, "
        f"{policy} does best, with a mean bounded slowdown of {number(digest['mean_bsld'])} and a "
        f"worst wait of {duration(digest['max_wait'])}."
    )
