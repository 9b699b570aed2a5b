"""A site and its jobs' requests, as the arrays that the kernel reads and never writes.

Memory is in MiB and times are in seconds on the log's clock. A set of nodes is named by its row
in `Tables.sets`.
"""

from typing import Any, NamedTuple

import numpy as np

from batwise.compiling.native import layout

JOBS, NODES, BILLING, CPUS, MEMORY, GPUS = range(6)
"""The first resources of every site. Further generic resources follow, and then licences."""
BEST_FIT, LEAST_LOADED, LAST_NODE, TREE = range(4)
AMOUNT, TIME_LEFT, BUDGET, LASTING_BUDGET = range(4)
"""What a limit caps: what is held; that times the seconds left to the jobs' time limits; or the
usage so far, which decays as fair share's does, or else lasts."""
FAIR_TREE, CLASSIC, DEPTH_OBLIVIOUS = range(3)
SUM, MAX_TRES, MAX_TRES_GRES = range(3)
ALL_MEMORY = -1
int64: Any = np.int64
"""To widen a table's narrower integers. Numba would compile a function once for each width."""

SETTINGS = layout(
    age_weight="f8",
    max_age="f8",
    accrue_always="?",
    only_rises="?",
    share_weight="f8",
    share_rule="i8",
    dampening="f8",
    half_life="f8",
    priority_period="f8",
    billing="i8",
    batch_delay="f8",
    defer="?",
    full_interval="f8",  # infinite turns the main scheduler off
    queue_depth="i8",
    partition_depth="i8",
    most_main_starts="i8",
    limit_stops="?",
    backfill_interval="f8",  # likewise
    window="f8",
    resolution="f8",
    epoch="f8",  # the plan's grid is on the Unix clock
    since_24_11="?",  # ends round up, and a job is tested at the very time that it is tried from
    counts_running_tasks="?",  # towards an array's reservations
    window_step="f8",  # 0 doubles
    most_tests="i8",
    most_slots="i8",
    most_backfill_starts="i8",
    most_array_reservations="i8",
    most_partition_reservations="i8",
    one_reservation="?",
    plans_licences="?",
    least_age="f8",
    least_priority="f8",
    timed_limits="?",
    safe_budgets="?",
    polls_until="f8",  # so long, a job may start for no reason but that usage has decayed
    preempts_by_qos="?",
    youngest_first="?",
    strict_order="?",
    reorder_count="i8",
    preempt_pause="f8",  # a job that has preempted waits so long before it does again
    requeue_delay="f8",
    boot="f8",  # seconds to power up a node
    shares="i8",  # the resource that is shares of GPUs, such as gres/shard
    first_device="i8",  # from here on, the resources on nodes are each GPU's shares
    shares_cores="?",  # some reservation is of single cores
    components="i8",
    holdings="i8",  # room for so many jobs on all nodes together
)

RESOURCE = layout(type_of="i4", count="i4")  # only a licence has a count
"""One of Slurm's trackable resources (TRES). `gres/gpu:a100` is a type of `gres/gpu`."""

NODE = layout(
    cpus="i4",
    unit="i4",  # CPUs are given in multiples of this: a thread, a core or a socket
    memory="i4",
    has_gres="?",
    first_holding="i8",
    weight="i8",
    device_shares="i4",  # into how many each of its GPUs divides; 0 if they do not
    suspend_time="f8",
)

SWITCH = layout(nodes="i4", level="i4", parent="i4")
"""One at the top is its own parent."""

PREEMPTEE = layout(priority="i8", exempt="f8", grace="f8", mode="i4")
"""A class of jobs that preempt, and are preempted, alike."""
NEVER_PREEMPTED, REQUEUE, CANCEL = range(3)

