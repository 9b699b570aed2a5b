"""The figures that sum up a schedule."""

from typing import Any

from batwise.schedules.schedule import Schedule


def summarize(schedule: Schedule) -> dict[str, Any]:
    jobs = schedule.completed()
    makespan = float(jobs["finish"].max() - jobs["submit"].min())
    return {
        "workload": schedule.workload,
        "policy": schedule.policy,
        "jobs": len(jobs),
        "rejected": len(schedule.jobs) - len(jobs),
        "mean_bsld": float(jobs["bsld"].mean()),
        "mean_wait": float(jobs["wait"].mean()),
        "max_wait": float(jobs["wait"].max()),
        "makespan": makespan,
        "utilization": float(jobs["run"] @ jobs["procs"]) / (makespan * schedule.machine.procs),
        "engine_seconds": schedule.engine_seconds,
    }
