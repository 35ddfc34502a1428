"""The moves that last year foretold, such as a campus's at the start of term."""

from collections.abc import Iterator
from datetime import timedelta

from tapshift.batch.demand import DemandTable
from tapshift.batch.patterns.shifts.moves import Move
from tapshift.batch.patterns.shifts.watched import Watched, Window

_YEAR = timedelta(weeks=52)
_WEEK = timedelta(weeks=1)  # Terms move by a week from year to year.
_MOST_OF_IT = 0.5  # Lower would excuse a real change that comes on top of a season's.


def mark_foretold(moves: list[Move], watched: Watched, window: Window) -> None:
    for table in _last_year(watched, window) if moves else ():
        for move in moves:
            if (column := table.columns.get(move.place)) is not None and move.departure:
                move.foretold |= bool(table.departure[column] / move.departure >= _MOST_OF_IT)


def _last_year(watched: Watched, window: Window) -> Iterator[DemandTable]:
    for shift in (_YEAR - _WEEK, _YEAR, _YEAR + _WEEK):
        baseline = watched.latest(len(window.baseline), window.baseline[-1] - shift)
        current = watched.latest(len(window.current), window.current[-1] - shift)
        current = [day for day in current if baseline and day > baseline[-1]]
        if current and window.baseline[-1] - shift - baseline[-1] < 2 * _WEEK:
            yield watched.table(baseline, current)
