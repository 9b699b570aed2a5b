"""Turn what a user names into a policy: a preset, a model file, a Python file or a function."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from batwise.errors import BatwiseError
from batwise.files import bundled, stored
from batwise.files.outputs import StrPath
from batwise.policies import learned
from batwise.policies.functions import BuiltInOrder, FileOrder, FunctionOrder
from batwise.policies.kbj import Kbj
from batwise.policies.kbj_slowdown import KbjSlowdown
from batwise.policies.learned import LearnedOrder
from batwise.policies.orders import BUILT_IN
from batwise.policies.policy import ORACLE, REQUEST, Policy
from batwise.policies.tuned import Tuned
from batwise.prediction.runtime.catalog import NAMES, predictor_name

PolicyLike = Policy | LearnedOrder | StrPath | Callable[..., float]

MODELS: dict[str, type[LearnedOrder]] = {model.kind: model for model in (Kbj, KbjSlowdown, Tuned)}
_FIXED = [
    *(Policy(name, BuiltInOrder(name)) for name in BUILT_IN),
    Policy("sjf", BuiltInOrder("spt"), estimate="history"),
    Policy("easy++", BuiltInOrder("fcfs"), estimate="last2", backfill_shortest_first=True),
]
PRESETS = (*(policy.name for policy in _FIXED), *MODELS)


def resolve_policy(
    policy: PolicyLike,
    *,
    backfill: str | None = None,
    estimate: Any = None,
    placement: str | None = None,
    guard: float | str | None = None,
) -> Policy:
    """Options that are given override the policy's own, and its name then says so.

    `guard` is seconds, or "off".
    """
    base = _base(policy)
    if isinstance(estimate, str) and estimate.lower() in (REQUEST, ORACLE, *NAMES):
        estimate = estimate.lower()
    given = {
        "backfill": backfill and backfill.lower(),
        "estimate": estimate,
        "placement": placement and placement.lower(),
    }
    changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if guard is not None:
        changes["guard"] = _guard_seconds(guard)
    changes = {key: value for key, value in changes.items() if value != getattr(base, key)}
    resolved = replace(base, **changes)
    if resolved.estimate == ORACLE and ORACLE not in base.name:
        changes["estimate"] = ORACLE
    labels = ", ".join(_label(key, value) for key, value in changes.items())
    return replace(resolved, name=f"{base.name} ({labels})") if labels else resolved


def load_model(path: StrPath) -> LearnedOrder:
    """Read a model file, or the shipped model of that name."""
    if path in MODELS:
        path = bundled.MODELS / f"{path}.json"
    with stored.loading(path, learned.FORMAT, learned.VERSION) as document:
        if document["kind"] not in MODELS:
            raise BatwiseError(f"{path}: unknown kind of policy {document['kind']!r}")
        model = MODELS[document["kind"]].from_numbers(document["model"])
        logs = [{**log, "sha256": log["sha256"]} for log in document["trained_on"]]
        return replace(model, logs=logs, settings=dict(document["settings"]))


def _base(policy: PolicyLike) -> Policy:
    if isinstance(policy, Policy):
        return policy
    if isinstance(policy, LearnedOrder):
        return policy.policy(policy.kind)
    if callable(policy):
        return Policy(getattr(policy, "__name__", "order"), FunctionOrder(policy))
    name, path = str(policy).lower(), Path(policy)
    if isinstance(policy, str) and name in PRESETS:
        fixed = {preset.name: preset for preset in _FIXED}
        return fixed.get(name) or load_model(name).policy(name)
    if not path.is_file():
        raise BatwiseError(f"{policy}: no such policy or file; choose from {', '.join(PRESETS)}")
    if path.suffix.lower() != ".py":
        return load_model(path).policy(path.name)
    order = FileOrder(path, path.read_bytes())
    order.function()  # a broken file is told now, not in the middle of a run
    return Policy(path.name, order)


def _guard_seconds(guard: float | str) -> float | None:
    try:
        return None if str(guard).lower() in ("off", "inf") else float(guard)
    except ValueError as error:
        raise BatwiseError(f"the guard must be seconds or off, not {guard!r}") from error


def _label(choice: str, value: Any) -> str:
    if choice == "guard":
        return "guard off" if value is None else f"guard {value:.10g} s"
    if choice == "estimate":
        return "oracle: true runtimes" if value == ORACLE else f"estimate {predictor_name(value)}"
    return f"{choice} {value}"
