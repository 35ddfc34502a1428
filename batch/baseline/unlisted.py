"""Places with two kinds of day: those whose crowds come and go, on no list.

The crowds are taken out of the counts, so that the profile learns the quiet days. Each day to come
then gets the crowds of earlier days like it, most of which had none.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Mask, Singles
from tapshift.batch.baseline.crowds import DRAWS, Crowds, draw
from tapshift.batch.baseline.events import Listed
from tapshift.batch.baseline.kinds import kinds_of
from tapshift.batch.baseline.table import Cells, spike_limits, weekdays_of
from tapshift.batch.baseline.uneventful import Cube
from tapshift.grid import Grid

# An hour over the first multiple of a quiet day's is a crowd, and a day with none over the second
# is quiet. The gap keeps a rush hour that hovers about one threshold from coming and going.
_CROWDED, _QUIET = 2.0, 1.4
_LEAST_RIDERS = 100  # Fewer are a school party, which no interval needs to allow for.
_COMINGS_AND_GOINGS = 5  # A term's start and end make two, and three crowds make five or six.
# Of like days, and of one weekday. Higher would be a game night in a busy month.
_QUIET_DAY, _QUIET_WEEKDAY = 0.3, 0.15
_HALF_LIFE = 45.0  # In days. Shorter follows a season's end sooner, on fewer examples.
_OTHER_WEEKDAY, _OTHER_KIND = 0.3, 0.1  # What such a day says about the one to come.
_OTHER_EVE = 0.4  # Games come in runs, so a day after a crowd is most like others that were.


@dataclass(frozen=True)
class Unlisted:
    """The `excess` by day, slot and venue. It is NaN where the counts say nothing."""

    venues: tuple[str, ...]
    cube: Cube
    excess: Singles

    @classmethod
    def find(cls, history: Grid, untypical: Mask) -> Self | None:
        """In hourly counts."""
        cube = Cube.of(replace(history, values=np.where(untypical, np.nan, history.values)))
        columns = np.flatnonzero(_has_peaks(cube))
        if not len(columns):
            return None
        riders = cube.riders[..., columns]
        believed = riders <= spike_limits(np.nan_to_num(riders))
        cube = replace(cube, riders=np.where(believed, riders, np.nan))
        crowded, quiet_day = _crowded(cube)
        kept = _changes(np.asarray(crowded.any(axis=1)), quiet_day, cube) >= _COMINGS_AND_GOINGS
        if not kept.any():
            return None
        crowded, cube = crowded[..., kept], replace(cube, riders=cube.riders[..., kept])
        crowded |= np.roll(crowded, 1, axis=1) | np.roll(crowded, -1, axis=1)  # Its first and last.
        venues = tuple(history.stops[column] for column in columns[kept])
        return cls(venues, cube, cube.excess(crowded).clip(0))

    def past(self, history: Grid) -> Grid:
        """The crowds in the history that they were found in."""
        cells = self.cube.cells
        return replace(history, stops=self.venues, values=self.excess[cells.day, cells.slot])

    def ahead(self, intervals: pl.DataFrame, history: Grid, listed: Listed) -> Crowds:
        """A venue holds one event at a time, so a day with a listed one gets no other."""
        cells = Cells.of(intervals, history.minutes, history.calendar)
        draws = np.zeros((DRAWS, len(cells.days), *self.excess.shape[1:]), np.float32)
        for row, day in enumerate(cells.days.tolist()):
            for column, venue in enumerate(self.venues):
                if not listed.during(venue)[cells.day == row].any():
                    draws[:, row, :, column] = self._on(day, column)
        return Crowds(self.venues, draws[:, cells.day, cells.slot])

    def _on(self, day: int, venue: int) -> Floats:
        days, excess = self.cube.cells.days, self.excess[..., venue].astype(np.float64)
        weekday = weekdays_of(np.array(day))
        alike = np.where(self.cube.kinds == kinds_of(weekday), _OTHER_WEEKDAY, _OTHER_KIND)
        weights = np.where(self.cube.weekdays == weekday, 1, alike)
        weights = weights * 0.5 ** ((days[-1] - days) / _HALF_LIFE)
        had_crowd = np.nansum(excess, axis=1) > 0
        mostly_known = np.isfinite(excess).mean(axis=1) > 0.8
        if (eve := (days == day - 1) & mostly_known).any():
            weights *= np.where(np.roll(had_crowd, 1) == had_crowd[eve], 1, _OTHER_EVE)
        weights = weights * (mostly_known & (days < day)) + 1e-12
        so_far = excess[days == day].ravel()
        return draw(np.nan_to_num(excess), weights, so_far, seed=day * len(self.venues) + venue)


def _has_peaks(cube: Cube) -> Mask:
    """A quick test that spares most places the sorting: some hour far above its mean."""
    peaks = np.zeros(cube.riders.shape[2], np.bool_)
    for kind in np.unique(cube.kinds):
        riders = cube.riders[cube.kinds == kind]
        mean = np.nansum(riders, axis=0) / np.isfinite(riders).sum(axis=0).clip(1)
        peaks |= (np.fmax.reduce(riders) > _QUIET * mean + _LEAST_RIDERS).any(axis=0)
    return peaks


def _crowded(cube: Cube) -> tuple[Mask, Mask]:
    """The cells with a crowd, and by day and place those that were plainly quiet."""
    low = np.fmax(cube.usual(cube.kinds, _QUIET_DAY), cube.usual(cube.weekdays, _QUIET_WEEKDAY))
    known = np.isfinite(cube.riders)
    usual = np.maximum(cube.levelled(low, known), low)  # A recovery is no crowd.
    crowded, raised = (cube.riders > times * usual + _LEAST_RIDERS for times in (_CROWDED, _QUIET))
    return crowded, np.asarray(~raised.any(axis=1) & known.any(axis=1))


def _changes(crowded: Mask, quiet: Mask, cube: Cube) -> Singles:
    """How often each place went from one kind of day to the other. Weekends are counted apart, or
    every Monday in term would be a change."""
    changes = np.zeros(crowded.shape[1], np.float32)
    for kind in np.unique(cube.kinds):
        state = (crowded.astype(np.int8) - quiet)[cube.kinds == kind]
        last = np.maximum.accumulate(np.arange(len(state))[:, None] * (state != 0), axis=0)
        state = np.take_along_axis(state, last, axis=0)
        changes += (state[1:] * state[:-1] < 0).sum(axis=0)
    return changes
