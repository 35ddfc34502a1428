"""Which days of earlier years speak for a day, and how much."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Self

import numpy as np

from tapshift.arrays import Indices, Mask, Singles
from tapshift.batch.baseline.holidays import occasion_of
from tapshift.batch.baseline.kinds import WEEKDAY, kind_of
from tapshift.calendar import Calendar

YEAR = 365.2425

# By days apart. More weight on neighbours averages out the weather, and blurs a term's first day.
_WORKING_NEIGHBOURS = {0: 1, -1: 0.4, 1: 0.4, -7: 0.3, 7: 0.3, -2: 0.2, 2: 0.2}
_WEEKEND_NEIGHBOURS = {0: 1, -7: 0.4, 7: 0.4, -1: 0.25, 1: 0.25, -14: 0.15, 14: 0.15}
_NEAR_A_HOLIDAY = 6  # Days. People take the days around a holiday off, wherever it falls.
_HOLIDAY_MOVES = 36  # Days, from one year to another. Easter does.
_OTHER_NEIGHBOUR = 0.3  # What the days around an anniversary are worth, near a holiday.
_EACH_YEAR = 0.8  # The weight of a year, against the one after it.


@dataclass(frozen=True)
class Pools:
    """A column for each day to come: its anniversaries among the past days, and their weights."""

    days: Indices
    weights: Singles

    @classmethod
    def of(cls, first: int, past: int, ahead: int, calendar: Calendar) -> Self:
        """The `past` days begin at the ordinal `first`, and those `ahead` follow them."""
        pools = [
            [
                (other - first, weight * _EACH_YEAR ** (years - 1))
                for years in range(1, round((day - first) / YEAR) + 1)
                for other, weight in anniversaries(day, -years, calendar)
                if 0 <= other - first < past
            ]
            for day in range(first + past, first + past + ahead)
        ]
        size = max(*map(len, pools), 1)
        days, weights = np.array([pool + [(0, 0)] * (size - len(pool)) for pool in pools]).T
        return cls(days.astype(np.intp), weights.astype(np.float32))

    @property
    def seasoned(self) -> Mask:
        """The days that have any anniversary."""
        return np.asarray(self.weights.any(axis=0))


@lru_cache(maxsize=1 << 15)
def anniversaries(day: int, years: int, calendar: Calendar) -> tuple[tuple[int, float], ...]:
    """Ordinals with their weights, about so many `years` from a day.

    An ordinary day has ordinary ones of its kind. A special day has only the same occasion.

    >>> thursday, lisbon = date(2025, 4, 17).toordinal(), Calendar("UTC", "PT")
    >>> str(date.fromordinal(anniversaries(thursday, -1, lisbon)[0][0]))  # Before Good Friday.
    '2024-03-28'
    """
    same_date = day + round(years * YEAR)
    same_weekday = day + 7 * round(years * YEAR / 7)
    occasion = occasion_of(day, calendar)
    if occasion:
        same = _nearest(same_date, lambda other: occasion_of(other, calendar) == occasion)
        if same is not None:
            return ((same, 1 if _kind(same) == _kind(day) else _OTHER_NEIGHBOUR),)
        if occasion.kind != "bridge":
            return ()
    neighbours = _WORKING_NEIGHBOURS if _kind(day) == WEEKDAY else _WEEKEND_NEIGHBOURS
    pool = [(same_weekday + apart, weight) for apart, weight in neighbours.items()]
    if (beside := _beside_the_same_holiday(day, same_date, calendar)) is not None:
        pool = [(beside, 1), *((other, weight * _OTHER_NEIGHBOUR) for other, weight in pool)]
    return tuple(
        (other, weight)
        for other, weight in pool
        if not occasion_of(other, calendar) and (_kind(other) == WEEKDAY) == (_kind(day) == WEEKDAY)
    )


def _beside_the_same_holiday(day: int, same_date: int, calendar: Calendar) -> int | None:
    """The day of its kind that lay as far from the nearest holiday, or most nearly so."""

    def name(ordinal: int) -> str | None:
        return calendar.holiday(date.fromordinal(ordinal))

    holiday = _nearest(day, name, _NEAR_A_HOLIDAY)
    if holiday is None:
        return None
    then = _nearest(same_date + holiday - day, lambda other: name(other) == name(holiday))
    if then is None:
        return None
    return _nearest(then + day - holiday, lambda other: _kind(other) == _kind(day), 3)


def _nearest(day: int, test: Callable[[int], object], reach: int = _HOLIDAY_MOVES) -> int | None:
    around = (day + sign * apart for apart in range(reach + 1) for sign in (-1, 1))
    return next(filter(test, around), None)


def _kind(day: int) -> int:
    return kind_of(date.fromordinal(day).weekday())
