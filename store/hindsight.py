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
    checksums = {day: checksum for day, (_, checksum) in _checksums(reader).items()}
    return {day: checksum for day, checksum in checksums.items() if checksum is not None}


def keep_checksums(transaction: Transaction) -> None:
    """So that only the days that change are read again: a year of a large network takes seconds."""
    kept = {str(day): pair for day, pair in _checksums(transaction).items()}
    write_fact(transaction, "day_checksums", kept)


def _checksums(reader: Reader) -> dict[date, tuple[int, int | None]]:
    """Each day's revision, and its checksum unless all its counts came live."""
    kept = read_fact(reader, "day_checksums") or {}
    revisions: dict[date, int] = dict(reader.rows("SELECT day, revision FROM days ORDER BY day"))
    checksums = {
        day: checksum
        for text, (revision, checksum) in kept.items()
        if revisions.get(day := date.fromisoformat(text)) == revision
    }
    if changed := [day for day in revisions if day not in checksums]:
        checksums |= reader.rows(
            f"""
            SELECT day, sum(hash(stop, route, category)::HUGEINT % 1000003 * (entries + 3 * exits))
            FROM {WHOLE_DAYS} WHERE day BETWEEN ? AND ? AND day IN ? GROUP BY day
            HAVING bool_or(load IN (SELECT load FROM loads WHERE source IN ('file', 'upgrade')))
            """,
            [changed[0], changed[-1], changed],
        )
    return {day: (revision, checksums.get(day)) for day, revision in revisions.items()}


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
