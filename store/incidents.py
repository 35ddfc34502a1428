"""Incidents and what has happened to each."""

from collections.abc import Collection, Sequence
from datetime import datetime

import polars as pl

from tapshift.errors import NotFoundError
from tapshift.incidents import Change, Incident
from tapshift.store.database import Reader, Transaction
from tapshift.store.hindsight import write_past_incidents

# What the service has told of as it happened is not told again from the history, unless the
# service came in part of the way through.
_PAST = """
    SELECT id, opened_at, resolved_at, document FROM past_incidents AS past
    WHERE NOT EXISTS (
        FROM incidents AS live
        WHERE live.id = past.id OR live.kind = (past.document ->> 'kind')
          AND (live.document ->> 'since')::TIMESTAMPTZ
              <= (past.document ->> 'since')::TIMESTAMPTZ + INTERVAL 2 HOURS
          AND (live.document ->> 'since')::TIMESTAMPTZ < past.resolved_at
          AND (past.document ->> 'since')::TIMESTAMPTZ < coalesce(live.resolved_at, 'infinity')
          AND (live.kind IN ('network', 'feed') OR list_has_any(
               live.document ->> '$.stops[*].stop', past.document ->> '$.stops[*].stop'))
    )"""
_PAST_FAULTS = """
    SELECT id, opened_at, resolved_at, document FROM past_incidents WHERE verdict = 'data-fault'"""


def write_incidents(transaction: Transaction, incidents: Collection[Incident]) -> None:
    """No two may have the same id."""
    write_past_incidents(transaction, [one for one in incidents if one.found_afterwards])
    rows = [
        (
            one.id,
            one.kind,
            one.severity,
            one.opened_at,
            one.resolved_at,
            one.acknowledged_at is not None,
            one.riders_affected,
            one.model_dump_json(),
        )
        for one in incidents
        if not one.found_afterwards
    ]
    transaction.run_with_values("INSERT OR REPLACE INTO incidents", rows)


def write_events(transaction: Transaction, events: Sequence[tuple[Incident, Change]]) -> None:
    rows = [
        (
            incident.id,
            incident.acknowledged_at if change == "acknowledged" else incident.updated_at,
            change,
            incident.resolution or incident.summary,
        )
        for incident, change in events
    ]
    transaction.run_with_values("INSERT INTO incident_events", rows)


def find_incidents(
    reader: Reader, ids: Collection[str], *, found_afterwards: bool = False
) -> dict[str, Incident]:
    table = "past_incidents" if found_afterwards else "incidents"
    wanted = f"SELECT id, document FROM {table} WHERE list_contains(?, id)"
    rows = reader.rows(wanted, [list(ids)]) if ids else []
    return {one: Incident.model_validate_json(document) for one, document in rows}


def read_incident(reader: Reader, incident_id: str) -> Incident:
    """Also one that was found afterwards."""
    ids = [incident_id]
    if found := find_incidents(reader, ids) or find_incidents(reader, ids, found_afterwards=True):
        return found[incident_id]
    raise NotFoundError(f"there is no incident {incident_id!r}")


def read_incidents(
    reader: Reader,
    *,
    only_open: bool = False,
    active_after: datetime | None = None,
    hindsight: bool = False,
) -> list[Incident]:
    """Incidents in the order they opened, leaving out those resolved before `active_after`.

    Without `hindsight`, one that was found afterwards comes only if it is marked as a data fault.
    So no forecast depends on whether anybody has looked at the history's incidents.
    """
    rows = reader.rows(
        f"""
        SELECT document FROM (
            SELECT id, opened_at, resolved_at, document FROM incidents
            UNION ALL {_PAST if hindsight else _PAST_FAULTS}
        )
        WHERE resolved_at IS NULL OR (NOT $only_open AND coalesce(resolved_at >= $after, true))
        ORDER BY opened_at, id
        """,
        {"only_open": only_open, "after": active_after},
    )
    return [Incident.model_validate_json(document) for (document,) in rows]


def read_judgements(reader: Reader) -> list[tuple[str, bool, str | None]]:
    """The id, acceptance and verdict of each incident that was accepted or marked."""
    return reader.rows(
        """
        SELECT id, (document ->> 'accepted')::BOOLEAN AS accepted,
               document ->> '$.mark.verdict' AS verdict
        FROM incidents WHERE accepted OR verdict IS NOT NULL
        UNION ALL SELECT id, false, verdict FROM past_incidents WHERE verdict IS NOT NULL
        ORDER BY id
        """
    )


def count_changes(reader: Reader, before: datetime) -> int:
    """How many times an incident had opened, grown or ended by some time."""
    return int(reader.value("SELECT count(*) FROM incident_events WHERE time < ?", [before]))


def read_events(reader: Reader, incident_id: str) -> pl.DataFrame:
    """An incident's `time`, `change` and `summary`, in the order they were recorded."""
    return reader.frame(
        "SELECT time, change, summary FROM incident_events WHERE incident = ? ORDER BY rowid",
        [incident_id],
    )
