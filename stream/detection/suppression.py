"""The alerts that users' plans suppress in one interval."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from tapshift.arrays import Mask
from tapshift.places import Place
from tapshift.plans import Plan
from tapshift.stream.detection.baseline import ModeGroup
from tapshift.stream.detection.cusum import ALTERNATIVES, COLLAPSE, RISE
from tapshift.stream.detection.geography import Geography


@dataclass(frozen=True)
class Suppression:
    """`places` is by [alternative, place]; `level` and `silence` are for the whole group."""

    places: Mask
    level: bool
    silence: bool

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
        for plan in plans:
            if not plan.bears_on(start, end):
                continue
            if plan.places:
                _suppress_stops(places, plan, group, geography)
            elif plan.kind == "closure":
                places[:] = True
            else:  # An empty station is unusual even on a special day.
                places[[alternative is not COLLAPSE for alternative in ALTERNATIVES]] = True
                special = True
        closed = bool(places[ALTERNATIVES.index(COLLAPSE), group.counted].all())
        return cls(places, special or closed, closed)


def _suppress_stops(places: Mask, plan: Plan, group: ModeGroup, geography: Geography) -> None:
    def columns(names: Iterable[str]) -> list[int]:
        return [group.column_of[name] for name in names if name in group.column_of]

    routes = {line for stop in plan.places for line in geography.lines_of(stop)}
    routes |= {str(Place("route", line)) for line in plan.lines}
    # An event's crowd is in the baseline. One far beyond it is news, and so is an empty station.
    excused = [plan.kind == "closure" or one not in (COLLAPSE, RISE) for one in ALTERNATIVES]
    places[np.ix_(np.flatnonzero(excused), np.array(columns([*plan.places, *routes]), np.intp))] = (
        True
    )
    nearby = {neighbour for stop in plan.places for neighbour in geography.neighbours(stop)}
    places[ALTERNATIVES.index(RISE), columns(nearby)] = True  # The riders have to go somewhere.
