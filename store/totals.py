"""Intake totals that never go down, as Prometheus expects of a counter."""

from dataclasses import dataclass

from tapshift.store.database import Reader


@dataclass(frozen=True)
class Total:
    source: str
    outcome: str  # counted, repeated, ignored, or the reason for rejecting.
    records: int
    unlocated: int
    last_arrival: float  # Seconds since the epoch, as is the next.
    newest_tap: float


def read_intake_totals(reader: Reader) -> list[Total]:
    """Unlike in `read_tallies`, a reject that was read again stays among the rejected."""
    rows = reader.rows(
        """
        SELECT source, outcome, sum(records), sum(unlocated),
               epoch(max(arrived)), coalesce(epoch(max(newest)), 0)
        FROM tallies WHERE records > 0 GROUP BY source, outcome ORDER BY source, outcome
        """
    )
    return [Total(*row) for row in rows]
