"""The live detector's saved state, and who serves each stop."""

import polars as pl

from tapshift.periods import Period
from tapshift.store.database import Reader, Transaction


def read_detector(reader: Reader) -> str | None:
    document: str | None = reader.value("SELECT document FROM detector")
    return document


def write_detector(transaction: Transaction, document: str) -> None:
    transaction.run("DELETE FROM detector")
    transaction.run("INSERT INTO detector VALUES (?)", [document])


def read_service(reader: Reader, period: Period) -> pl.DataFrame:
    """Entries in a period by `stop`, `route` and `mode`, any of which may be null."""
    return reader.frame(
        """
        WITH sums AS (
            SELECT stop, route, mode, sum(entries) AS entries
            FROM (FROM hourly_counts UNION ALL BY NAME FROM daily_counts)
            WHERE day BETWEEN ? AND ?
            GROUP BY ALL
        )
        SELECT coalesce(own.station, sums.stop) AS stop, route,
               coalesce(sums.mode, own.mode, station.mode) AS mode, sum(entries)::BIGINT AS entries
        FROM sums
        LEFT JOIN stops AS own ON own.stop = sums.stop
        LEFT JOIN stops AS station ON station.stop = own.station
        GROUP BY ALL
        """,
        [period.first, period.last],
    )


def read_accepted_ids(reader: Reader) -> list[str]:
    """The incidents that ended by becoming the new normal."""
    rows = reader.rows(
        "SELECT id FROM incidents WHERE (document ->> 'accepted')::BOOLEAN ORDER BY id"
    )
    return [incident_id for (incident_id,) in rows]
