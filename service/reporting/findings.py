"""The incidents of a report's period, whether or not anybody was watching then."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from tapshift.incidents import Incident
from tapshift.periods import Period
from tapshift.service.incidents.hindsight import as_found_afterwards, unsearched_days
from tapshift.service.incidents.rehearsal import WARM_UP, rehearse
from tapshift.service.workspace import Workspace
from tapshift.store.database import Database
from tapshift.store.hindsight import read_past_incidents, replace_past_incidents
from tapshift.store.incidents import read_incidents, write_incident
from tapshift.store.opening import open_database


@contextmanager
def findings(workspace: Workspace, period: Period) -> Iterator[Database]:
    """A database that has them. The search of all loaded history may take many minutes, so where
    it has not got this far, the period alone is replayed, and nothing is kept."""
    days = workspace.history.days()
    # An older disruption would have been accepted as normal by the first day.
    lead = max(timedelta(days=workspace.settings.accept_after_days) - WARM_UP, timedelta())
    span = Period(max(period.first - lead, days.first), min(period.last, days.last))
    if not any(day in span for day in unsearched_days(workspace)):
        yield workspace.database
        return
    start = workspace.history.calendar().start_of(span.first - WARM_UP)
    with workspace.database.read() as reader:
        live = read_incidents(reader)
        marked = [one for one in read_past_incidents(reader) if one.mark]
    found = _replayed(workspace, span)
    with open_database(None) as results:
        with results.write() as transaction:
            for incident in [*live, *marked]:
                write_incident(transaction, incident)
            replace_past_incidents(transaction, start, found)
        yield results


def _replayed(workspace: Workspace, span: Period) -> list[Incident]:
    with open_database(None) as scratch:
        for done, _ in enumerate(rehearse(workspace, scratch, span), 1):
            workspace.progress("Looking for incidents", done, len(span))
        with scratch.read() as reader:
            return [as_found_afterwards(one) for one in read_incidents(reader)]