SHAPE = layout(
    nodes="i4",  # the set that has the features and is large enough
    cpus="i4",
    least_nodes="i4",
    most_nodes="i4",
    fewest_nodes="i4",  # that it could have on an empty machine
    task_cpus="i4",
    least_node_cpus="i4",
    most_node_cpus="i4",
    node_memory="i4",
    cpu_memory="i4",
    rule="i4",
    need="i4",  # its row of `Tables.gres`; equal for shapes that fit the same nodes at all times
    spared_memory="i4",  # or would, with so much less memory on a node
    even_cpus="i4",  # if it fills nodes that are all alike, the CPUs of one
    least_free="i4",  # it cannot start with fewer of the site's CPUs free
    rows="i4",  # how many other jobs may be on each of its cores
    preemptor="i4",  # its class, if it can preempt
    most_leaves="i4",  # switches, for the first `leaves_wait` seconds; 0 is any number
    leaves_wait="i4",
    has_licences="?",
    has_gres="?",
    whole="?",
    fills="?",  # it leaves no CPU of a node to others, whether or not it asked for whole ones
    wants_most_nodes="?",
    named="?",  # it names all its nodes
    fits_one_node="?",  # it takes part of one node, by best fit, and its nodes weigh the same
    gets_free_cpus="?",  # and any with room offers it all its free CPUs, up to `most_node_cpus`
)
"""What a job needs of the nodes of one partition."""

ALTERNATIVE = layout(
    shape="i4",
    partition="i4",
    component="i4",  # shared by the partitions that overlap, directly or through others
    tier="i4",
    preemptee="i4",  # its class
    first_accrual="i4",  # its limits on jobs that gain priority with age
    first_limit="i4",
    first_tally="i4",  # the limits end here, and the caps on backfill's tests begin
    stop="i4",
    reserves="?",
    priority="f8",  # the part that never changes
    usage_factor="f8",
)
"""One way to run a job. It has one for each partition and QOS that it names."""

SUBMISSION = layout(
    first_alternative="i4",
    alternatives="i4",  # 0 for a job that can never run
    association="i4",
    array="i4",
    throttle="i4",
    reservation="i4",
    procs="i4",  # the CPUs that it is expected to hold, for an order to go by
    condition="i4",  # that it waits for
    first_trigger="i4",
    nice="i4",
    held="f4",  # seconds from its submission to its arrival
    aged="f4",  # for how many of those it was eligible
    requeues="?",  # else preemption cancels it
    resumes="?",  # at its time limit it is submitted again, and goes on where it stopped
)
"""A job as the controller accepts it. It holds no runtime."""

LIMIT = layout(
    counter="i4",
    resource="i4",
    holders="i4",  # for a limit on nodes, its row of the jobs on each node
    local="i4",  # for a cap on backfill's tests, the counter of arrays' further tasks
    kind="i4",
    cap="f8",
)

ASSOCIATION = layout(
    parent="i4",
    first_child="i4",  # a place in `listed`
    children="i4",
    listed="i4",  # not of this row: the column lists all, with each parent's children together
    user="?",
    inherits="?",  # Fairshare=parent
    share="f8",  # of its siblings' shares
    whole_share="f8",  # of the machine
)
"""Root is the first, and parents come before their children."""

RESERVATION = layout(
    start="f8",
    end="f8",
    name="i4",
    nodes="i4",
    cpus="i4",  # on each node, or 0 for all
    maintenance="?",
    flexible="?",
)


class Tables(NamedTuple):
    settings: Any
    resources: np.ndarray
    nodes: np.ndarray
    capacity: np.ndarray
    """Of each resource but licences, on each node."""
    sets: np.ndarray
    """Row `p` is the nodes of partition `p`."""
    prices: np.ndarray
    """Each partition's TRESBillingWeights, by resource."""
    shapes: np.ndarray
    asked: np.ndarray
    """What each shape asks for of each resource, in all."""
    gres: np.ndarray
    """For each need, the amount of each generic resource on a node."""
    alternatives: np.ndarray
    limits: np.ndarray
    associations: np.ndarray
    switches: np.ndarray
    distances: np.ndarray
    """Hops from each switch to each other, or infinity."""
    preemptees: np.ndarray
    preempts: np.ndarray
    """For each class, whether it preempts each other. The first column is for jobs in none."""
    reservations: np.ndarray
    """By start."""
    resets: np.ndarray
    """When all usage is set to zero. The last is infinity."""
