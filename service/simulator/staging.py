"""The disruptions that the demo puts on."""

from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl

from tapshift.daytypes import DayType
from tapshift.periods import Period
from tapshift.service.simulator.demand import Disruption, Simulation

_SHIFTED_DAYS = 4  # As many comparable days as the default watch compares.
_CLOSED_FOR = timedelta(minutes=75)
_CLOSED_SINCE = timedelta(minutes=20)
_CLOSED_EVERY = timedelta(hours=7)
_CLOSURES = 24


def staged(simulation: Simulation, now: datetime) -> Simulation:
    """Add a lasting shift that has just become clear, and closures: one under way, more to come."""
    return replace(simulation, disruptions=[*_shift(simulation, now), *_closures(simulation, now)])


def _shift(simulation: Simulation, now: datetime) -> list[Disruption]:
    """A new district fills at one end of the first tram line, and one at the other end empties."""
    calendar, today = simulation.calendar, simulation.calendar.day_of(now)
    lately = Period(today - timedelta(weeks=4), today - timedelta(days=1)).days()
    comparable = [day for day in lately if DayType().includes(day, calendar)]
    since = calendar.start_of(comparable[-_SHIFTED_DAYS])
    line = _stops_of(simulation, "T1")
    return [Disruption(line[:2], 2.2, since), Disruption(line[-2:], 0.45, since)]


def _closures(simulation: Simulation, now: datetime) -> list[Disruption]:
    """Three neighbouring metro stations close, and the next one takes some of their riders."""
    line = _stops_of(simulation, "M1")
    disruptions = []
    for number in range(_CLOSURES):
        first = (5 + 4 * number) % max(len(line) - 3, 1)
        start = now - _CLOSED_SINCE + number * _CLOSED_EVERY
        disruptions += [
            Disruption(line[first : first + 3], 0, start, start + _CLOSED_FOR),
            Disruption(line[first + 3 : first + 4], 2.1, start, start + _CLOSED_FOR),
        ]
    return disruptions


def _stops_of(simulation: Simulation, line: str) -> list[str]:
    return simulation.layout.filter(pl.col("line") == line)["stop"].to_list()
