"""A simulation played out: past days at once, and the present as it happens."""

import threading
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import polars as pl

from tapshift.clock import Clock
from tapshift.execution import Progress, no_progress
from tapshift.service.simulator.demand import Simulation

_MORNING_HOUR = 9


def zone_where_it_is_morning(now: datetime) -> str:
    """A city needs daylight to be worth watching, so it lies wherever the day has just begun."""
    ahead = (_MORNING_HOUR - now.astimezone(UTC).hour + 12) % 24 - 12
    return f"Etc/GMT{-ahead:+}"  # These names count westwards.


def past_taps(
    simulation: Simulation,
    start: datetime,
    end: datetime,
    *,
    grouped: bool = False,
    progress: Progress = no_progress,
) -> Iterator[pl.DataFrame]:
    """The taps of [start, end) in frames of a modest size. An unfinished hour is never grouped."""
    last_hour = max(start, end.replace(minute=0, second=0, microsecond=0)) if grouped else start
    parts = (
        (simulation.grouped_taps, _spans(start, last_hour, timedelta(days=1))),
        (simulation.taps, _spans(last_hour, end, timedelta(hours=3))),
    )
    for simulate, spans in parts:
        for first, last in spans:
            yield simulate(first, last)
            progress("Simulating", (last - start).total_seconds(), (end - start).total_seconds())


def _spans(
    start: datetime, end: datetime, length: timedelta
) -> Iterator[tuple[datetime, datetime]]:
    while start < end:
        yield start, min(start + length, end)
        start += length


def live_taps(
    simulation: Simulation, start: datetime, clock: Clock, stopping: threading.Event
) -> Iterator[pl.DataFrame]:
    """The taps since `start`, then each second's, until told to stop."""
    while not stopping.wait(1):
        now = clock.now()
        yield from past_taps(simulation, start, now)
        start = max(start, now)
