"""The moves that other incidents have told of, so that one change is one incident."""

from datetime import timedelta

from tapshift.incidents import Incident
from tapshift.service.analysis.watched import Watched, Window
from tapshift.service.incidents.shifts.moves import OPPOSITE, Key
from tapshift.store.incidents import read_incidents

_LONG_ENOUGH_TO_MOVE_RANKS = timedelta(days=1)


def told_elsewhere(watched: Watched, window: Window) -> set[Key]:
    calendar = watched.inputs.calendar
    with watched.workspace.database.read() as reader:
        incidents = read_incidents(reader, active_after=calendar.start_of(window.baseline[0]))
    end = calendar.end_of(window.current[-1])
    mid_baseline = calendar.start_of(window.baseline[len(window.baseline) // 2])
    told: set[Key] = set()
    for incident in incidents:
        if incident.since >= end or not _is_about_the_same_places(incident, watched):
            continue
        moves = [(stop.stop, stop.direction) for stop in incident.stops]
        over = incident.resolved_at
        if over is None or over > end or incident.accepted:
            told.update(moves)
        elif over - incident.since >= _LONG_ENOUGH_TO_MOVE_RANKS:
            if over > calendar.start_of(window.current[0]):
                told.update(moves)  # It has ended, but its days are still in the window.
            if incident.since <= mid_baseline < over:  # Its end looks like a move the other way.
                told.update((place, OPPOSITE[direction]) for place, direction in moves)
    return told


def _is_about_the_same_places(incident: Incident, watched: Watched) -> bool:
    if incident.kind in ("drop", "surge"):
        return watched.watch.by == "stop"
    other = watched.workspace.settings.watches.get(incident.watch or "")
    return incident.watch != watched.name and other is not None and other.by == watched.watch.by
