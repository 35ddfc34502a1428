"""The Westfall-Young adjustment, for testing every pair of places at once.

The days are dealt to the periods at random B times, and each deal's smallest p is kept. A p is
adjusted to (1 + the deals whose smallest p is no larger) / (1 + B), which bounds the chance of
any false swap however the pairs depend on each other.

>>> adjust(np.array([0.001, 0.02]), least=np.array([0.01, 0.02, NO_SWAP]))
array([0.25, 0.75])
"""

from functools import lru_cache

import numpy as np
import polars as pl

from tapshift.arrays import CACHED_CELLS, Floats
from tapshift.batch.patterns.daysets import DaySets, Sizes, pack, size
from tapshift.batch.patterns.split import NO_SWAP, Split

DEALS = 999
_SEED = 0


@lru_cache(maxsize=16)
def dealt_baselines(split: Split) -> DaySets:
    """The baseline's days in each deal. They are the same in every run and every process."""
    days = np.tile(np.arange(split.baseline_days + split.current_days), (DEALS, 1))
    return pack(np.random.default_rng(_SEED).permuted(days, axis=1) < split.baseline_days)


def adjust(p: Floats, least: Floats) -> Floats:
    return (1 + np.sort(least).searchsorted(p, "right")) / (1 + len(least))


def best_possible_p(split: Split) -> float:
    """The adjusted p of a pair that swaps on every single day."""
    dealt, real = dealt_baselines(split), split.baseline
    repeats = (dealt == real).all(axis=0)
    if split.baseline_days == split.current_days:
        repeats |= size(dealt & real) == 0  # The periods change places, and so does the pair.
    return (1 + int(repeats.sum())) / (1 + DEALS)


def least_p(before: DaySets, after: DaySets, split: Split) -> Floats:
    """Each deal's smallest p among pairs with these days in one order and in the other."""
    least = np.full(DEALS, NO_SWAP)
    distinct = pl.DataFrame(list(np.vstack([before, after])), orient="col").unique()
    before, after = np.vsplit(distinct.to_numpy().T, 2)
    dealt = dealt_baselines(split)
    moved = size(dealt & ~split.baseline)
    fewest, most = _days_that_may_move(before, after, split)
    for count in np.unique(moved):
        deals = np.flatnonzero(moved == count)
        pairs = np.flatnonzero((fewest <= count) & (count <= most))
        step = max(CACHED_CELLS // (len(deals) * len(dealt)), 1)
        for start in range(0, len(pairs), step):
            part = pairs[start : start + step]
            held = size(before[:, None, part] & dealt[:, deals, None])
            deal, pair = np.divmod(np.flatnonzero(held >= split.needed[0]), len(part))
            deal, pair = deals[deal], part[pair]
            p = split.swap_p(before[:, pair], after[:, pair], dealt[:, deal])
            np.minimum.at(least, deal, p)
    return least


def _days_that_may_move(before: DaySets, after: DaySets, split: Split) -> tuple[Sizes, Sizes]:
    """How few, and how many, current days a deal can put in the baseline for each pair to swap.

    A pair that really swapped does so only in the rare deals that resemble the truth, so a change
    across the whole network needs hardly any of them tried.
    """
    real, (first, second) = split.baseline, split.needed
    fewest = np.maximum(first - size(before & real), second - size(after & ~real))
    most = np.minimum(
        split.baseline_days - first + size(before & ~real),
        split.current_days - second + size(after & real),
    )
    return fewest, most
