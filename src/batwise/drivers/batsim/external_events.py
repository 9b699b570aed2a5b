"""Batsim's files of external events: one JSON object on each line."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from procset import ProcSet

from batwise.errors import BatwiseError
from batwise.files.inputs import protect
from batwise.files.outputs import StrPath, write_text
from batwise.platforms.outages import Outage, Outages

BACK, AWAY = "machine_available", "machine_unavailable"
_HOSTS = re.compile(r"\d+(-\d+)?( \d+(-\d+)?)*")


def read_events(
    paths: Sequence[StrPath], procs: int, generic: bool = False
) -> list[dict[str, Any]]:
    """In Batsim's order: by time, then hosts that come back, hosts that go, `generic` events."""
    placed = [each for path in paths for each in _events_in(Path(path), generic)]
    placed.sort(key=lambda each: (each[1]["timestamp"], {BACK: 0, AWAY: 1}.get(each[1]["type"], 2)))
    away = ProcSet()
    for place, event in placed:
        if event["type"] not in (BACK, AWAY):
            continue
        hosts = ProcSet.from_str(event["resources"])
        if hosts.max >= procs:
            raise BatwiseError(f"{place}: the machine's hosts are 0 to {procs - 1}, not {hosts}")
        if wrong := hosts - away if event["type"] == BACK else hosts & away:
            raise BatwiseError(f"{place}: hosts {wrong} are already {event['type'][8:]}")
        away ^= hosts
        event["resources"] = str(hosts)
    return [event for _, event in placed]


def as_outages(paths: Sequence[StrPath], procs: int) -> Outages:
    """No event is known ahead, so the outages are unplanned. Some may never end."""
    rows, begun = [], list[tuple[float, ProcSet]]()
    forever = {"type": BACK, "timestamp": math.inf, "resources": f"0-{procs - 1}"}
    for event in *read_events(paths, procs), forever:
        time, hosts = float(event["timestamp"]), ProcSet.from_str(event["resources"])
        if event["type"] == AWAY:
            begun.append((time, hosts))
            continue
        for start, away in begun:
            spans = (away & hosts).intervals()
            rows += [Outage(start, time, first, last, False) for first, last in spans]
        begun = [(start, away - hosts) for start, away in begun if away - hosts]
    return Outages(tuple(sorted(rows)))


def as_events(outages: Outages) -> list[dict[str, Any]]:
    return [
        {"type": AWAY if away else BACK, "timestamp": time, "resources": f"{first}-{last}"}
        for time, away, first, last in outages.changes()
        if time < math.inf
    ]


def write_events(events: Iterable[dict[str, Any]], path: StrPath) -> None:
    write_text(path, "".join(json.dumps(event) + "\n" for event in events))


def _events_in(path: Path, generic: bool) -> Iterator[tuple[str, dict[str, Any]]]:
    protect(path)
    try:
        lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise BatwiseError(f"{path}: {error.strerror}") from error
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield f"{path}, line {number}", _checked(json.loads(line), generic)
            except (ValueError, OverflowError, RecursionError) as error:
                cause = "not a JSON object" if isinstance(error, json.JSONDecodeError) else error
                raise BatwiseError(f"{path}, line {number}: {cause}") from error


def _checked(event: Any, generic: bool) -> dict[str, Any]:
    if not isinstance(event, dict) or not isinstance(event.get("type"), str):
        raise ValueError("an event is a JSON object with a type and a timestamp")
    if type(event.get("timestamp")) not in (int, float) or not 0 <= event["timestamp"] < math.inf:
        raise ValueError("the timestamp must be a number of seconds, 0 or more")
    if event["type"] in (BACK, AWAY):
        if not _HOSTS.fullmatch(hosts := str(event.get("resources"))):
            raise ValueError(f'resources must look like "0-3 8", not {hosts[:40]!r}')
        return {**event, "resources": str(ProcSet.from_str(hosts))}
    if not generic:
        raise ValueError(
            f"the type is {BACK} or {AWAY}; {event['type'][:40]!r} needs --forward-unknown-events"
        )
    return event
