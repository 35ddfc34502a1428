"""The scan of every pair of places for swaps, in blocks, with no places-by-places state.

Places are numbered by falling departure from the network's change, so that a swap is always put
down to the lower number of its pair.
"""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tapshift.arrays import Floats
from tapshift.batch.patterns.daysets import DaySets, size
from tapshift.batch.patterns.permutations import DEALS, adjust, least_p
from tapshift.batch.patterns.relations import Places, Ranks, Relations
from tapshift.batch.patterns.split import NO_SWAP, Split

_BLOCK_WORDS = 1 << 20  # Bounds the day sets held at once, and with them the memory.
_TASKS = 16


@dataclass(frozen=True)
class Pairs:
    """Pairs that would swap if the days were dealt to suit them."""

    places: Places
    partners: Places
    before: DaySets  # The days of the order that would be the baseline's.
    after: DaySets


@dataclass(frozen=True)
class SwapScan:
    relations: Relations
    split: Split

    @cached_property
    def _reach(self) -> tuple[Ranks, Ranks]:
        return self.relations.reach(min(self.split.needed))

    def movers(
        self, max_p: float, executor: Executor, *, spread: bool
    ) -> tuple[pl.DataFrame, Floats]:
        """Each `place` with significant `swaps` and their best `p_value`; each deal's least p."""
        tasks = _TASKS if spread else 1
        tallies, leasts = zip(*executor.map(self._scan, range(tasks), [tasks] * tasks), strict=True)
        tally, least = pl.concat(tallies), np.minimum.reduce(leasts)
        movers = (
            tally.with_columns(p_value=adjust(tally["p"].to_numpy(), least))
            .filter(pl.col("p_value") <= max_p)
            .group_by("place")
            .agg(pl.col("swaps").sum().cast(pl.Int64), pl.col("p_value").min())
        )
        return movers.sort("swaps", "place", descending=[True, False]), least

    def partners(self, place: int) -> tuple[Places, Floats]:
        """The places that swap with this one, and each swap's p before adjustment."""
        low, high = self._reach
        near = np.flatnonzero((high >= low[place]) & (high[place] >= low))
        pairs = self._pairs(np.full(len(near), place), near)
        p = self.split.swap_p(pairs.before, pairs.after, self.split.baseline)
        return pairs.partners[p < NO_SWAP], p[p < NO_SWAP]

    def _scan(self, task: int, tasks: int) -> tuple[pl.DataFrame, Floats]:
        """A share of the places: their swaps counted by p, and each deal's least p among them."""
        low, high = self._reach
        everyone = np.arange(len(low))
        share = everyone[task::tasks]
        blocks = 1 + len(share) * len(everyone) * len(self.split.baseline) // _BLOCK_WORDS
        tallies, least = [], np.full(DEALS, NO_SWAP)
        for block in np.array_split(share, blocks):
            near = (high >= low[block, None]) & (high[block, None] >= low)
            rows, partners = np.divmod(np.flatnonzero(near & (everyone > block[:, None])), len(low))
            pairs = self._pairs(block[rows], partners)
            p = self.split.swap_p(pairs.before, pairs.after, self.split.baseline)
            swaps = pl.DataFrame({"place": pairs.places, "p": p}).filter(pl.col("p") < NO_SWAP)
            tallies.append(swaps.group_by("place", "p").len("swaps"))
            least = np.minimum(least, least_p(pairs.before, pairs.after, self.split))
        return pl.concat(tallies), least

    def _pairs(self, places: Places, partners: Places) -> Pairs:
        below = self.relations.below(places, partners)
        above = self.relations.below(partners, places)
        days_below, days_above, (first, second) = size(below), size(above), self.split.needed
        rising = np.flatnonzero((days_below >= first) & (days_above >= second))
        falling = np.flatnonzero((days_above >= first) & (days_below >= second))
        either = np.concatenate([rising, falling])
        return Pairs(
            places[either],
            partners[either],
            before=np.hstack([below.take(rising, 1), above.take(falling, 1)]),
            after=np.hstack([above.take(rising, 1), below.take(falling, 1)]),
        )
