"""The incidents found afterwards in loaded history, and the days that were searched for them."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime

import polars as pl

from tapshift.incidents import Incident
from tapshift.store.database import Reader, Transaction
from tapshift.store.facts import read_fact, write_fact
from tapshift.store.resolving import WHOLE_DAYS


def read_loaded_days(reader: Reader) -> dict[date, int]:
    """For each day that has counts from files, oldest first, a checksum of its riders by place."""
    return dict(
        reader.rows(
            f"""
            SELECT day, sum(hash(stop, route, category)::HUGEINT % 1000003 * (entries + 3 * exits))
            FROM {WHOLE_DAYS} GROUP BY day
            HAVING bool_or(load IN (SELECT load FROM loads WHERE source IN ('file', 'upgrade')))
               AND day IN (SELECT day FROM days)
            ORDER BY day
            """
        )
    )


def read_reviewed(reader: Reader) -> dict[date, str]:
    """The fingerprint that each day had when it was searched."""
    stored = read_fact(reader, "reviewed_days") or {}
    return {date.fromisoformat(day): fingerprint for day, fingerprint in stored.items()}


def write_reviewed(transaction: Transaction, days: Mapping[date, str]) -> None:
    write_fact(transaction, "reviewed_days", {str(day): one for day, one in days.items()})


def read_past_incidents(reader: Reader) -> list[Incident]:
    rows = reader.rows("SELECT document FROM past_incidents ORDER BY opened_at, id")
    return [Incident.model_validate_json(document) for (document,) in rows]


def replace_past_incidents(
    transaction: Transaction, after: datetime, incidents: Sequence[Incident]
) -> None:
    """These take the place of all that opened after some time. A user's mark is never lost."""
    stored = read_past_incidents(transaction)
    marks = {one.id: one.mark for one in stored if one.mark}
    transaction.run("DELETE FROM past_incidents WHERE opened_at > ? AND verdict IS NULL", [after])
    write_past_incidents(
        transaction, [one.model_copy(update={"mark": marks.get(one.id)}) for one in incidents]
    )


def write_past_incidents(transaction: Transaction, incidents: Sequence[Incident]) -> None:
    if not incidents:
        return
    rows = pl.DataFrame(
        {
            "id": [one.id for one in incidents],
            "opened_at": [one.opened_at for one in incidents],
            "resolved_at": [one.resolved_at for one in incidents],
            "verdict": pl.Series([one.verdict for one in incidents], dtype=pl.String),
            "document": [one.model_dump_json() for one in incidents],
        }
    )
    transaction.run("DELETE FROM past_incidents WHERE id IN (SELECT id FROM found)", found=rows)
    transaction.insert("past_incidents", rows)
