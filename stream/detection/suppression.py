"""The alerts that users' plans suppress in one interval."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from tapshift.arrays import Mask, Values
from tapshift.places import Place
from tapshift.plans import Plan
from tapshift.stream.detection.baseline import ModeGroup
from tapshift.stream.detection.cusum import ALTERNATIVES, COLLAPSE, RISE
from tapshift.stream.detection.geography import Geography

# Shares of a route's riders whose stops are closed. A stop's share varies over the day, so from
# the first only a collapse of the rest is news, and from the second too few are left to tell.
_PARTLY_CLOSED, _MOSTLY_CLOSED = 0.1, 0.6
_BUT_COLLAPSE = [alternative is not COLLAPSE for alternative in ALTERNATIVES]


@dataclass(frozen=True)
class Suppression:
    """`places` is by [alternative, place]; `level` and `silence` are for the whole group.
    `left_open` is the share of each route's riders whose stops no plan closes, and 1 elsewhere."""

    places: Mask
    level: bool
    silence: bool
    left_open: Values

    @classmethod
    def of(
        cls,
        plans: Iterable[Plan],
        group: ModeGroup,
        geography: Geography,
        start: datetime,
        end: datetime,
    ) -> Self:
        places = np.zeros((len(ALTERNATIVES), len(group.places)), np.bool_)
        special = False
        shut: set[str] = set()
        for plan in plans:
            if not plan.bears_on(start, end):
                continue
            if plan.places:
                _suppress_stops(places, plan, group, geography)
                shut.update(plan.places if plan.kind == "closure" else ())
            elif plan.kind == "closure":
                places[:] = True
            else:  # An empty station is unusual even on a special day.
                places[_BUT_COLLAPSE] = True
                special = True
        lost = _closed_shares(shut, group, geography)
        if shut:
            places[_BUT_COLLAPSE] |= lost >= _PARTLY_CLOSED
            places |= lost >= _MOSTLY_CLOSED
        closed = bool((places[ALTERNATIVES.index(COLLAPSE)] | ~group.counted).all())
        return cls(places, special or closed, closed, 1 - lost.clip(max=_MOSTLY_CLOSED))


def _closed_shares(shut: set[str], group: ModeGroup, geography: Geography) -> Values:
    lost = np.zeros(len(group.places))
    for stop in shut:
        for route in geography.lines_of(stop):
            if route in group.column_of:
                lost[group.column_of[route]] += geography.shares[route].get(stop, 0)
    return lost


def _suppress_stops(places: Mask, plan: Plan, group: ModeGroup, geography: Geography) -> None:
    def columns(names: Iterable[str]) -> list[int]:
        return [group.column_of[name] for name in names if name in group.column_of]

    routes = {str(Place(kind, line)) for kind in ("route", "line") for line in plan.lines}
    if plan.kind != "closure":  # A crowd can outnumber a route's riders, however quiet its stop.
        routes |= {line for stop in plan.places for line in geography.lines_of(stop)}
    # An event's crowd is in the baseline. One far beyond it is news, and so is an empty station.
    excused = [plan.kind == "closure" or one not in (COLLAPSE, RISE) for one in ALTERNATIVES]
    places[np.ix_(np.flatnonzero(excused), np.array(columns([*plan.places, *routes]), np.intp))] = (
        True
    )
    nearby = {neighbour for stop in plan.places for neighbour in geography.neighbours(stop)}
    places[ALTERNATIVES.index(RISE), columns(nearby)] = True  # The riders have to go somewhere.
