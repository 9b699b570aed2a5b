"""Rejoin simultaneous submissions that Batsim sends apart.

With fractional times, Batsim's clock can stop a rounding error short of a submit time. It then
sends one job of that instant at once and the others in its next message, and a scheduler would
decide between the two.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

Message = dict[str, Any]


class Ties:
    def __init__(self, submits: Mapping[str, float]) -> None:
        """`submits` has each job's submit time, by its id in Batsim's messages."""
        self._submits, self._to_come = dict(submits), Counter(submits.values())
        self._held: list[Message] = []
        self._incomplete = False

    def whole(self, message: Message) -> Message | None:
        """The message with what was held back before it, or None if it is held back too."""
        events, self._held = self._held, []
        after = max((n + 1 for n, event in enumerate(events) if _submits(event)), default=0)
        for event in message["events"]:
            rejoins = self._incomplete and after and _submits(event)
            events.insert(after if rejoins else len(events), event)
            after += bool(rejoins)
            if _submits(event) and (time := self._submits.pop(event["data"]["job_id"], -1)) >= 0:
                self._to_come[time] -= 1
                self._incomplete = self._to_come[time] > 0
        if self._incomplete:
            self._held = events
            return None
        return {**message, "events": events}


def _submits(event: Message) -> bool:
    return bool(event["type"] == "JOB_SUBMITTED")
