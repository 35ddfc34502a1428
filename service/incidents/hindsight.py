"""Finding the incidents of loaded history: a replay whose results are kept, and never sent.

It runs when they are first asked for, so that a load is no slower for it. After that it starts from
the first day that has changed.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from threading import Event

import polars as pl

from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.service.incidents.rehearsal import rehearse
from tapshift.service.workspace import Workspace
from tapshift.store import hindsight as stored
from tapshift.store.incidents import read_incidents
from tapshift.store.opening import open_database
from tapshift.store.plans import read_plans
from tapshift.stream.detection.feed import look_back

ALL_TIME = Period(date.min, date.max)

_PATIENCE_SECONDS = 10  # Of a request to the service. Its job goes on after that.
_AFTERMATH = timedelta(days=2)  # In which a late upload may explain a fall at a period's end.
_DAYS_BETWEEN_SAVES = 60  # A search that is cut short loses no more.
_CUT_OFF = "It was still going on where the loaded counts end."


def review(workspace: Workspace, period: Period = ALL_TIME) -> list[str]:
    """Bring history's incidents up to date, at least those that were open in a period. Return a
    note for the user if they are not yet."""
    period = days_to_search(workspace, period)
    if not any(day in period for day in unsearched_days(workspace)):
        return []
    if workspace.serving:
        is_done = workspace.searches.setdefault(period, Event()).wait(_PATIENCE_SECONDS)
        return [] if is_done else ["The loaded history is still being searched: more may follow."]
    if not workspace.database.ask_to_write():
        return ["The database is read-only, so its history is not searched: `replay` does that."]
    for done, total in search(workspace, period):
        workspace.progress("Searching the history", done, total)
    return []


def days_to_search(workspace: Workspace, period: Period) -> Period:
    """From the first day on which an incident that is open in the period can have begun, since an
    older one would have been accepted as normal, to the last that can explain one."""
    lasting = timedelta(days=workspace.settings.accept_after_days)
    first, last = max(period.first, date.min + lasting), min(period.last, date.max - _AFTERMATH)
    return Period(first - lasting, last + _AFTERMATH)


def unsearched_days(workspace: Workspace) -> list[date]:
    return _changed_days(workspace, fingerprints_of(workspace))


def as_found_afterwards(incident: Incident) -> Incident:
    """Nobody is following one that is left open, so it ends with the counts."""
    ended = incident if incident.resolved_at else incident.ended(incident.updated_at, _CUT_OFF)
    return ended.model_copy(update={"found_afterwards": True})


def search(workspace: Workspace, wanted: Period = ALL_TIME) -> Iterator[tuple[int, int]]:
    """Replay from the first wanted day that has changed, until all that began by the last is over.
    Each step is a day, and yields the days done and to do."""
    with workspace.database.write() as transaction:
        stored.keep_checksums(transaction)
    fingerprints, calendar = fingerprints_of(workspace), workspace.history.calendar()
    if not (changed := [day for day in _changed_days(workspace, fingerprints) if day in wanted]):
        return
    with workspace.database.read() as reader:
        known, reviewed = stored.read_past_incidents(reader), stored.read_reviewed(reader)
    # Incidents that reach the change are found again from their beginning.
    edge = calendar.start_of(
        max((day for day in fingerprints if day < changed[0]), default=changed[0])
    )
    reaching = (one.since for one in known if (one.resolved_at or edge) >= edge)
    first = calendar.day_of(min([edge, *reaching]))
    start, days = calendar.start_of(first), [day for day in fingerprints if day >= first]

    def save(found: Sequence[Incident], until: date) -> None:
        """What was found later than `until` is forgotten, since it may depend on these days."""
        past = [
            as_found_afterwards(one)
            for one in found
            if one.opened_at > start and calendar.day_of(one.since) in fingerprints
        ]
        earlier = {day: mark for day, mark in reviewed.items() if day < first}
        with workspace.database.write() as transaction:
            stored.replace_past_incidents(transaction, start, past)
            done = {day: fingerprints[day] for day in days if day < until}
            stored.write_reviewed(transaction, earlier | done)

    if not (days and workspace.history.days()):
        save([], date.max)
        return
    period = Period(days[0], days[-1])
    total = max((min(period.last, wanted.last) - period.first).days + 1, 1)
    with open_database(None) as scratch:
        for done, day in enumerate(rehearse(workspace, scratch, period, known), 1):
            if done % _DAYS_BETWEEN_SAVES == 0 or done >= total:
                with scratch.read() as reader:
                    found = read_incidents(reader, active_after=start)
                going_on = [calendar.day_of(one.since) for one in found if not one.resolved_at]
                settled = min([day + timedelta(days=1), *going_on])
                if day == period.last:
                    save(found, date.max)
                elif done % _DAYS_BETWEEN_SAVES == 0 or settled > wanted.last:
                    save([one for one in found if one.resolved_at], settled)
                if settled > wanted.last:
                    return
            yield min(done, total), total


def _changed_days(workspace: Workspace, fingerprints: Mapping[date, str]) -> list[date]:
    with workspace.database.read() as reader:
        reviewed = stored.read_reviewed(reader)
    if workspace.serving:  # A command may have gone further while the service was stopped.
        reviewed = {day: mark for day, mark in reviewed.items() if day < _first_live_day(workspace)}
    return sorted({day for day, _ in fingerprints.items() ^ reviewed.items()})


def _first_live_day(workspace: Workspace) -> date:
    """The service judges the days from this one on itself, as their counts come."""
    history = workspace.history
    return history.calendar().day_of(workspace.clock.now() - look_back(history.days().minutes()))


def fingerprints_of(workspace: Workspace) -> dict[date, str]:
    """For each loaded day, a text that changes with what its incidents depend on."""
    calendar, stops = workspace.history.calendar(), workspace.history.stops().frame
    with workspace.database.read() as reader:
        riders, plans = stored.read_loaded_days(reader), read_plans(reader)
    described = stops.filter(pl.any_horizontal(pl.exclude("stop", "lines").is_not_null()))
    network = f"{replace(calendar, extra_holidays=frozenset())} {described.write_json()}"
    texts = dict.fromkeys(riders, hashlib.sha256(network.encode()).hexdigest())
    for plan in plans if riders else ():
        first = max(calendar.day_of(plan.start), min(riders))
        last = min(calendar.day_of(plan.end - timedelta.resolution), max(riders))
        for day in texts.keys() & Period(first, last).days() if first <= last else ():
            texts[day] += plan.id
    until = _first_live_day(workspace) if workspace.serving else date.max
    return {
        day: hashlib.sha256(f"{riders[day]} {text}".encode()).hexdigest()[:8]
        for day, text in texts.items()
        if day < until
    }
