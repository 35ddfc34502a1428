"""The three kinds of day that most timetables have: working days, Saturdays and Sundays."""

import numpy as np

from tapshift.arrays import Indices, Ordinals
from tapshift.batch.baseline.holidays import is_holiday
from tapshift.batch.baseline.table import weekdays_of
from tapshift.calendar import Calendar

KINDS = WEEKDAY, SATURDAY, SUNDAY = range(3)

_KIND_OF = (WEEKDAY,) * 5 + (SATURDAY, SUNDAY)


def kind_of(weekday: int) -> int:
    """Monday is 0."""
    return _KIND_OF[weekday]


def kinds_of(weekdays: Indices) -> Indices:
    return np.take(_KIND_OF, weekdays)


def run_as(days: Ordinals, calendar: Calendar) -> Indices:
    """The weekday that each day is run as. A holiday is a Sunday."""
    return np.where(is_holiday(days, calendar), _KIND_OF.index(SUNDAY), weekdays_of(days))
