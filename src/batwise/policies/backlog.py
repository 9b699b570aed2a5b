"""How long this machine's queue gets, whatever the order: the yardstick for `tuned`'s waits."""

import numpy as np

from batwise.kernel.compiling import inlined
from batwise.kernel.scoring import Situation

MEMORY = 2
_NEXT_JOB, _LONGEST = range(MEMORY)


@inlined
def longest_backlog(situation: Situation, memory: np.ndarray, note: int) -> float:
    """The longest wait that FCFS would have caused so far, had it left the same work waiting.

    That work would then be the latest to arrive. Work is counted by request on both sides, so
    inflated requests cancel out. A job's `note` holds all the work submitted up to it.
    """
    jobs, notes, waiting = situation.ledger.jobs, situation.notes, situation.waiting
    count = situation.ledger.state.jobs
    for job in range(int(memory[_NEXT_JOB]), count):
        work = jobs[job].procs * jobs[job].walltime if jobs[job].procs <= situation.procs else 0.0
        notes[job, note] = work + (notes[job - 1, note] if job else 0.0)
    memory[_NEXT_JOB] = count
    if situation.now - waiting[0].submit > memory[_LONGEST]:
        started = notes[count - 1, note]
        for slot in range(len(waiting)):
            started -= waiting[slot].procs * jobs[waiting[slot].job].walltime
        oldest, last = waiting[0].job, count - 1
        while oldest < last:
            middle = (oldest + last) // 2
            oldest, last = (oldest, middle) if notes[middle, note] > started else (middle + 1, last)
        memory[_LONGEST] = max(memory[_LONGEST], situation.now - jobs[oldest].submit)
    return memory[_LONGEST]
