"""On which days one place is below another.

a is *below* b on a day if x_a < x_b, and *clearly below* if x_b > (1 + margin) x_a + sqrt(2 x_a).
The root is the standard deviation of the difference between two Poisson counts of mean x_a.
A missing value is neither above nor below anything.

>>> day = np.array([[100.0, 110.0, 130.0]])
>>> Relations.clear(day, margin=0.1).below(np.array([0, 0]), np.array([1, 2]))
array([[0, 1]], dtype=uint32)
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tapshift.arrays import CACHED_CELLS, Floats
from tapshift.batch.patterns.daysets import WORD_DAYS, DaySets, as_integers, pack, padded

Places = NDArray[np.intp]
Ranks = NDArray[np.signedinteger]


@dataclass(frozen=True)
class Relations:
    """a is below b on day d if `ranks[b, d] >= bars[a, d]`.

    Ranks within a day compare as the values do, are a quarter of their size, and are untouched
    by a change that is the same everywhere.
    """

    ranks: Ranks
    bars: Ranks

    @classmethod
    def strict(cls, values: Floats) -> Self:
        return cls._ranked(values, values)

    @classmethod
    def clear(cls, values: Floats, margin: float) -> Self:
        return cls._ranked(values, (1 + margin) * values + np.sqrt(2 * values))

    @classmethod
    def _ranked(cls, values: Floats, to_exceed: Floats) -> Self:
        days, places = values.shape
        kind = np.int16 if places < np.iinfo(np.int16).max else np.int32
        ranks = np.full((places, padded(days)), -1, kind)
        bars = np.full((places, padded(days)), places, kind)
        for day, (riders, limits) in enumerate(zip(values, to_exceed, strict=True)):
            known = np.argsort(riders)[: np.count_nonzero(~np.isnan(riders))]
            ordered = riders[known]
            ranks[known, day] = ordered.searchsorted(ordered, "left")
            bars[known, day] = ordered.searchsorted(limits[known], "right")
        return cls(ranks, bars)

    def below(self, lower: Places, upper: Places) -> DaySets:
        """For each pair, the days on which `lower` is below `upper`."""
        days = self.ranks.shape[1]
        sets = np.empty((days // WORD_DAYS, len(lower)), np.uint32)
        step = CACHED_CELLS // days
        for start in range(0, len(lower), step):
            part = slice(start, start + step)
            sets[:, part] = pack(self.ranks.take(upper[part], 0) >= self.bars.take(lower[part], 0))
        return sets

    def among(self, places: Places) -> list[list[int]]:
        """At `[i][j]`, the days on which the i-th place is below the j-th, as an integer's bits."""
        count = len(places)
        sets = as_integers(self.below(places.repeat(count), np.tile(places, count)))
        return [sets[row : row + count] for row in range(0, len(sets), count)]

    def reach(self, days: int) -> tuple[Ranks, Ranks]:
        """(low, high), such that a is below b on that many days only if `high[b] >= low[a]`.

        Fewer than half of those days can have b above its high, and fewer than half a under its
        low, so one day has neither.
        """
        half = (days + 1) // 2
        return np.sort(self.bars)[:, half - 1].copy(), np.sort(self.ranks)[:, -half].copy()
