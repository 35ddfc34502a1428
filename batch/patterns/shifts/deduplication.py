"""The moves that other incidents have told of, so that one change is one incident."""

from datetime import timedelta

from tapshift.batch.patterns.shifts.moves import OPPOSITE, Key
from tapshift.batch.patterns.shifts.watched import Watched, Window
from tapshift.places import Place

_LONG_ENOUGH_TO_MOVE_RANKS = timedelta(days=1)


def told_elsewhere(watched: Watched, window: Window) -> set[Key]:
    calendar = watched.calendar
    end = calendar.end_of(window.current[-1])
    mid_baseline = calendar.start_of(window.baseline[len(window.baseline) // 2])
    told: set[Key] = set()
    for incident in watched.incidents(calendar.start_of(window.baseline[0])):
        if incident.since >= end or incident.traits.whole_modes or incident.watch == watched.name:
            continue
        places = ((Place.parse(stop.stop), stop.direction) for stop in incident.stops)
        moves = [(place.id, way) for place, way in places if place.kind == watched.watch.by]
        over = incident.resolved_at
        if over is None or over > end or incident.accepted:
            told.update(moves)
        elif over - incident.since >= _LONG_ENOUGH_TO_MOVE_RANKS:
            if over > calendar.start_of(window.current[0]):
                told.update(moves)  # It has ended, but its days are still in the window.
            if incident.since <= mid_baseline < over:  # Its end looks like a move the other way.
                told.update((place, OPPOSITE[direction]) for place, direction in moves)
    return told
