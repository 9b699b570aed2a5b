"""All that a function order is shown. It gets copies, so it can change nothing."""

from typing import NamedTuple

from batwise.kernel.native import layout


class Request(NamedTuple):
    """The numbers that an order knows of a job."""

    submit: float
    """Seconds since the workload's first submission, at least 1."""
    estimate: float
    walltime: float
    procs: float


REQUEST = layout(**dict.fromkeys(Request._fields, "f8"), user="U64", queue="U64")

STATE = layout(
    now="f8",  # seconds since the workload's first submission
    procs="f8",
    free="f8",
    waiting="f8",  # jobs
    running="f8",
    total_usage="f8",  # processor-seconds, halved at each half-life
    user_usage="f8",  # the last three are of the job's own user
    user_running="f8",
    user_procs="f8",
)
