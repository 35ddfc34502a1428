"""One day in the life of a watch's shifts: follow the open ones, then take in new movers.

A shift is keyed on places and directions, never on orders, which differ from day to day.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from math import ceil, log
from typing import Any

import polars as pl

from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns.shifts.deduplication import told_elsewhere
from tapshift.batch.patterns.shifts.moves import (
    DAYS_TO_RETURN,
    OPPOSITE,
    Levels,
    Move,
    Normal,
    Shift,
    WatchState,
)
from tapshift.batch.patterns.shifts.seasons import mark_foretold
from tapshift.batch.patterns.shifts.summary import as_incident
from tapshift.batch.patterns.shifts.watched import Watched, Window
from tapshift.incidents import Incident, incident_id

_SHARE_RETURNED = 0.9  # Of a large shift's places; the stragglers have found a new normal.
_NETWORK_WIDE = log(1.25)  # More than a season moves the typical place.


@dataclass
class Judgement:
    """Changes `state`, and gives the incidents to record with it."""

    watched: Watched
    state: WatchState
    day: date
    _ended: list[Incident] = field(default_factory=list)

    def close_accepted(self, ids: Collection[str]) -> None:
        for shift in [shift for shift in self.state.shifts if shift.id in ids]:
            self._close(shift, shift.moves)

    def follow_open_shifts(self) -> None:
        for shift in list(self.state.shifts):
            self._follow(shift)

    def take_movers(self, window: Window, table: DemandTable, movers: pl.DataFrame) -> None:
        levels = Levels(table)
        self._review_normals(window, levels)
        moves = [self._move(mover, table) for mover in movers.iter_rows(named=True)]
        # A long window goes on showing a move for a while after it is over.
        moves = self._untold([move for move in moves if not levels.has_returned(move)])
        if not (moves or self.state.left_to_others):
            return
        told = told_elsewhere(self.watched, window)
        left = told.intersection(self.state.left_to_others)
        moves = [move for move in moves if move.key not in left]
        if all(move.key in told for move in moves):
            left.update(move.key for move in moves)
        else:
            mark_foretold(moves, self.watched, window)
            shift = self._shift_for(moves, levels)
            shift.moves += moves
            shift.last_joined = self.day
        self.state.left_to_others = sorted(left)

    def incidents(self) -> list[Incident]:
        return self._ended + [self._as_incident(shift) for shift in self.state.shifts]

    def _as_incident(self, shift: Shift) -> Incident:
        newest = max(self.day, self.state.through)  # An amended day is judged out of turn.
        return as_incident(shift, self.watched, newest)

    def _follow(self, shift: Shift) -> None:
        """Bring its figures up to date, or end it if its places are back."""
        latest = self.watched.latest(max(self.watched.watch.window, DAYS_TO_RETURN), self.day)
        if not (recent := [day for day in latest if day > shift.baseline[-1]]):
            return
        levels = Levels(self.watched.table(shift.baseline, recent))
        back = {move.key for move in shift.moves if levels.has_returned(move)}
        if len(back) < ceil(_SHARE_RETURNED * len(shift.moves)):
            shift.typical_growth = levels.table.typical_growth
            for move in shift.moves:
                levels.measure(move)
                move.back = move.key in back
            return
        normals = [move for move in shift.moves if move.key not in back]
        # Coming back is a move the other way to a baseline that has rolled over the shift.
        if self._has_rolled_over(shift):
            normals += [_way_back(move) for move in shift.moves if move.key in back]
        self._close(shift, normals)
        corrected = self.watched.judged_at(self.day) <= shift.opened_at
        why = "Corrected counts show no change." if corrected else "Back near its baseline."
        incident = self._as_incident(shift)
        self._ended.append(incident.ended(incident.updated_at, why))

    def _has_rolled_over(self, shift: Shift) -> bool:
        baseline = self.watched.windows[self.day].baseline
        return self.watched.calendar.day_of(shift.since) <= baseline[len(baseline) // 2]

    def _close(self, shift: Shift, normals: list[Move]) -> None:
        self.state.shifts.remove(shift)
        self.state.normals += [Normal(move=move.model_copy(), since=self.day) for move in normals]

    def _review_normals(self, window: Window, levels: Levels) -> None:
        """Forget a level once a rolling baseline shows it, or the place is back at a fixed one."""
        normals = self.state.normals
        if isinstance(self.watched.watch.baseline, int):
            normals[:] = [normal for normal in normals if normal.since >= window.baseline[0]]
        else:
            normals[:] = [normal for normal in normals if not levels.has_returned(normal.move)]
        for normal in normals:
            if normal.since >= window.current[0]:  # It may have been accepted while still moving.
                levels.measure(normal.move)

    def _untold(self, moves: list[Move]) -> list[Move]:
        held = {move.key: move for shift in self.state.shifts for move in shift.moves}
        usual = {back.key: back.now for back in map(_way_back, held.values())}
        usual |= {normal.move.key: normal.move.now for normal in self.state.normals}
        return [
            move
            for move in moves
            if move.key not in held and (move.key not in usual or move.is_beyond(usual[move.key]))
        ]

    def _move(self, mover: dict[str, Any], table: DemandTable) -> Move:
        return Move(
            place=mover["stop"],
            name=mover["name"],
            direction=mover["direction"],
            departure=table.departure[table.columns[mover["stop"]]],
            detected_at=self.watched.calendar.end_of(self.day),
            before=mover["baseline_riders"],
            now=mover["current_riders"],
        )

    def _shift_for(self, moves: list[Move], levels: Levels) -> Shift:
        """The open shift of the same upheaval, or else a new one."""
        onset, growth = levels.onset(moves), levels.table.typical_growth
        for shift in reversed(self.state.shifts):
            if shift.last_joined == self.day or _same_upheaval(shift, onset, growth):
                return shift
        watched, calendar = self.watched, self.watched.calendar
        shift = Shift(
            id=self._unused_id(f"{watched.name}/{moves[0].place}"),
            baseline=levels.table.baseline_days,
            since=calendar.start_of(onset),
            opened_at=watched.judged_at(self.day),
            last_joined=self.day,
            network_growth=growth,
            typical_growth=growth,
        )
        self.state.shifts.append(shift)
        return shift

    def _unused_id(self, subject: str) -> str:
        """A day can open a shift again, once its counts or its watch have been changed."""
        end = self.watched.calendar.end_of(self.day)
        ids = (incident_id("shift", f"{subject}/{attempt}", end) for attempt in count())
        used = {one.id for one in self.watched.incidents(end)}
        return next(each for each in ids if each not in used)


def _same_upheaval(shift: Shift, onset: date, growth: float) -> bool:
    """A change of the whole network gathers all its movers, and never joins a local shift.
    Otherwise movers join if they had begun to move by the time the shift last grew."""
    if abs(growth) > _NETWORK_WIDE:
        return abs(shift.network_growth) > _NETWORK_WIDE and growth * shift.network_growth > 0
    return onset <= shift.last_joined


def _way_back(move: Move) -> Move:
    return move.model_copy(update={"direction": OPPOSITE[move.direction], "now": move.before})
