"""What a watch remembers of the moves that it has told of."""

from dataclasses import replace
from datetime import date
from math import isnan, log, sqrt

import numpy as np
from pydantic import AwareDatetime, BaseModel

from tapshift.batch.demand import DemandTable
from tapshift.places import Direction

DAYS_TO_RETURN = 3
_NEAR = log(1.15)
_NOISE_DEVIATIONS = 2
_FURTHER = 1.5  # Going this many times beyond a level that counts as normal is a new move.

Key = tuple[str, Direction]
OPPOSITE: dict[Direction, Direction] = {"up": "down", "down": "up"}


class Move(BaseModel):
    """A place's change of rank. Its figures are the median day's riders."""

    place: str
    name: str
    direction: Direction
    departure: float  # When it was found: the log ratio to its baseline, less the typical place's.
    detected_at: AwareDatetime
    before: float
    now: float
    foretold: bool = False  # Whether the place made most of this move a year before.
    back: bool = False  # Whether it has returned, while its shift goes on.

    @property
    def key(self) -> Key:
        return self.place, self.direction

    def is_beyond(self, riders: float) -> bool:
        lower, upper = (riders, self.now) if self.direction == "up" else (self.now, riders)
        return upper + 1 > _FURTHER * (lower + 1)


class Shift(BaseModel):
    """An open incident. It keeps the baseline that it opened against, while the watch's rolls."""

    id: str
    baseline: tuple[date, ...]
    since: AwareDatetime
    opened_at: AwareDatetime
    last_joined: date
    network_growth: float  # The typical place's when it opened, as a log ratio.
    typical_growth: float  # The same now.
    moves: list[Move] = []


class Normal(BaseModel):
    """A level that needs no telling, although the watch's baseline does not show it yet."""

    move: Move
    since: date


class WatchState(BaseModel):
    definition: str
    first: date  # Windows are searched from this day on,
    through: date  # and days have been judged up to this one.
    last_window: date = date.min
    judged: str = ""  # That window's fingerprint when it was judged.
    shifts: list[Shift] = []
    normals: list[Normal] = []
    left_to_others: list[Key] = []  # Moves that another incident had already told of.


class Levels:
    """Where places stood against a baseline, on each current day of a table."""

    def __init__(self, table: DemandTable) -> None:
        self.table = table
        usual = replace(table, baseline_days=table.baseline_days[:1])
        days = (
            replace(usual, current_days=(day,), values=np.vstack([table.medians[0], riders]))
            for day, riders in zip(table.current_days, table.current, strict=True)
        )
        self._departures = np.array([day.growth - day.typical_growth for day in days])

    def near_baseline(self, move: Move) -> list[bool]:
        """On each day: has it undone half of its move, and come within 15% and counting noise?"""
        if (column := self.table.columns.get(move.place)) is None:  # No riders then or now.
            return [True] * len(self._departures)
        noise = _NOISE_DEVIATIONS / sqrt(move.before + 1)
        away = self._departures[:, column] * (1 if move.direction == "up" else -1)
        return list(away < min(abs(move.departure) / 2, _NEAR + noise))

    def has_returned(self, move: Move) -> bool:
        return sum(self.near_baseline(move)[-DAYS_TO_RETURN:]) == DAYS_TO_RETURN

    def onset(self, moves: list[Move]) -> date:
        """The first day on which half of these moves showed."""
        showing = 1 - np.mean([self.near_baseline(move) for move in moves], axis=0)
        return self.table.current_days[int(np.argmax(showing >= 0.5))]

    def measure(self, move: Move) -> None:
        """Bring a move's figures up to date, unless they are missing."""
        column = self.table.columns.get(move.place)
        before, now = (
            0.0 if column is None else float(side[column]) for side in self.table.medians
        )
        if not isnan(before + now):
            move.before, move.now = before, now
