"""Counts as a dense table of intervals by stops, in which missing and zero differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, INSTANT, Calendar
from tapshift.errors import NotEnoughDataError

# A few taps from a validator with a wrong clock do not make a day of data.
_STRAY_SHARE_OF_BUSIEST_DAY = 0.002


def days_with_data(counts: pl.DataFrame) -> list[date]:
    """The days on which the feed was alive, from rows of `day` and `count`."""
    totals = counts.group_by("day").agg(pl.col("count").sum())
    alive = pl.col("count") > pl.col("count").max() * _STRAY_SHARE_OF_BUSIEST_DAY
    return totals.filter(alive)["day"].sort().to_list()


@dataclass(frozen=True)
class Grid:
    """Riders in consecutive intervals at each stop.

    `values[i, j]` belongs to row `i` of `intervals` (see `Calendar.intervals`) and to
    `stops[j]`. It is NaN on a day without data, and zero where the feed was alive and the
    stop had no row.
    """

    intervals: pl.DataFrame
    stops: tuple[str, ...]
    values: NDArray[np.float32]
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
        rows = counts.select(_instants(counts["time"], calendar, minutes), "stop", "count")
        if rows.is_empty() and not (start and end):
            raise NotEnoughDataError("there are no counts to analyse")
        start = start or rows.select(pl.col("time").min()).item()
        end = end or rows.select(pl.col("time").max()).item() + timedelta(seconds=1)
        intervals = calendar.intervals(start, end, minutes)
        rows = rows.filter(
            pl.col("time").is_between(
                pl.lit(start).cast(INSTANT), pl.lit(end).cast(INSTANT), "left"
            ),
            pl.col("stop").is_not_null(),
        )
        stops = rows["stop"].cast(pl.String).unique().sort()
        row = intervals["time"].search_sorted(rows["time"], "right").to_numpy().astype(np.int64) - 1
        column = rows["stop"].cast(pl.String).cast(pl.Enum(stops)).to_physical().to_numpy()
        shape = (intervals.height, len(stops))
        sums = np.bincount(
            row * len(stops) + column, rows["count"].fill_null(0).to_numpy(), shape[0] * shape[1]
        )
        values = sums.astype(np.float32).reshape(shape)
        alive = days_with_data(intervals.with_columns(count=values.sum(axis=1)))
        values[~intervals["day"].is_in(alive).to_numpy()] = np.nan
        return cls(intervals, tuple(stops), values, minutes, calendar)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """One grid from some that share no day, oldest first. Rows take far more memory than a
        grid does, so a long history is read a part at a time."""
        first, last = parts[0], parts[-1]
        end = last.intervals["time"][-1] + timedelta(seconds=1)
        intervals = first.calendar.intervals(first.intervals["time"][0], end, first.minutes)
        stops = pl.Series(sorted({stop for part in parts for stop in part.stops}), dtype=pl.String)
        values = np.zeros((intervals.height, len(stops)), np.float32)
        alive: list[date] = []
        for part in parts:
            top = intervals["time"].search_sorted(part.intervals["time"][:1])[0]
            columns = stops.search_sorted(pl.Series(part.stops, dtype=pl.String)).to_numpy()
            values[top : top + len(part.values), columns] = part.values
            known = np.asarray(np.isfinite(part.values).any(axis=1))
            alive.extend(part.intervals["day"].filter(known).unique())
        values[~intervals["day"].is_in(alive).to_numpy()] = np.nan
        return cls(intervals, tuple(stops), values, first.minutes, first.calendar)

    def between(self, start: datetime | None, end: datetime | None) -> Self:
        """The intervals that start in [start, end), sharing this grid's values."""
        times = self.intervals["time"]
        first = 0 if start is None else times.search_sorted(pl.Series([start]).cast(INSTANT))[0]
        last = len(times) if end is None else times.search_sorted(pl.Series([end]).cast(INSTANT))[0]
        return replace(self, intervals=self.intervals[first:last], values=self.values[first:last])


def _instants(times: pl.Series, calendar: Calendar, minutes: int) -> pl.Expr:
    column = pl.col(times.name)
    zoned = isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone is not None
    if minutes == DAY_MINUTES and not zoned and (times.dt.date() == times).all():
        return calendar.day_starts(column.dt.date())  # A bare date names a service day.
    if not zoned:
        column = column.cast(pl.Datetime("us")).dt.replace_time_zone(
            calendar.timezone, ambiguous="earliest", non_existent="null"
        )
    return column.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
