"""Riders held against a reference, on the days for which both are known."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Mask
from tapshift.grid import Grid

# In the reference, and as a share of the riders now. A change from fewer is no figure to print.
_LEAST_RIDERS, _LEAST_SHARE = 10, 0.01
_LEAST_KNOWN = 0.5  # Of an earlier period's days. Fewer would not stand for it.
_LEAST_CHANGE = 0.02  # Less would name busy places for their size alone.
_LEAST_ERRORS = 3  # Of a count. Fewer would name quiet stops that moved by chance.


@dataclass(frozen=True)
class Comparison:
    """For each place: its `riders` and its `reference`, both summed over so many `days`."""

    riders: Floats
    reference: Floats
    days: Floats

    @classmethod
    def of(cls, riders: Grid, reference: Floats) -> Self:
        both = np.isfinite(riders.values + reference)
        counted = riders.values.sum(axis=0, where=both, dtype=np.float64)
        return cls(counted, reference.sum(axis=0, where=both), both.sum(axis=0, dtype=np.float64))

    @classmethod
    def like_for_like(cls, riders: Grid, earlier: Grid) -> Self:
        """Each day against the mean of its weekday in an earlier period, without holidays. So
        neither a fifth Sunday nor a day without data passes for a change in demand."""
        reference, values = np.full(riders.values.shape, np.nan), earlier.at(riders.stops)
        if np.isfinite(values).any(axis=1).mean() >= _LEAST_KNOWN:
            now, then = _weekdays(riders), _weekdays(earlier)
            for weekday in range(7):
                reference[now == weekday] = known_means(values[then == weekday].astype(np.float64))
        return cls.of(riders, reference)

    @property
    def change(self) -> Floats:
        """As a share of the reference, or NaN."""
        enough = self.reference >= np.maximum(_LEAST_RIDERS, _LEAST_SHARE * self.riders)
        return self.riders / np.where(enough, self.reference, np.nan) - 1

    def movers(self, among: Mask, network_change: float) -> pl.DataFrame:
        """Rows of `column`, `a_day`, `reference_a_day` and `change`, for the places that moved
        further than the network did, in the order of the riders that this came to."""
        own = self.riders - self.reference
        beyond = own - network_change * self.reference
        size = np.minimum(abs(own), abs(beyond))
        clear = size > _LEAST_ERRORS * np.sqrt(self.riders + self.reference + _LEAST_RIDERS)
        clear &= size > _LEAST_CHANGE * self.reference
        columns = np.flatnonzero(among & (own * beyond > 0) & clear)
        columns = columns[np.argsort(-size[columns], kind="stable")]
        return pl.DataFrame(
            {
                "column": columns,
                "a_day": self.riders[columns] / self.days[columns],
                "reference_a_day": self.reference[columns] / self.days[columns],
                "change": self.change[columns],
            },
            nan_to_null=True,
        )


def known_means(values: Floats) -> Floats:
    """Of each column, or NaN where nothing is known."""
    known = np.isfinite(values).sum(axis=0)
    means: Floats = np.nansum(values, axis=0) / np.where(known, known, np.nan)
    return means


def _weekdays(daily: Grid) -> Floats:
    holiday = daily.calendar.holiday
    return np.array([np.nan if holiday(day) else day.weekday() for day in daily.intervals["day"]])
