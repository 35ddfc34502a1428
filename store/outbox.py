"""Messages on their way to delivery targets, and what became of them.

A message is `pending` until it is `delivered` or `dropped`. Before that it may be `held`, which
is the only state in which it can be taken back.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import polars as pl

from tapshift.incidents import Change, Incident, Severity
from tapshift.store.database import Reader, Transaction

Outcome = Literal["delivered", "failed", "dropped"]
_STATE_AFTER: dict[Outcome, str] = {
    "delivered": "delivered",
    "failed": "pending",
    "dropped": "dropped",
}


@dataclass(frozen=True)
class Queued:
    position: int
    target: str
    id: str
    change: Change
    incident: Incident
    attempts: int
    refusals: int
    due_at: datetime


def enqueue(
    transaction: Transaction,
    targets: Iterable[str],
    incident: Incident,
    change: Change,
    now: datetime,
    held_until: datetime | None = None,
) -> None:
    document = incident.model_dump_json()
    message = "msg_" + hashlib.sha256(f"{change} {document}".encode()).hexdigest()[:32]
    state = "held" if held_until else "pending"
    for target in targets:
        transaction.run(
            """
            INSERT INTO outbox
                (target, message, incident, change, document, state, queued_at, due_at)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)
            """,
            [target, message, incident.id, change, document, state, now, held_until or now],
        )


def withdraw_held(transaction: Transaction, incident_id: str) -> None:
    transaction.run("DELETE FROM outbox WHERE incident = ? AND state = 'held'", [incident_id])


def any_held(reader: Reader, due_by: datetime) -> bool:
    return bool(reader.value("SELECT 1 FROM outbox WHERE state = 'held' AND due_at <= ?", [due_by]))


def release_held(transaction: Transaction, due_by: datetime) -> None:
    transaction.run(
        "UPDATE outbox SET state = 'pending' WHERE state = 'held' AND due_at <= ?", [due_by]
    )


def targets_told(reader: Reader, incident_id: str) -> list[str]:
    """The targets that have heard of an incident, or are sure to."""
    rows = reader.rows(
        """
        SELECT DISTINCT target FROM outbox
        WHERE incident = ? AND state IN ('pending', 'delivered') ORDER BY target
        """,
        [incident_id],
    )
    return [target for (target,) in rows]


def incidents_told(reader: Reader, target: str, ended_after: datetime) -> list[Incident]:
    """The newest state of the incidents that reached a target: those still open, and those
    whose end reached it after a time."""
    rows = reader.rows(
        """
        SELECT incidents.document FROM incidents
        SEMI JOIN outbox ON incident = id AND target = ? AND state = 'delivered'
            AND (resolved_at IS NULL OR (change = 'resolved' AND finished_at > ?))
        ORDER BY opened_at, id
        """,
        [target, ended_after],
    )
    return [Incident.model_validate_json(document) for (document,) in rows]


def last_severity(reader: Reader, target: str, incident_id: str) -> Severity | None:
    """As the target last heard it. It is all that a finished message keeps of its document."""
    severity: Severity | None = reader.value(
        """
        SELECT document ->> 'severity' FROM outbox
        WHERE target = ? AND incident = ? AND state = 'delivered' ORDER BY position DESC LIMIT 1
        """,
        [target, incident_id],
    )
    return severity


def targets_due(reader: Reader, now: datetime) -> dict[str, bool]:
    """For each target with pending messages, whether it is time to try the first."""
    rows = reader.rows(
        """
        SELECT target, arg_min(due_at, position) <= ? FROM outbox
        WHERE state = 'pending' GROUP BY target
        """,
        [now],
    )
    return dict(rows)


def first_pending(reader: Reader, target: str) -> Queued | None:
    rows = reader.rows(
        """
        SELECT position, message, change, document, attempts, refusals, epoch(due_at)
        FROM outbox WHERE target = ? AND state = 'pending' ORDER BY position LIMIT 1
        """,
        [target],
    )
    if not rows:
        return None
    position, message, change, document, attempts, refusals, due = rows[0]
    incident, due_at = Incident.model_validate_json(document), datetime.fromtimestamp(due, UTC)
    return Queued(position, target, message, change, incident, attempts, refusals, due_at)


def write_attempt(
    transaction: Transaction,
    message: Queued,
    outcome: Outcome,
    time: datetime,
    error: str | None = None,
    refusals: int = 0,
) -> None:
    """`time` is when the message was done with, or after a failure when to try again."""
    transaction.run(
        """
        UPDATE outbox SET state = $state, attempts = attempts + 1, refusals = $refusals,
            error = $error, due_at = $time,
            finished_at = if($state = 'pending', NULL, $time),
            document = if($state = 'pending', document, json_object('severity', $severity)::VARCHAR)
        WHERE position = $position
        """,
        {
            "state": _STATE_AFTER[outcome],
            "severity": message.incident.severity,
            "refusals": refusals,
            "error": error,
            "time": time,
            "position": message.position,
        },
    )
    tally(transaction, message.target, outcome)


def drop_expired(transaction: Transaction, queued_before: datetime, now: datetime) -> list[str]:
    """Give up on old messages, and return the target of each.

    The end of an incident never expires for a target that got its opening.
    """
    rows = transaction.rows(
        """
        UPDATE outbox SET state = 'dropped', finished_at = ?, document = NULL, error = 'expired'
        WHERE state IN ('held', 'pending') AND queued_at < ? AND NOT (
            change = 'resolved' AND EXISTS (
                FROM outbox AS earlier WHERE earlier.state = 'delivered'
                AND earlier.incident = outbox.incident AND earlier.target = outbox.target
            )
        )
        RETURNING target
        """,
        [now, queued_before],
    )
    for (target,) in rows:
        tally(transaction, target, "dropped")
    return [target for (target,) in rows]


def forget(transaction: Transaction, resolved_before: datetime) -> None:
    """Delete the messages about incidents that ended long ago."""
    transaction.run(
        """
        DELETE FROM outbox WHERE queued_at < $before
        AND incident IN (SELECT id FROM incidents WHERE resolved_at < $before)
        """,
        {"before": resolved_before},
    )


def read_deliveries(reader: Reader, incident_id: str) -> pl.DataFrame:
    return reader.frame(
        """
        SELECT target, change, state, attempts, queued_at, finished_at, error, message
        FROM outbox WHERE incident = ? ORDER BY position
        """,
        [incident_id],
    )


def tally(transaction: Transaction, target: str, outcome: Outcome) -> None:
    transaction.run(
        "INSERT INTO delivery_totals VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET total = total + 1",
        [target, outcome],
    )
