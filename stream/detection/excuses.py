"""What users' plans excuse in one interval."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np

from tapshift.store.plans import Plan
from tapshift.stream.detection.evidence import ALTERNATIVES, COLLAPSE, RISE
from tapshift.stream.detection.geography import Geography
from tapshift.stream.detection.outlook import Flags, Lane


@dataclass(frozen=True)
class Excuses:
    """`places` is by [alternative, place]; `level` and `silence` are for the whole lane."""

    places: Flags
    level: bool
    silence: bool

    @classmethod
    def of(
        cls, plans: Iterable[Plan], lane: Lane, geography: Geography, start: datetime, end: datetime
    ) -> Self:
        places = np.zeros((len(ALTERNATIVES), len(lane.places)), np.bool_)
        special = False
        for plan in plans:
            if not plan.bears_on(start, end):
                continue
            if plan.stops:
                _excuse_stops(places, plan, lane, geography)
            elif plan.kind == "closure":
                places[:] = True
            else:  # An empty station is unusual even on a special day.
                places[[alternative is not COLLAPSE for alternative in ALTERNATIVES]] = True
                special = True
        closed = bool(places[ALTERNATIVES.index(COLLAPSE), lane.counted].all())
        return cls(places, special or closed, closed)


def _excuse_stops(places: Flags, plan: Plan, lane: Lane, geography: Geography) -> None:
    def columns(names: Iterable[str]) -> list[int]:
        return [lane.column_of[name] for name in names if name in lane.column_of]

    routes = {line for stop in plan.stops for line in geography.lines_of(stop)}
    places[:, columns([*plan.stops, *routes])] = True
    nearby = {neighbour for stop in plan.stops for neighbour in geography.neighbours(stop)}
    places[ALTERNATIVES.index(RISE), columns(nearby)] = True  # The riders have to go somewhere.
