"""Which days have data, and which of them are whole. Every analysis goes by this one rule.

A day is partial if the network is silent in hours that carry riders on the median day of its
weekday: an export was cut, a feed failed, or the data begins or ends there.
"""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Indices, Mask, column_medians
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar

SILENT_SHARE = 0.02  # Of the usual riders. Higher would take a lockdown for a dead feed.

# A few taps from a validator with a wrong clock do not make a day of data. Days are held against
# the median of the busiest, which neither one wild count nor many stray days can move.
_STRAY_SHARE, _BUSIEST_DAYS = 0.002, 7
_FEW_RIDERS = 20  # Fewer may be chance, present or absent.
_LACKING_SHARE = 0.02  # Of a usual day. Lower would make a partial day of one missed night bus.
_WEEKS_AROUND = 4  # More would be slow to follow a new timetable.
_HOURS = DAY_MINUTES // HOUR_MINUTES


def days_with_data(totals: pl.DataFrame) -> list[date]:
    """The days on which the feed was alive, from rows of `day` and `riders`."""
    riders = pl.col("riders")
    busy = riders.top_k(_BUSIEST_DAYS).quantile(0.5, "lower")
    stray = riders <= _STRAY_SHARE * pl.when(riders < _FEW_RIDERS).then(riders.max()).otherwise(
        busy
    )
    return totals.group_by("day").agg(riders.sum()).filter(~stray)["day"].sort().to_list()


@dataclass(frozen=True)
class Coverage:
    calendar: Calendar
    days: list[date]  # Those with data, oldest first.
    whole: list[date]  # Those of them that are over, and covered from end to end.
    gaps: Indices  # The hours that are not covered on the others, as `_hour_numbers` gives them.

    @classmethod
    def of(cls, totals: pl.DataFrame, calendar: Calendar, until: datetime | None = None) -> Self:
        """From the network's `riders` by `day` and `time`, which is null in daily counts.

        With `until`, the counts are those from before that time.
        """
        days = days_with_data(totals)
        hourly = totals.drop_nulls("time").filter(pl.col("day").is_in(days))
        daily = totals.filter(pl.col("time").is_null())["day"]
        hourly = hourly.filter(~pl.col("day").is_in(daily.implode()))
        gaps = _gaps(hourly, calendar, until) if hourly.height else np.empty(0, np.intp)
        partial = set(pl.Series(np.unique(gaps // _HOURS), dtype=pl.Int32).cast(pl.Date))
        today = calendar.day_of(until) if until else date.max
        return cls(
            calendar, days, [day for day in days if day < today and day not in partial], gaps
        )

    def covers(self, intervals: pl.DataFrame, minutes: int) -> Mask:
        """For each row of `Calendar.intervals`, whether its riders are known."""
        if minutes == DAY_MINUTES:
            return intervals["day"].is_in(self.whole).to_numpy()
        in_gap = np.isin(_hour_numbers(intervals, self.calendar), self.gaps)
        return np.asarray(intervals["day"].is_in(self.days).to_numpy() & ~in_gap)


def _hour_numbers(rows: pl.DataFrame, calendar: Calendar) -> Indices:
    """Hours since the epoch on the local clock, counted from the start of the service day."""
    hour = calendar.wall_time(pl.col("time")).dt.hour().cast(pl.Int64) - calendar.day_starts_at
    numbers = rows.select(pl.col("day").cast(pl.Int64) * _HOURS + hour % _HOURS)
    return numbers.to_series().to_numpy()


def _gaps(hourly: pl.DataFrame, calendar: Calendar, until: datetime | None) -> Indices:
    numbers, margin = _hour_numbers(hourly, calendar), 7 * _WEEKS_AROUND
    first = numbers.min() // _HOURS - margin
    rows = np.unique(numbers // _HOURS) - first
    size = (rows[-1] + margin + 1) * _HOURS
    table = np.full(size, np.nan).reshape(-1, _HOURS)
    sums = np.bincount(numbers - first * _HOURS, hourly["riders"].to_numpy(), size)
    table[rows] = sums.reshape(table.shape)[rows]
    if until:
        now = pl.DataFrame({"time": [until], "day": [calendar.day_of(until)]})
        table.ravel()[_hour_numbers(now, calendar)[0] - first * _HOURS :] = np.nan

    holidays = np.array([bool(calendar.holiday(day)) for day in hourly["day"].unique().sort()])
    usual = _usual_hours(table, rows, holidays)
    on = {step: table[rows + step] <= SILENT_SHARE * usual for step in (-7, -2, -1, 0, 1, 2, 7)}
    # An hour that is silent two days running is a change of timetable, or a curfew, unless its
    # riders were there on both sides and in the weeks beside.
    silent, ahead = on[0], rows[:, None] >= rows[-1] - np.arange(2)
    before, after = on[-1] & (on[-2] | on[1] | ahead[:, :1]), on[1] & (on[2] | ahead[:, 1:])
    timetable = before | after | ((on[-1] | on[1]) & (on[-7] | on[7]))
    lacking = usual.sum(axis=1, where=silent & ~timetable)
    partial = lacking > np.maximum(_LACKING_SHARE * usual.sum(axis=1), _FEW_RIDERS)
    gap = np.pad(silent & partial[:, None], ((0, 0), (1, 1)))
    row, hour = np.nonzero(gap[:, 1:-1] | gap[:, :-2] | gap[:, 2:])  # A gap may begin in mid-hour.
    return np.asarray((rows[row] + first) * _HOURS + hour)


def _usual_hours(table: Floats, rows: Indices, holidays: Mask) -> Floats:
    """Riders by hour on the weekday of each row. A holiday, or a first or last day that has no
    like, is only owed what every day around it has. Any other day may simply be short."""
    weeks = [week for week in range(-_WEEKS_AROUND, _WEEKS_AROUND + 1) if week]
    like = column_medians(np.array([table[rows + 7 * week].ravel() for week in weeks]))
    like = np.where(holidays[:, None], np.nan, like.reshape(len(rows), _HOURS))
    least = np.fmin.reduce([table[rows + step] for step in range(-6, 7) if step])
    owed = holidays[:, None] | np.isnan(table[rows - 1] + table[rows + 1])
    usual: Floats = np.nan_to_num(np.where(np.isnan(like) & owed, least, like))
    return usual
