"""What each watch found in each of its windows, and how far it has got."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from datetime import date, datetime
from typing import Literal

import polars as pl

from tapshift.store.database import Reader, Transaction

Found = Literal["movers", "patterns"]
_RESULT_TABLES = ("watch_windows", "watch_movers", "watch_patterns")
_IDENTITY: dict[Found, str] = {"movers": "stop, direction", "patterns": 'period, "order"'}


@dataclass(frozen=True)
class Searched:
    watch: str
    day: date
    fingerprint: str
    baseline_days: Sequence[date]
    current_days: Sequence[date]
    notes: Sequence[str]


def read_feed_outages(reader: Reader) -> list[tuple[datetime, datetime | None]]:
    """When each `feed` incident began, and when it ended if it has."""
    outages = reader.frame(
        """SELECT (document ->> 'since')::TIMESTAMPTZ AS since, resolved_at
           FROM incidents WHERE kind = 'feed'
           AND (document ->> 'measure') IS DISTINCT FROM 'exits'"""
    )
    return outages.rows()


def read_states(reader: Reader) -> dict[str, str]:
    return dict(reader.rows("SELECT watch, state FROM watch_states"))


def write_state(transaction: Transaction, watch: str, state: str) -> None:
    transaction.run("INSERT OR REPLACE INTO watch_states VALUES (?, ?)", [watch, state])


def forget_watch(transaction: Transaction, watch: str) -> None:
    for table in ("watch_states", *_RESULT_TABLES):
        transaction.run(f"DELETE FROM {table} WHERE watch = ?", [watch])


def forget_windows(transaction: Transaction, watch: str, days: Iterable[date]) -> None:
    parameters = [watch, list(days)]
    for table in _RESULT_TABLES:
        transaction.run(
            f"DELETE FROM {table} WHERE watch = ? AND day IN (SELECT unnest(?::DATE[]))", parameters
        )


def write_result(
    transaction: Transaction, window: Searched, movers: pl.DataFrame, patterns: pl.DataFrame
) -> None:
    forget_windows(transaction, window.watch, [window.day])
    transaction.run("INSERT INTO watch_windows VALUES (?, ?, ?, ?, ?, ?)", astuple(window))
    for table, rows in (("watch_movers", movers), ("watch_patterns", patterns)):
        if not rows.is_empty():
            keyed = rows.with_columns(watch=pl.lit(window.watch), day=window.day)
            transaction.insert(table, keyed.with_row_index("position"))


def read_windows(reader: Reader, watch: str) -> list[Searched]:
    """Oldest first."""
    rows = reader.rows("FROM watch_windows WHERE watch = ? ORDER BY day", [watch])
    return [Searched(*row) for row in rows]


def read_found(reader: Reader, found: Found, watch: str, day: date | None) -> pl.DataFrame:
    """One window's movers or patterns, strongest first."""
    return reader.frame(
        f"""SELECT * EXCLUDE (watch, day, position) FROM watch_{found}
            WHERE watch = ? AND day = ? ORDER BY position""",
        [watch, day],
    )


def read_runs(reader: Reader, found: Found, watch: str, until: date, most: int) -> pl.DataFrame:
    """Each unbroken run of windows that had a mover or a pattern, newest first.

    It `appeared` in one window and had `faded` by another, which is null while it lasts. Its other
    columns are those of the last window that had it.
    """
    identity = _IDENTITY[found]
    return reader.frame(
        f"""
        WITH windows AS (
            SELECT day, row_number() OVER by_day AS number, lead(day) OVER by_day AS next_day
            FROM watch_windows WHERE watch = $watch AND day <= $until
            WINDOW by_day AS (ORDER BY day)
        ), seen AS (
            SELECT *, number - row_number() OVER (PARTITION BY {identity} ORDER BY day) AS streak
            FROM watch_{found} JOIN windows USING (day) WHERE watch = $watch
        )
        SELECT min(day) OVER run AS appeared, next_day AS faded, count(*) OVER run AS windows,
               * EXCLUDE (watch, day, position, number, next_day, streak)
        FROM seen WINDOW run AS (PARTITION BY {identity}, streak)
        QUALIFY day = max(day) OVER run
        ORDER BY day DESC, position LIMIT $most
        """,
        {"watch": watch, "until": until, "most": most},
    )
