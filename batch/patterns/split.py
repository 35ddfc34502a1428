"""The two periods' days, and what it takes for a pair of places to swap between them.

A pair *swaps* if it is clearly in one order on the minimum support of baseline days, and clearly
in the other on that of current days. Its p is the larger of the two one-sided Fisher values.
"""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np

from tapshift.arrays import Floats
from tapshift.batch.patterns.daysets import DaySets, pack, size
from tapshift.batch.patterns.fisher import fisher_tails

NO_SWAP = np.inf


def days_needed(days: int, min_support: float) -> int:
    """
    >>> days_needed(15, 0.75), days_needed(100, 0.55)
    (12, 55)
    """
    return max(ceil(round(days * min_support, 9)), 1)


@dataclass(frozen=True)
class Split:
    """Days are numbered through the baseline and on through the current period."""

    baseline_days: int
    current_days: int
    min_support: float

    @cached_property
    def needed(self) -> tuple[int, int]:
        """The days on which an order must hold, in the baseline and in the current period."""
        share = self.min_support
        return days_needed(self.baseline_days, share), days_needed(self.current_days, share)

    @cached_property
    def baseline(self) -> DaySets:
        return pack(np.arange(self.baseline_days + self.current_days)[None] < self.baseline_days)

    def swap_p(self, before: DaySets, after: DaySets, baseline: DaySets) -> Floats:
        """Each pair's p if those were the baseline's days, given the days of its two orders."""
        held, reversed_ = size(before & baseline), size(after & ~baseline)
        first = fisher_tails(self.baseline_days, self.current_days)
        second = fisher_tails(self.current_days, self.baseline_days)
        p = np.maximum(first[held, size(before) - held], second[reversed_, size(after) - reversed_])
        return np.where((held >= self.needed[0]) & (reversed_ >= self.needed[1]), p, NO_SWAP)
