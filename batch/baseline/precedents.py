"""How low and how high a place has been known to go, so that only what is beyond that is news.

A stadium's station has game nights and quiet ones, and their mean describes neither. A campus
empties every year in the same week. The expectation stays the mean; these only widen what is usual.
"""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np

from tapshift.arrays import Mask, Values, column_medians
from tapshift.calendar import Calendar
from tapshift.grid import Grid

YEAR_BACK = timedelta(weeks=62)  # Holds a late Easter, and the weeks that led up to it.

_QUIET_QUANTILE = 0.25  # Higher would be a game night in a busy month; lower, one odd day.
# Days nearer the mean than these are one kind of day, which the spread describes well enough.
_QUIET_BELOW, _CROWD_ABOVE = 0.7, 1.6
_FEWEST_DAYS = 3  # With fewer, any one low day would be the floor.
_DAYS_WITHOUT_QUIET = 10  # Of one kind. Fewer would not outlast a run of home games.
_CROWDS_FOR_A_HABIT = 3  # With two, a pair of odd days would hide the next real surge.
_HOURS_AROUND = 2  # Events end at different times.
_WEEKS_BEFORE = 4  # A year's move is measured against so many of its own weekdays.
# Last year's closure says nothing of this year, and no season may excuse one.
_WAS_CLOSED, _LEAST_FORETOLD = 0.1, 0.2
_PRIOR_RIDERS = 20  # A quiet place's ratios are mostly chance.


def quiet_riders(hourly: Values, is_venue: Mask) -> Values:
    """A quiet day's, from riders by [day, hour, place] with NaN for unknown. NaN if too few are.

    One quiet Saturday in four shows how a venue is without its crowd. Elsewhere it is one odd day.
    """
    known = np.isfinite(hourly).sum(axis=0, keepdims=True)
    ordered = np.concatenate([np.sort(hourly, axis=0), np.full(known.shape, np.nan, hourly.dtype)])
    rank = (known - 1) * _QUIET_QUANTILE
    rank = np.where(known >= _FEWEST_DAYS, np.where(is_venue, rank, np.ceil(rank)), len(hourly))
    quiet: Values = np.take_along_axis(ordered, rank.astype(np.intp), axis=0)[0]
    return quiet + 0.7 * np.sqrt(quiet) + 0.5  # What chance alone takes off that quantile.


def quiet_lately(hourly: Values, is_venue: Mask) -> Values:
    """The same for the day to come. A place that has long had no quiet day has changed for good."""
    least = np.fmin.reduce(hourly[-_DAYS_WITHOUT_QUIET:], axis=0, initial=np.nan)
    quiet: Values = np.maximum(quiet_riders(hourly, is_venue), np.nan_to_num(least))
    return quiet


def quiet_share(quiet: Values, mean: Values) -> Values:
    """The part of the mean that comes even on a quiet day, where days are of two kinds."""
    return np.where(quiet < _QUIET_BELOW * mean, quiet / np.maximum(mean, 1), 1).astype(mean.dtype)


def crowds(hourly: Values, mean: Values) -> Values:
    """By [hour, place]: the riders beyond the mean that it often has, at about that hour."""
    crowded = hourly - 3 * np.sqrt(hourly) > _CROWD_ABOVE * mean
    often = np.flatnonzero(crowded.any(axis=1).sum(axis=0) >= _CROWDS_FOR_A_HABIT)
    usual = np.zeros(hourly.shape[1:], hourly.dtype)
    if len(often):
        extra = np.where(crowded[..., often], hourly[..., often] - mean[..., often], 0)
        extra = np.pad(extra, ((0, 0), (_HOURS_AROUND,) * 2, (0, 0)))
        steps = range(2 * _HOURS_AROUND + 1)
        around = np.max([extra[:, step : step + len(usual)] for step in steps], axis=0)
        usual[:, often] = np.sort(around, axis=0)[-_CROWDS_FOR_A_HABIT]
    return usual


def foretold(
    daily: Grid, day: date, expected: Values, *, feels_weather: bool = False
) -> tuple[Values, Values]:
    """The least and the most multiple of each place's `expected` riders for a day, if it moves
    against its last weeks as it did on the like days of last year.

    A whole network `feels_weather` more than seasons, so one odd week in three foretells nothing.
    """
    first = daily.intervals["day"][0]

    def riders(*days: date) -> Values:
        rows = [row for one in days if 0 <= (row := (one - first).days) < len(daily.values)]
        return column_medians(daily.values[rows].astype(np.float64)) + _PRIOR_RIDERS

    def lately(end: date) -> Values:
        return riders(*(end - timedelta(weeks=back + 1) for back in range(_WEEKS_BEFORE)))

    moves, by_holiday = (
        [riders(then) / lately(then) for then in days]
        for days in like_days_last_year(day, daily.calendar)
    )
    if feels_weather and moves:
        moves = [column_medians(np.array(moves))]
    moves += by_holiday
    seasonal = np.array([np.where(move < _WAS_CLOSED, np.nan, move) for move in moves])
    multiples = seasonal.reshape(-1, len(expected)) * lately(day) / (expected + _PRIOR_RIDERS)
    least, most = (extreme.reduce(multiples, initial=1) for extreme in (np.fmin, np.fmax))
    return least.clip(_LEAST_FORETOLD), most


def like_days_last_year(day: date, calendar: Calendar) -> tuple[list[date], list[date]]:
    """The same weekday a year before, give or take a week, and any day that lay as near to the
    same holiday. A holiday is no guide to a working day.

    >>> weekdays, by_holiday = like_days_last_year(date(2025, 4, 17), Calendar("UTC", "PT"))
    >>> [str(day) for day in weekdays], [str(day) for day in by_holiday]
    (['2024-04-11', '2024-04-18'], ['2024-03-28'])
    """
    by_holiday: set[date] = set()
    for offset in (timedelta(days=number) for number in range(-6, 7)):
        if name := calendar.holiday(day + offset):
            about = (day - timedelta(days=back) for back in range(330, 400))
            same = (then for then in about if calendar.holiday(then + offset) == name)
            by_holiday.update(
                then for then in same if not offset or then.weekday() == day.weekday()
            )

    def guides(days: Iterable[date]) -> list[date]:
        return sorted(then for then in days if calendar.holiday(day) or not calendar.holiday(then))

    return guides(day - timedelta(weeks=weeks) for weeks in (51, 52, 53)), guides(by_holiday)
