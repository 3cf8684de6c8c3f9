"""95% confidence intervals."""

import math
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

_Z = 1.959964
_RESAMPLES = 2000
_ENOUGH_GROUPS = 30


def wilson(share: float, count: int) -> tuple[float, float]:
    """For a share of `count` independent trials."""
    centre, spread = share + _Z**2 / (2 * count), _Z * math.sqrt(share * (1 - share) / count + _Z**2 / (4 * count**2))
    return max(0.0, (centre - spread) / (1 + _Z**2 / count)), min(1.0, (centre + spread) / (1 + _Z**2 / count))


def bootstrap_by_group(values: ArrayLike, groups: Sequence[Hashable]) -> tuple[float, float]:
    """For the mean of `values`, resampling whole groups: questions about one table are not independent."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    members = np.array([numbers[group] for group in groups])
    sums, sizes = np.bincount(members, weights=np.asarray(values, dtype=float)), np.bincount(members)
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
    low, high = np.quantile([sums[draw].sum() / sizes[draw].sum() for draw in draws], [0.025, 0.975])
    return float(low), float(high)


def cautious_interval(values: ArrayLike, groups: Sequence[Hashable]) -> tuple[float, float]:
    """As `bootstrap_by_group`. A few groups say too little of how values vary, so then single values count too."""
    low, high = bootstrap_by_group(values, groups)
    if len(set(groups)) >= _ENOUGH_GROUPS:
        return low, high
    single_low, single_high = bootstrap_by_group(values, range(len(groups)))
    return min(low, single_low), max(high, single_high)
