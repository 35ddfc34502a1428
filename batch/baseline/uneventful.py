"""What a place would have carried in each interval of its past, had there been no crowd."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tapshift.arrays import Indices, Mask, Singles, column_quantiles
from tapshift.batch.baseline.kinds import kinds_of, run_as
from tapshift.batch.baseline.table import Cells
from tapshift.calendar import DAY_MINUTES
from tapshift.grid import Grid

_FEWEST_DAYS = 2  # With one, a single odd day would be the yardstick.
_STEADYING_RIDERS = 5
_DAYS_AROUND = 10  # For a day without a level of its own. Fewer would not outlast a run of games.


@dataclass(frozen=True)
class Cube:
    """A grid's `riders` by day, slot and place, with NaN for unknown."""

    cells: Cells
    riders: Singles
    weekdays: Indices  # A holiday is a Sunday.

    @classmethod
    def of(cls, grid: Grid) -> Self:
        cells = Cells.of(grid.intervals, grid.minutes, grid.calendar)
        shape = len(cells.days), DAY_MINUTES // grid.minutes, len(grid.stops)
        riders = np.full(shape, np.nan, np.float32)
        riders[cells.day, cells.slot] = grid.values
        return cls(cells, riders, run_as(cells.days, grid.calendar))

    @property
    def kinds(self) -> Indices:
        return kinds_of(self.weekdays)

    def usual(self, groups: Indices, quantile: float, known: Mask | None = None) -> Singles:
        """For each day, that quantile of the `known` counts on the days of its group."""
        riders = self.riders if known is None else np.where(known, self.riders, np.nan)
        usual = np.empty_like(self.riders)
        for group in np.unique(groups):
            own = riders[groups == group]
            enough = np.isfinite(own).sum(axis=0) >= _FEWEST_DAYS
            usual[groups == group] = np.where(enough, column_quantiles(own, quantile), np.nan)
        return usual

    def levelled(self, usual: Singles, known: Mask) -> Singles:
        """`usual`, scaled to each day's level in its `known` slots, or else to its neighbours'."""
        telling = known & (usual >= np.nan_to_num(usual).mean(axis=1, keepdims=True) / 2)
        ratios = (self.riders + _STEADYING_RIDERS) / (usual + _STEADYING_RIDERS)
        own = column_quantiles(np.where(telling, ratios, np.nan).swapaxes(0, 1), 0.5)
        padded = np.pad(own, ((_DAYS_AROUND,) * 2, (0, 0)), constant_values=np.nan)
        nearby = sliding_window_view(padded, len(own), axis=0).swapaxes(1, 2)
        level = np.where(np.isnan(own), column_quantiles(nearby, 0.5), own)
        scaled: Singles = usual * np.nan_to_num(level, nan=1)[:, None]
        return scaled

    def excess(self, crowded: Mask) -> Singles:
        """The riders in the `crowded` cells beyond those of like days without a crowd. It is NaN
        where the count is unknown, and nothing where crowds come so often that they are usual."""
        free = ~crowded & np.isfinite(self.riders)
        excess = self.riders - self.levelled(self.usual(self.kinds, 0.5, free), free)
        return np.where(np.isnan(self.riders), np.nan, np.nan_to_num(excess) * crowded)
