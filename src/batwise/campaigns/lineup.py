"""The policies of a campaign, each under a name of its own, and its baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from batwise.arguments import listed
from batwise.campaigns.options import Options
from batwise.errors import BatwiseError
from batwise.policies.policy import Policy
from batwise.policies.presets import PolicyLike, resolve_policy
from batwise.reports.comparison import default_baseline, told_apart
from batwise.schedules.logged import LOGGED

Policies = PolicyLike | Sequence[PolicyLike] | Mapping[str, PolicyLike]


def lineup(policies: Policies, baseline: Any, options: Options) -> tuple[list[Policy], str]:
    """The policies, each once, and the baseline's name. A baseline not among them joins them."""
    if isinstance(policies, Mapping):
        resolved = {name: _named(name, given, options) for name, given in policies.items()}
    else:
        resolved = {given: resolve_policy(given, **options) for given in listed(policies)}
    if not resolved:
        raise BatwiseError("give at least one policy")
    if baseline is not None and baseline not in resolved:
        chosen = resolve_policy(baseline, **options)
        spelt_otherwise = (
            given
            for given, policy in resolved.items()
            if (policy.name, policy.fingerprint()) == (chosen.name, chosen.fingerprint())
        )
        baseline = next(spelt_otherwise, baseline)
        resolved = resolved if baseline in resolved else {baseline: chosen} | resolved
    # The logged schedule has a row too.
    *apart, _ = told_apart([*(policy.name for policy in resolved.values()), LOGGED])
    names = dict(zip(resolved, apart, strict=True))
    return (
        [replace(policy, name=names[given]) for given, policy in resolved.items()],
        default_baseline(apart) if baseline is None else names[baseline],
    )


def named_policies(words: Sequence[str]) -> dict[str, str]:
    """Read `mine=order.py` as a name and a policy, unless a file is called just that."""
    pairs = [
        (word, word) if "=" not in word or Path(word).is_file() else word.partition("=")[::2]
        for word in dict.fromkeys(words)
    ]
    named = dict(pairs)
    if len(named) < len(pairs):
        raise BatwiseError("two policies have the same name")
    return named


def _named(name: str, given: PolicyLike, options: Options) -> Policy:
    """The options still show in the name, and so does an oracle."""
    if not (isinstance(name, str) and name.strip()):
        raise BatwiseError(f"a policy's name is text, not {name!r}")
    policy = resolve_policy(given)
    return resolve_policy(policy if name == given else replace(policy, name=name), **options)
