"""Each association's fair-share usage at the beginning of a run."""

import numpy as np

from batwise.compiling.decorators import compiled
from batwise.sites.kernel import fair_share
from batwise.sites.model.model import SiteModel

_MOST_HALF_LIVES = 4
"""Usage that has decayed for longer cannot be told from the errors in what was added since."""
_ERROR = 0.03
"""Of the usage that the log's jobs explain: Slurm charges them once a period."""


def starting_usage(
    model: SiteModel,
    owners: np.ndarray,
    rates: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    now: float,
) -> np.ndarray:
    """From what these jobs had used by then, and what more sshare shows than all of them explain.

    Each has an association and a rate of usage. Their times are the logged, on the model's clock.
    """
    site, resets, ran = model.site, model.tables().resets, np.isfinite(starts)
    half_life = float(model.settings["half_life"])
    owners, rates, starts, ends = owners[ran], rates[ran], starts[ran], ends[ran]

    def used_by(time: float) -> np.ndarray:
        since = resets[resets <= time].max(initial=-np.inf)
        usage = np.zeros(len(model.accounts.associations))
        _add(
            usage, owners, rates, starts.clip(since, time), ends.clip(since, time), half_life, time
        )
        return usage

    usage = used_by(now)
    read_at = site.read_at - model.epoch if site.read_at else ends[ends < np.inf].max(initial=now)
    lives = max(0.0, read_at - now) / half_life if half_life else 0.0
    if (
        site.usage
        and lives <= _MOST_HALF_LIVES
        and not ((now < resets) & (resets <= read_at)).any()
    ):
        owners_shown = [(one.account, one.user) for one in model.accounts.associations]
        shown = np.array([site.usage.get(owner, 0.0) for owner in owners_shown])
        _, same = np.unique(owners_shown, axis=0, return_inverse=True)  # but for the partition
        explained = np.bincount(same, used_by(read_at))[same]
        more = np.where(shown > explained * (1 + _ERROR), shown - explained, 0.0)
        usage += more * 2**lives / np.bincount(same)[same]
    return usage


@compiled
def _add(
    usage: np.ndarray,
    owners: np.ndarray,
    rates: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    half_life: float,
    now: float,
) -> None:
    for job in range(len(owners)):
        used = fair_share.usage_after(0.0, rates[job], half_life, ends[job] - starts[job])
        usage[owners[job]] += fair_share.usage_after(used, 0.0, half_life, now - ends[job])
