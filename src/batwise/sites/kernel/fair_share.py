"""Each association's decayed usage, and the fair-share factors that follow from it."""

from typing import Any, NamedTuple

import numpy as np

from batwise.compiling.decorators import inlined, inner
from batwise.compiling.native import NONE, layout
from batwise.sites.kernel.tables import DEPTH_OBLIVIOUS, FAIR_TREE

_ACCOUNT = layout(
    usage="f8",  # its own jobs', as of `since`
    since="f8",
    rate="f8",  # the billing of its running jobs
    running="i8",
    total="f8",  # with its descendants'
    level="f8",  # Fair Tree's LevelFS, or the classic rule's effective usage
    factor="f8",
    cursor="i4",
    tied="?",
)


class Shares(NamedTuple):
    tree: np.ndarray
    accounts: np.ndarray
    order: np.ndarray
    """Each parent's children, best first."""


def new(tree: np.ndarray, usage: np.ndarray | None, since: float) -> Shares:
    accounts = np.zeros(len(tree), _ACCOUNT)
    accounts["since"] = since
    if usage is not None:
        accounts["usage"][: len(usage)] = usage
    return Shares(tree, accounts, tree["listed"].astype(np.int64))


@inlined
def usage_after(usage: float, rate: float, half_life: float, seconds: float) -> float:
    """Usage decays, while running jobs add to it at some rate. A half-life of 0 is no decay."""
    if half_life == 0 or not (usage or rate):
        return usage + rate * seconds
    return _decayed(usage, rate, half_life, _lost(half_life, seconds))


@inlined
def _lost(half_life: float, seconds: float) -> float:
    return -np.expm1(-0.693 * seconds / half_life)  # Slurm's own rounding of log(2)


@inlined
def _decayed(usage: float, rate: float, half_life: float, lost: float) -> float:
    return usage + (rate * half_life / 0.693 - usage) * lost


@inlined
def _settle(account: Any, half_life: float, now: float) -> None:
    if now > account.since:
        account.usage = usage_after(account.usage, account.rate, half_life, now - account.since)
        account.since = now


@inner
def charge(account: Any, half_life: float, now: float, rate: float, sign: int) -> None:
    """Count a job that starts (`sign` 1) or ends (-1)."""
    _settle(account, half_life, now)
    account.running += sign
    account.rate = account.rate + sign * rate if account.running else 0.0


@inlined
def reset(shares: Shares, now: float) -> None:
    for number in range(len(shares.accounts)):
        account = shares.accounts[number]
        if account.since <= now:
            account.usage, account.since = 0.0, now


@inner
def update(shares: Shares, settings: Any, now: float) -> None:
    tree, accounts = shares.tree, shares.accounts
    half_life, last = settings.half_life, accounts[0].since
    lost = _lost(half_life, now - last)
    for number in range(len(accounts)):
        account = accounts[number]
        if half_life and account.since == last < now:  # as for most, so they share one power
            account.usage, account.since = (
                _decayed(account.usage, account.rate, half_life, lost),
                now,
            )
        _settle(account, half_life, now)
        account.total = account.usage
    for number in range(len(accounts) - 1, 0, -1):
        accounts[tree[number].parent].total += accounts[number].total
    if settings.share_rule == FAIR_TREE:
        _rank(shares, _sort_levels(shares))
    else:
        _classic(shares, settings)


@inlined
def _sort_levels(shares: Shares) -> int:
    """Put siblings in order, which seldom changes much. Returns the number of users."""
    tree, accounts, order, users = shares.tree, shares.accounts, shares.order, 0
    for place in range(1, len(tree)):
        number = order[place]
        node, account = tree[number], accounts[number]
        if node.inherits or (node.share and not account.total):
            account.level = np.inf
        else:
            account.level = node.share and node.share / (
                account.total / accounts[node.parent].total
            )
        users += node.user
        while place > tree[node.parent].first_child and _better(shares, number, order[place - 1]):
            order[place] = order[place - 1]
            place -= 1
        order[place] = number
    return users


@inlined
def _better(shares: Shares, first: int, second: int) -> bool:
    level, other = shares.accounts[first].level, shares.accounts[second].level
    if level != other:
        return level > other
    user, other_user = shares.tree[first].user, shares.tree[second].user
    return first < second if user == other_user else user


@inlined
def _rank(shares: Shares, users: int) -> None:
    """Walk the tree depth first. Users who tie, or whose accounts do, share a rank."""
    tree, accounts, order = shares.tree, shares.accounts, shares.order
    at, rank, left = 0, users, users
    accounts[0].cursor = 0
    while at != NONE:
        parent = accounts[at]
        if parent.cursor == tree[at].children:
            at = tree[at].parent
            continue
        place = tree[at].first_child + parent.cursor
        child = accounts[order[place]]
        tied = accounts[order[place - 1]].level == child.level if parent.cursor else parent.tied
        parent.cursor += 1
        if tree[order[place]].user:
            rank = rank if tied else left
            child.factor, left = rank / users, left - 1
        else:
            child.cursor, child.tied, at = 0, tied, order[place]


@inlined
def _classic(shares: Shares, settings: Any) -> None:
    tree, accounts = shares.tree, shares.accounts
    everything = accounts[0].total or 1.0
    accounts[0].level = accounts[0].total / everything
    for number in range(1, len(tree)):
        node, account = tree[number], accounts[number]
        above, own = accounts[node.parent], account.total / everything
        if node.inherits:
            account.level = above.level
        elif node.parent == 0:
            account.level = own
        elif settings.share_rule != DEPTH_OBLIVIOUS:
            account.level = own + (above.level - own) * node.share
        elif own and node.whole_share and above.level:
            inherited = above.level / tree[node.parent].whole_share
            local = account.total / above.total / node.share
            agree = np.log(inherited) * np.log(local) >= 0
            power = 1.0 if agree else 1 / (1 + (5 * np.log(inherited)) ** 2)
            account.level = inherited * local**power * node.whole_share
        else:
            account.level = own
        share = node.whole_share * settings.dampening
        account.factor = 2.0 ** -(account.level / share) if share else 0.0
