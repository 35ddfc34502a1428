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
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar, day_numbers

SILENT_SHARE = 0.02  # Of the usual riders. Higher would take a lockdown for a dead feed.

# A few taps from a validator with a wrong clock do not make a day of data. Days are held against
# the median of the busiest, which neither one wild count nor many stray days can move.
_STRAY_SHARE, _BUSIEST_DAYS = 0.002, 7
_FEW_RIDERS = 20  # Fewer may be chance, present or absent.
_LACKING_SHARE = 0.02  # Of a usual day. Lower would make a partial day of one missed night bus.
_WEEKS_AROUND = 4  # More would be slow to follow a new timetable.
_EPOCH = date(1970, 1, 1)
_HOURS = DAY_MINUTES // HOUR_MINUTES


def days_with_data(totals: pl.DataFrame) -> list[date]:
    """The days on which the feed was alive, from rows of `day` and `riders`."""
    return _dates(_alive(totals))


@dataclass(frozen=True)
class Coverage:
    """Days are as `day_numbers` gives them."""

    calendar: Calendar
    days: Indices  # Those with data, oldest first.
    whole: Indices  # Those of them that are over, and covered from end to end.
    gaps: Indices  # The hours that are not covered on the others, as `_hour_numbers` gives them.

    @classmethod
    def of(cls, totals: pl.DataFrame, calendar: Calendar, until: datetime | None = None) -> Self:
        """From the network's `riders` by `day` and `time`, which is null in daily counts.

        With `until`, the counts are those from before that time.
        """
        days, numbers = _alive(totals), day_numbers(totals)
        by_hour = np.setdiff1d(days, numbers[totals["time"].is_null().to_numpy()])
        gaps = np.empty(0, np.intp)
        if len(by_hour):
            gaps = _gaps(totals.filter(np.isin(numbers, by_hour)), calendar, until)
        today = ((calendar.day_of(until) if until else date.max) - _EPOCH).days
        return cls(calendar, days, days[(days < today) & ~np.isin(days, gaps // _HOURS)], gaps)

    def covers(self, intervals: pl.DataFrame, minutes: int) -> Mask:
        """For each row of `Calendar.intervals`, whether its riders are known."""
        known = np.isin(day_numbers(intervals), self.whole if minutes == DAY_MINUTES else self.days)
        if minutes < DAY_MINUTES and len(self.gaps):
            known &= ~np.isin(_hour_numbers(intervals, self.calendar), self.gaps)
        return known


def _alive(totals: pl.DataFrame) -> Indices:
    days, of_row = np.unique(day_numbers(totals), return_inverse=True)
    if not len(days):
        return days
    riders = np.bincount(of_row, totals["riders"].fill_null(0).to_numpy())
    busiest = np.sort(riders)[-_BUSIEST_DAYS:]
    busy = np.where(riders < _FEW_RIDERS, busiest[-1], busiest[(len(busiest) - 1) // 2])
    alive: Indices = days[riders > _STRAY_SHARE * busy]
    return alive


def _dates(numbers: Indices) -> list[date]:
    dates: list[date] = numbers.astype("datetime64[D]").tolist()
    return dates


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

    holidays = np.array([bool(calendar.holiday(day)) for day in _dates(rows + first)])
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
