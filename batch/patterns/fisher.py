"""Fisher's exact test, one-sided, for every table that two periods can give.

If something happens on K of n + m days regardless of period, the chance that x or more of them
are among the first period's n is

    sum over i >= x of C(n, i) C(m, K - i) / C(n + m, K).
"""

from functools import lru_cache
from math import comb

import numpy as np

from tapshift.arrays import Floats


@lru_cache(maxsize=16)
def fisher_tails(own_days: int, other_days: int) -> Floats:
    """The p-value at `[x, y]` for x days of the own period and y of the other.

    Whole numbers are divided once, so that equal chances are equal floats. Fisher's lady tasting
    tea names all four cups:

    >>> float(fisher_tails(4, 4)[4, 0]) == 1 / 70
    True
    """
    own_ways = [comb(own_days, days) for days in range(own_days + 1)]
    other_ways = [comb(other_days, days) for days in range(other_days + 1)]
    tails = np.empty((own_days + 1, other_days + 1))
    for total in range(own_days + other_days + 1):
        all_ways, ways = comb(own_days + other_days, total), 0
        for own in range(min(total, own_days), max(total - other_days, 0) - 1, -1):
            ways += own_ways[own] * other_ways[total - own]
            tails[own, total - own] = ways / all_ways
    return tails
