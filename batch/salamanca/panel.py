"""Counts as whole service days by hours of service by stops."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Indices, Singles, column_medians
from tapshift.batch.baseline.table import spike_limits
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.errors import InputError, NotEnoughDataError
from tapshift.grid import Grid

WEEK_DAYS = 7
DAY_HOURS = 24
# An hour is one of service if the network carries this share of its busiest hour's riders.
_SERVICE_SHARE_OF_PEAK = 0.05


@dataclass(frozen=True)
class Spans:
    """Lengths in days. Daily counts need more days to show as many seasons."""

    history: int  # All that is ever read.
    window: int  # What clusters and maps are made from.
    fewest_to_cluster: int
    fewest_to_train: int
    season: int  # The shortest cycle in the data.
    scored: int  # The rolling windows of a first fit.


HOURLY = Spans(history=56, window=28, fewest_to_cluster=2, fewest_to_train=3, season=1, scored=7)
DAILY = Spans(
    history=280, window=182, fewest_to_cluster=21, fewest_to_train=21, season=7, scored=28
)


def spans_for(minutes: int) -> Spans:
    if minutes not in (HOUR_MINUTES, DAY_MINUTES):
        raise InputError(f"clusters need hourly or daily counts, not {minutes}-minute ones")
    return DAILY if minutes == DAY_MINUTES else HOURLY


@dataclass(frozen=True)
class Panel:
    """`values[d, h, s]` is the riders of `days[d]`, in clock hour `hours[h]`, at `stops[s]`.

    A day without data is left out. Daily counts have one hour, the one that their day starts at.
    """

    days: tuple[date, ...]
    hours: tuple[int, ...]
    stops: tuple[str, ...]
    values: Singles
    minutes: int
    calendar: Calendar

    @classmethod
    def of(cls, history: Grid) -> Self:
        """Every hour of the latest days. Hours that the grid does not cover are NaN.

        When clocks change, a repeated hour keeps its first count and a skipped hour takes the
        count of the next, so that all days have one length.
        """
        covered = pl.lit(pl.Series(np.asarray(~np.isnan(history.values).all(axis=1))))
        known = history.intervals.with_row_index("row").filter(covered.any().over("day"))
        if known.is_empty():
            raise NotEnoughDataError("there are no counts at stops to analyse")
        oldest = known["day"][-1] - timedelta(days=spans_for(history.minutes).history)
        known = known.filter(pl.col("day") > oldest)
        days, first_hour = known["day"].unique().sort(), history.calendar.day_starts_at
        width = 1 if history.minutes == DAY_MINUTES else DAY_HOURS
        hours = tuple((first_hour + offset) % DAY_HOURS for offset in range(width))
        day, hour = cells_of(known, tuple(days), hours)
        wanted, cells = np.arange(len(days) * width), day * width + hour
        nearest = np.minimum(np.searchsorted(cells, wanted), len(cells) - 1)
        values = history.values[known["row"].to_numpy()[nearest]]
        values[(wanted < cells[0]) | (wanted > cells[-1])] = np.nan
        shaped = values.reshape(len(days), width, -1)
        _fill_unknown(shaped, days.dt.weekday().to_numpy())
        np.minimum(shaped, spike_limits(np.nan_to_num(shaped)), out=shaped)
        return cls(tuple(days), hours, history.stops, shaped, history.minutes, history.calendar)

    @property
    def spans(self) -> Spans:
        return spans_for(self.minutes)

    @cached_property
    def columns(self) -> dict[str, int]:
        return {stop: column for column, stop in enumerate(self.stops)}

    @property
    def steps(self) -> Singles:
        """The days end to end: a row for each hour of service, a column for each stop."""
        return self.values.reshape(-1, len(self.stops))

    def during(self, hours: Sequence[int]) -> Self:
        """Only these hours, on the days that have them all."""
        values = self.values[:, [self.hours.index(hour) for hour in hours]]
        whole = ~np.isnan(values[:, :, 0]).any(axis=1)
        days = tuple(self.days[day] for day in np.flatnonzero(whole))
        return replace(self, days=days, hours=tuple(hours), values=values[whole])

    def between(self, first: date, last: date) -> Self:
        """The days from `first` to `last`, both included."""
        kept = slice(sum(day < first for day in self.days), sum(day <= last for day in self.days))
        return replace(self, days=self.days[kept], values=self.values[kept])

    def window(self) -> Self:
        """The latest days, which clusters and maps are made from."""
        if not self.days:
            return self
        return self.between(self.days[-1] - timedelta(days=self.spans.window - 1), self.days[-1])

    def counts_at(self, stop: str) -> Floats:
        """One stop's riders, by day and hour."""
        return self.values[:, :, self.columns[stop]].astype(np.float64)

    def hours_of_service(self, columns: Indices) -> tuple[int, ...]:
        """The hours in which these stops, together, carry more than a trickle."""
        riders = np.ma.masked_invalid(self.values[:, :, columns].sum(axis=2)).mean(axis=0).filled(0)
        in_service = riders >= _SERVICE_SHARE_OF_PEAK * riders.max()
        return tuple(hour for hour, kept in zip(self.hours, in_service, strict=True) if kept)

    def fingerprints(self) -> dict[date, int]:
        """A number for each day that changes when its counts do, whatever other stops exist."""
        keys = np.array([zlib.crc32(stop.encode()) for stop in self.stops], dtype=np.uint64)
        return {
            day: zlib.crc32((counts.view(np.uint32) * keys).sum(axis=1).tobytes())
            for day, counts in zip(self.days, self.values, strict=True)
        }


def _fill_unknown(values: Singles, weekdays: Indices) -> None:
    """The models take no gaps, so one stop's unknown count becomes its usual one for that hour."""
    gaps = np.isnan(values)
    gaps &= ~gaps.all(axis=2, keepdims=True)
    for stop in np.flatnonzero(gaps.any(axis=(0, 1))):
        own = values[:, :, stop].astype(np.float64)
        any_day = np.nan_to_num(column_medians(own))
        for day in np.flatnonzero(gaps[:, :, stop].any(axis=1)):
            alike = column_medians(own[weekdays == weekdays[day]])
            usual = np.where(np.isnan(alike), any_day, alike)
            np.copyto(values[day, :, stop], usual, where=gaps[day, :, stop])


def cells_of(
    intervals: pl.DataFrame, days: Sequence[date], hours: Sequence[int]
) -> tuple[Indices, Indices]:
    """Each interval's position among `days` and among `hours`, or -1 where it has none."""

    def positions(values: pl.Series, among: Sequence[object]) -> Indices:
        index = {value: position for position, value in enumerate(among)}
        return np.array([index.get(value, -1) for value in values], dtype=np.intp)

    return positions(intervals["day"], days), positions(intervals["minute"] // HOUR_MINUTES, hours)
