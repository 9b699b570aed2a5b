"""Advice as a person reads it."""

import math
from collections.abc import Mapping
from typing import Any

from batwise.advice.advise import NO_ADVICE, NO_MACHINE, Advice
from batwise.advice.limits import FEWEST, MARGIN
from batwise.advice.savings import NOISE, UNLIKE_THE_LOG
from batwise.reports.wording import MISSING, count, duration, number, percent


def user_cells(user: Mapping[Any, Any]) -> dict[str, str]:
    return {
        "User": user["user"] or "(unknown)",
        "Jobs": f"{user['jobs']:,}",
        "Median use": percent(user["median_used"]),
        "Unused CPU hours": number(user["unused_hours"]),
        "Request": _as_for_sbatch(user["walltime"]),
        "Safe limit": _as_for_sbatch(user["safe_limit"]),
        "Killed": f"{user['killed']:,} of {user['advised']:,}" if user["advised"] else MISSING,
        "Wait saved": user["no_saving_because"] or _saved(user),
    }


def conclusion(advice: Advice) -> str:
    whole = advice.summary
    use = f"The median job used {percent(whole['median_used'])} of its request."
    if whole["no_saving_because"] == NO_ADVICE:
        return (
            f"{use} No job would have been advised a shorter limit: that takes {FEWEST} finished "
            f"jobs of one user with the same request, each within 1/{MARGIN:g} of it."
        )
    kills = (
        f"Advised from earlier jobs only, {count(whole['advised'], 'job')} of {whole['jobs']:,} "
        f"would have had a shorter limit, and it would have killed {whole['killed']:,} of them "
        f"({percent(whole['kill_rate'])})."
    )
    return f"{use} {kills} {_worth(whole)}"


def _worth(whole: Mapping[str, Any]) -> str:
    reason, logged = whole["no_saving_because"], whole["logged_mean_wait"]
    if reason == NO_MACHINE:
        return "To simulate the wait saved, give the machine's size with --procs."
    check = "the log has none" if math.isnan(logged) else f"the log's is {duration(logged)}"
    model = f"Simulated under {whole['policy']}, the mean wait is {duration(whole['mean_wait'])}"
    if reason == UNLIKE_THE_LOG:
        return f"{model}, but {check}: too far apart to say what the advice would save."
    if reason == NOISE:
        return f"{model} ({check}). If everyone follows the advice, its change is within noise."
    change = "falls" if whole["wait_saved"] > 0 else "rises"
    amount = f"{duration(abs(whole['wait_saved']))} ± {duration(whole['wait_saved_margin'])}"
    return f"{model} ({check}). If everyone follows the advice, it {change} by {amount}."


def _saved(row: Mapping[Any, Any]) -> str:
    sign = "-" if row["wait_saved"] < 0 else ""
    return f"{sign}{duration(abs(row['wait_saved']))} ± {duration(row['wait_saved_margin'])}"


def _as_for_sbatch(seconds: float) -> str:
    if math.isnan(seconds):
        return MISSING
    minutes, second = divmod(round(seconds), 60)
    day, hour = divmod(minutes // 60, 24)
    return f"{f'{day}-' if day else ''}{hour:02}:{minutes % 60:02}:{second:02}"
