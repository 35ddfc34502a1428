"""How far a day off moves demand from its weekday's towards a Sunday's.

That fraction is the day's *rest*: 0 for a holiday that the network ignores, 1 for one run as a
Sunday. It starts from a usual figure for the kind of day and follows what the network has shown.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

import numpy as np

from tapshift.arrays import Mask, Ordinals
from tapshift.calendar import Calendar

_USUAL_REST = {"feast": 1.1, "holiday": 0.8, "eve": 0.5, "holiday week": 0.3, "bridge": 0.15}
# Kept by everybody where they are holidays at all, even where lesser ones are ignored.
_FEASTS = ("christmas day", "new year's day", "thanksgiving day")
_SATURDAY = 5

MAKE_UP_DAY = "make-up day"  # A weekend day that is worked in exchange for a day off.


@dataclass(frozen=True)
class Occasion:
    kind: str
    name: str


@lru_cache(maxsize=4096)
def occasion_of(ordinal: int, calendar: Calendar) -> Occasion | None:
    """What makes a day special, if anything does.

    >>> occasion_of(date(2025, 6, 9).toordinal(), Calendar("Europe/Lisbon", "PT")).kind
    'bridge'
    """
    day = date.fromordinal(ordinal)
    if name := calendar.holiday(day):
        return Occasion("feast" if name.lower().startswith(_FEASTS) else "holiday", name)
    if calendar.country and day in _make_up_days(calendar.country, day.year):
        return Occasion(MAKE_UP_DAY, MAKE_UP_DAY)
    if day.month == 12 and day.day >= 24 and calendar.holiday(day.replace(day=25)):
        return Occasion("eve" if day.day in (24, 31) else "holiday week", f"{day.day} December")
    monday = day - timedelta(days=day.weekday())
    in_week = [calendar.holiday(monday + timedelta(days=step)) for step in range(_SATURDAY)]
    if sum(map(bool, in_week)) >= 3:
        return Occasion("holiday week", f"{day:%A} by {next(filter(None, in_week))}")
    neighbours = [day + timedelta(days=step) for step in (-1, 1)]
    names = [calendar.holiday(other) for other in neighbours]
    off = [
        name or other.weekday() >= _SATURDAY for name, other in zip(names, neighbours, strict=True)
    ]
    if day.weekday() < _SATURDAY and all(off):
        return Occasion("bridge", f"next to {names[0] or names[1]}")
    return None


def is_holiday(days: Ordinals, calendar: Calendar) -> Mask:
    return _is_of_kind(days, calendar, "feast", "holiday")


def is_make_up_day(days: Ordinals, calendar: Calendar) -> Mask:
    return _is_of_kind(days, calendar, MAKE_UP_DAY)


def _is_of_kind(days: Ordinals, calendar: Calendar, *kinds: str) -> Mask:
    occasions = (occasion_of(day, calendar) for day in days.tolist())
    return np.array([one is not None and one.kind in kinds for one in occasions], np.bool_)


def is_ordinary(days: Ordinals, calendar: Calendar) -> Mask:
    """For each day, whether nothing makes it special."""
    return np.array([occasion_of(day, calendar) is None for day in days.tolist()])


@lru_cache(maxsize=64)
def _make_up_days(country: str, year: int) -> set[date]:
    import holidays  # Slow to import.

    return holidays.country_holidays(country.upper().partition("-")[0], years=year).weekend_workdays


def expected_rest(occasion: Occasion, shown: list[tuple[Occasion, float]]) -> float:
    """The rest shown on the same occasion before; failing that, on others of its kind.

    >>> fair = Occasion("holiday", "Fair")
    >>> expected_rest(fair, [(Occasion("holiday", name), 0.0) for name in "ABC"])
    0.0
    """
    same = [rest for other, rest in shown if other == occasion]
    alike = [rest for other, rest in shown if other.kind == occasion.kind]
    return float(np.median(same or [*alike, _USUAL_REST[occasion.kind]]))
