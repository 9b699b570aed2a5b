"""What a user asks about a job, and the words of the answer."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from batwise.durations import to_seconds
from batwise.errors import BatwiseError
from batwise.workloads import spellings

_Label = Annotated[str, Field(max_length=256, pattern=r"^[^\x00-\x1f]*$")]
_RULES = {
    "procs": "the number of processors is a whole number from 1 to 16,777,216",
    "walltime": "the time limit is a length such as 90m, 2h or 1-12:00:00, from 1 s to 30 years",
    "memory": "memory is a size such as 500M or 4G",
}


class Question(BaseModel):
    """A job that might be submitted. What is left out takes the cluster's or the user's default."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    procs: int = Field(1, ge=1, le=2**24)
    walltime: float | None = Field(None, ge=1, le=1e9)
    """Seconds, or text such as `90m`, `2h` and Slurm's `1-12:00:00`."""
    memory: float | None = Field(None, ge=0, le=1e13)
    """KiB for each processor, or text such as `4G`."""
    user: _Label = ""
    group: _Label = ""
    queue: _Label = ""

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Self:
        """A field that is None takes its default."""
        unset = {key for key in cls.model_fields if fields.get(key) is None}
        try:
            return cls.model_validate({key: fields[key] for key in fields if key not in unset})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
        if name not in cls.model_fields:
            known = ", ".join(cls.model_fields)
            raise BatwiseError(f"there is no field {name!a:.40}; choose from {known}")
        rule = _RULES.get(name, f"{name} is one line of at most 256 characters")
        raise BatwiseError(f"{rule}, not {fields[name]!a:.40}")

    @field_validator("walltime", mode="before")
    @classmethod
    def _seconds(cls, value: Any) -> float:
        return to_seconds(value)

    @field_validator("memory", mode="before")
    @classmethod
    def _kibibytes(cls, value: Any) -> Any:
        if isinstance(value, str) and value.strip()[-1:].isalpha():
            return spellings.kibibytes(value.strip())
        return value


def roughly(seconds: float) -> str:
    """No more exact than a prediction is."""
    if seconds < 59.5 * 60:
        return f"{seconds / 60:.0f} min"
    amount, unit = (seconds / 3600, "h") if seconds < 48 * 3600 else (seconds / 86400, "days")
    return f"{round(amount, 1 if amount < 10 else 0):g} {unit}"


def sentence(low: float, median: float, high: float) -> str:
    likely = "under a minute" if median < 60 else f"about {roughly(median)}"
    if low >= 60:
        return f"expected wait {likely} (80% chance of {roughly(low)} to {roughly(high)})"
    return f"expected wait {likely} (80% chance of at most {roughly(max(high, 60))})"


def shown_answers(answers: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
    has_queues = any(answer["queue"] for answer in answers)
    return [
        {
            **({"queue": answer["queue"]} if has_queues else {}),
            "procs": f"{answer['procs']:,}",
            "walltime": roughly(answer["walltime"]),
            "expected wait": roughly(answer["median"]),
            "80% interval": f"{roughly(answer['low'])} to {roughly(max(answer['high'], 60))}",
        }
        for answer in answers
    ]
