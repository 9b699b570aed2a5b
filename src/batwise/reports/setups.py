"""What was simulated: the facts by which two runs may be compared, and the words for them."""

import hashlib
from typing import Self

import pandas as pd
from pydantic import BaseModel

from batwise.policies.policy import Policy
from batwise.reports.provenance import Provenance
from batwise.reports.wording import count
from batwise.schedules.schedule import Schedule


class Setup(BaseModel):
    """A field is empty where the run's files do not tell, as Batsim's own do not."""

    procs: int | None = None
    machine: str = ""
    """In a few words."""
    machine_id: str = ""
    """Equal for runs on the same machine."""
    policy: str = ""
    """In a few words."""
    backfill: str = ""
    caveat: str = ""
    """What a reader must know before trusting the policy's figures."""

    @classmethod
    def of(
        cls, schedule: Schedule, policy: Policy | None = None, provenance: Provenance | None = None
    ) -> Self:
        """Given the `provenance`, which names the platform file, the machine is known in full."""
        machine = schedule.machine
        setup = cls(procs=machine.procs, machine=count(machine.procs, "processor"))
        if machine.cabinets:
            setup.machine += f" in {count(len(set(machine.cabinets)), 'cabinet')}"
        if provenance is not None:
            platforms = [file for file in provenance.inputs if file[0].lower().endswith(".xml")]
            setup.machine += "".join(f" ({name})" for name, _ in platforms)
            facts = repr((machine.procs, machine.cabinets, [sha256 for _, sha256 in platforms]))
            setup.machine_id = hashlib.sha256(facts.encode()).hexdigest()[:16]
        if policy is not None:
            setup.policy = getattr(policy, "description", "")
            setup.backfill, setup.caveat = policy.backfill, getattr(policy, "caveat", None) or ""
        return setup

    def same_machine(self, other: "Setup") -> bool:
        """False only where the two are known to differ."""
        pairs = (self.procs, other.procs), (self.machine_id, other.machine_id)
        return all(ours == theirs for ours, theirs in pairs if ours and theirs)


class JobSets(BaseModel):
    """Numbers that are equal for equal sets of jobs, and that add up over windows."""

    submitted: int
    rejected: int
    killed: int

    @classmethod
    def of(cls, schedule: Schedule) -> Self:
        # Not by id: a run under Batsim may number the same jobs otherwise, or shift them all.
        jobs = schedule.jobs
        submit = (jobs["submit"] - jobs["submit"].min()).round(3)
        keys = pd.DataFrame({"submit": submit, "procs": jobs["procs"]}, dtype=float)
        hashes = pd.util.hash_pandas_object(keys, index=False).to_numpy() >> 32
        return cls(
            submitted=int(hashes.sum()),
            rejected=int(hashes[jobs["start"].isna()].sum()),
            killed=int(hashes[jobs["killed"].to_numpy(bool)].sum()),
        )

    def __add__(self, other: "JobSets") -> "JobSets":
        return JobSets(**{name: value + getattr(other, name) for name, value in self})
