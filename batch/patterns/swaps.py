"""The scan of every pair of places for swaps, in blocks, with no places-by-places state.

Places are numbered by falling departure from the network's change, so that a swap is always put
down to the lower number of its pair.
"""

from collections.abc import Iterator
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

_BLOCK_PLACES = 32  # More would lengthen the run that a block is held against; fewer, the loop.
_BATCH_WORDS = 1 << 20  # Bounds the day sets held at once, and with them the memory.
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
        tallies, least = [], np.full(DEALS, NO_SWAP)
        for ends in self._candidates(task, tasks):
            pairs = self._pairs(ends.min(axis=0), ends.max(axis=0))
            p = self.split.swap_p(pairs.before, pairs.after, self.split.baseline)
            swaps = pl.DataFrame({"place": pairs.places, "p": p}).filter(pl.col("p") < NO_SWAP)
            tallies.append(swaps.group_by("place", "p").len("swaps"))
            least = np.minimum(least, least_p(pairs.before, pairs.after, self.split))
        return pl.concat(tallies), least

    def _candidates(self, task: int, tasks: int) -> Iterator[Places]:
        """Batches of pairs, one to a column, among which is every pair that could swap.

        In order of their lows, a place can be above only those in a short run after it. A block of
        places is held against its run day by day, which is far quicker than picking out pairs.
        """
        low, high = self._reach
        order, days = np.argsort(low), self.split.baseline_days + self.split.current_days
        ranks = self.relations.ranks[order, :days].T.copy()
        bars = self.relations.bars[order, :days].T.copy()
        run_ends = low[order].searchsorted(high[order], "right")
        batch, held = [np.empty((2, 0), np.intp)], 0
        for first in range(task * _BLOCK_PLACES, len(order), tasks * _BLOCK_PLACES):
            block = slice(first, first + _BLOCK_PLACES)
            run = slice(first, max(first, run_ends[block].max()))
            above = np.zeros((len(order[block]), len(order[run])), np.min_scalar_type(days))
            for day in range(days):
                above += (ranks[day, block, None] >= bars[day, run]).view(np.uint8)
            found = np.array(np.nonzero(np.triu(above >= min(self.split.needed), 1)))
            batch.append(order[first + found])
            held += found.size * len(self.split.baseline)
            if held > _BATCH_WORDS:
                yield np.hstack(batch)
                batch, held = batch[:1], 0
        yield np.hstack(batch)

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
