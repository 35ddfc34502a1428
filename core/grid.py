"""Counts as a dense table of intervals by places, in which missing and zero differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from itertools import chain
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapshift.arrays import Floats, Indices, Mask, Singles
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, INSTANT, Calendar, microseconds
from tapshift.coverage import Coverage
from tapshift.errors import NotEnoughDataError
from tapshift.places import SeriesKind, place_texts


@dataclass(frozen=True)
class Grid:
    """Riders in consecutive intervals at each stop, or at places of any kind.

    `values[i, j]` belongs to row `i` of `intervals` (see `Calendar.intervals`) and to
    `stops[j]`. It is NaN where the data does not cover the interval or the count is unknown, and
    otherwise zero where the stop had no row.
    """

    intervals: pl.DataFrame
    stops: tuple[str, ...]
    values: Singles
    minutes: int
    calendar: Calendar

    @classmethod
    def from_frame(
        cls,
        counts: pl.DataFrame,
        calendar: Calendar,
        minutes: int = HOUR_MINUTES,
        start: datetime | None = None,
        end: datetime | None = None,
    ) -> Self:
        """Sum rows of `time`, `stop` and `count` into intervals over [start, end).

        The span defaults to that of the rows. Times without a zone are local.
        """
        dated = _holds_dates(counts["time"], minutes)
        time = calendar.day_starts(pl.col("time").dt.date()) if dated else _utc(counts, calendar)
        rows = counts.select(time, "stop", "count")
        if rows.is_empty() and not (start and end):
            raise NotEnoughDataError("there are no counts to analyse")
        first = start or rows.select(pl.col("time").min()).item()
        last = end or rows.select(pl.col("time").max()).item() + timedelta(seconds=1)
        rows = rows.filter(pl.col("time").is_between(_instant(first), _instant(last), "left"))
        totals = rows.group_by("time").agg(riders=pl.sum("count"))
        totals = totals.with_columns(day=calendar.service_days(pl.col("time")))
        if minutes == DAY_MINUTES and totals["day"].is_unique().all():
            totals = totals.with_columns(time=None)
        coverage = Coverage.of(totals, calendar, end if minutes == DAY_MINUTES else last)
        grid = cls.summed(rows, calendar, minutes, first, last)
        return grid.only_where(coverage.covers(grid.intervals, minutes))

    @classmethod
    def summed(
        cls, rows: pl.DataFrame, calendar: Calendar, minutes: int, start: datetime, end: datetime
    ) -> Self:
        """Plain sums of rows of `time` (UTC, within the span), `stop` and `count`."""
        intervals, rows = calendar.intervals(start, end, minutes), rows.drop_nulls("stop")
        stops = rows["stop"].cast(pl.String).unique().sort()
        row = intervals["time"].search_sorted(rows["time"], "right").to_numpy().astype(np.int64) - 1
        column = rows["stop"].cast(pl.String).cast(pl.Enum(stops)).to_physical().to_numpy()
        shape = (intervals.height, len(stops))
        sums = np.bincount(
            row * len(stops) + column, rows["count"].fill_null(0).to_numpy(), shape[0] * shape[1]
        )
        return cls(
            intervals, tuple(stops), sums.astype(np.float32).reshape(shape), minutes, calendar
        )

    @classmethod
    def joined(cls, parts: Sequence[Self], start: datetime, end: datetime) -> Self:
        """One grid over [start, end), in which a later part replaces the rows of an earlier."""
        calendar, minutes = parts[0].calendar, parts[0].minutes
        intervals = calendar.intervals(start, end, minutes)
        stops = tuple(sorted({*chain.from_iterable(part.stops for part in parts)}))
        values = np.zeros((intervals.height, len(stops)), np.float32)
        for whole in parts:
            if len((part := whole.between(intervals["time"][0], end)).values):
                top = intervals["time"].search_sorted(part.intervals["time"][:1])[0]
                values[top : top + len(part.values)] = part.at(stops)
        return cls(intervals, stops, values, minutes, calendar)

    @classmethod
    def side_by_side(cls, parts: Sequence[Self]) -> Self:
        """One grid of the same intervals, with all their places in order."""
        parts = [part for part in parts if part.stops] or parts[:1]
        stops = tuple(stop for part in parts for stop in part.stops)
        values = np.hstack([part.values for part in parts]) if parts[1:] else parts[0].values
        return replace(parts[0], stops=stops, values=values).narrowed(tuple(sorted(stops)))

    def of_kind(self, kind: SeriesKind) -> Self:
        """With the text of a `Place` for each id."""
        ids = pl.DataFrame({"id": self.stops}, {"id": pl.String})
        return replace(self, stops=tuple(ids.select(place_texts(kind, pl.col("id"))).to_series()))

    @cached_property
    def columns(self) -> dict[str, int]:
        return {stop: column for column, stop in enumerate(self.stops)}

    def at(self, stops: Sequence[str]) -> Singles:
        """The values of these stops. One that the grid lacks had no riders."""
        if stops == self.stops:
            return self.values
        columns = _columns_in(self.stops, tuple(stops))
        if (columns >= 0).all():
            return np.take(self.values, columns, axis=1)
        if not self.stops:
            return np.zeros((len(self.values), len(columns)), np.float32)
        uncovered = np.isnan(self.values[:, 0])
        uncovered[uncovered] = np.isnan(self.values[uncovered]).all(axis=1)
        values: Singles = np.take(self.values, columns, axis=1)
        values[:, columns < 0] = np.where(uncovered, np.nan, 0)[:, None]
        return values

    def narrowed(self, stops: Sequence[str]) -> Self:
        return replace(self, stops=tuple(stops), values=self.at(stops))

    def by_day(self) -> Singles:
        """The sums of each service day."""
        return np.add.reduceat(self.values, first_rows(self.intervals["day"]))

    def daily(self) -> Self:
        """By service day. A day is missing if any of its intervals is, or lies outside the grid."""
        calendar, days, edges = self.calendar, self.intervals["day"], self.edges()
        start, end = calendar.start_of(days[0]), calendar.end_of(days[-1])
        values = self.by_day()
        values[0] += 0 if edges[0] == start.timestamp() else np.nan
        values[-1] += 0 if edges[-1] == end.timestamp() else np.nan
        intervals = calendar.intervals(start, end, DAY_MINUTES)
        return replace(self, intervals=intervals, values=values, minutes=DAY_MINUTES)

    def days_with_data(self) -> int:
        known = np.flatnonzero(np.isfinite(self.values).any(axis=1))
        return self.intervals["day"].gather(known).n_unique()

    def edges(self) -> Floats:
        """When each interval starts and when the last ends, in seconds since the epoch."""
        starts = self.intervals["time"].dt.epoch("s").to_numpy().astype(np.float64)
        if self.minutes == DAY_MINUTES:
            return np.append(starts, self.calendar.end_of(self.intervals["day"][-1]).timestamp())
        return np.append(starts, starts[-1] + self.minutes * 60)

    def only_where(self, known: Mask) -> Self:
        """With the other intervals missing."""
        if known.all():
            return self
        return replace(self, values=np.where(known[:, None], self.values, np.float32("nan")))

    def between(self, start: datetime | None, end: datetime | None) -> Self:
        """The intervals that start in [start, end), sharing this grid's values."""
        times = self.intervals["time"].cast(pl.Int64).to_numpy()
        first = 0 if start is None else int(times.searchsorted(microseconds(start)))
        last = len(times) if end is None else int(times.searchsorted(microseconds(end)))
        if last - first == len(times):
            return self
        return replace(self, intervals=self.intervals[first:last], values=self.values[first:last])


@lru_cache(maxsize=32)  # Each of many days' grids is asked for the same places.
def _columns_in(stops: tuple[str, ...], wanted: tuple[str, ...]) -> NDArray[np.intp]:
    column_of = {stop: column for column, stop in enumerate(stops)}
    return np.array([column_of.get(stop, -1) for stop in wanted], np.intp)


def first_rows(keys: pl.Series) -> Indices:
    """Where each key first stands, as `reduceat` takes the starts of sorted groups."""
    return keys.is_first_distinct().arg_true().to_numpy().astype(np.intp)


def _instant(moment: datetime) -> pl.Expr:
    return pl.lit(moment).cast(INSTANT)


def _is_zoned(times: pl.Series) -> bool:
    return isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone is not None


def _holds_dates(times: pl.Series, minutes: int) -> bool:
    """A bare date names a service day."""
    return minutes == DAY_MINUTES and not _is_zoned(times) and (times.dt.date() == times).all()


def _utc(counts: pl.DataFrame, calendar: Calendar) -> pl.Expr:
    column = pl.col("time")
    if not _is_zoned(counts["time"]):
        return calendar.instants(column.cast(pl.Datetime("us")))
    return column.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
