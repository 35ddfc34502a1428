"""The incidents of a report's period, whether or not anybody was watching then."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.service.incidents.hindsight import (
    as_found_afterwards,
    days_to_search,
    fingerprints_of,
    unsearched_days,
)
from tapshift.service.incidents.rehearsal import WARM_UP, rehearse
from tapshift.service.workspace import Workspace
from tapshift.settings.detection import DetectionSettings
from tapshift.store.database import Database
from tapshift.store.facts import read_fact, write_fact
from tapshift.store.hindsight import read_past_incidents, replace_past_incidents
from tapshift.store.incidents import read_incidents, write_incidents
from tapshift.store.opening import open_database

_REPLAYS, _REPLAYS_KEPT = "report_replays", 16  # A year's months, and a few weeks.


@contextmanager
def findings(workspace: Workspace, period: Period) -> Iterator[Database]:
    """A database that has them. The search of all loaded history may take many minutes, so where
    it has not got this far, the period alone is replayed."""
    days = workspace.history.days()
    wanted = days_to_search(workspace, period)
    eve = wanted.first - timedelta(days=1)  # Where a search begins.
    span = Period(max(eve, days.first), min(wanted.last, days.last))
    if not any(day in span for day in unsearched_days(workspace)):
        yield workspace.database
        return
    start = workspace.history.calendar().start_of(span.first - WARM_UP)
    with workspace.database.read() as reader:
        live = read_incidents(reader)
        marked = [one for one in read_past_incidents(reader) if one.mark]
    found = _in_loaded_days(workspace, span)
    with open_database(None) as results:
        with results.write() as transaction:
            write_incidents(transaction, [*live, *marked])
            replace_past_incidents(transaction, start, found)
        yield results


def _in_loaded_days(workspace: Workspace, span: Period) -> list[Incident]:
    """The service judged the other days as they came. The newest replays are kept, each under a
    digest of all that it depended on."""
    history, database = workspace.history, workspace.database
    loaded = {day: mark for day, mark in fingerprints_of(workspace).items() if day <= span.last}
    if not any(day in span for day in loaded):
        return []
    span = Period(span.first, max(loaded))
    counted = history.days().before(span.last + timedelta(days=1)).frame
    tuning = workspace.settings.model_dump(include=set(DetectionSettings.model_fields))
    inputs = span, tuning, loaded, counted.select("day", "revision", "riders").rows()
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()
    with database.read() as reader:
        kept: dict[str, list[str]] = read_fact(reader, _REPLAYS) or {}
    if key in kept:
        return [Incident.model_validate_json(document) for document in kept[key]]
    may_keep, calendar = database.ask_to_write(), history.calendar()
    found = [one for one in _replayed(workspace, span) if calendar.day_of(one.since) in loaded]
    if may_keep:
        with database.write() as transaction:
            kept = read_fact(transaction, _REPLAYS) or {}
            kept[key] = [one.model_dump_json() for one in found]
            write_fact(transaction, _REPLAYS, dict(list(kept.items())[-_REPLAYS_KEPT:]))
    return found


def _replayed(workspace: Workspace, span: Period) -> list[Incident]:
    with open_database(None) as scratch:
        for done, _ in enumerate(rehearse(workspace, scratch, span), 1):
            workspace.progress("Looking for incidents", done, len(span))
        with scratch.read() as reader:
            return [as_found_afterwards(one) for one in read_incidents(reader)]
