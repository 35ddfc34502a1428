"""What replacements have cleared, kept so that unloading them can bring it back."""

from collections.abc import Sequence
from datetime import date, datetime

import polars as pl

from tapshift.store.appending import append
from tapshift.store.counts import MEASURES, ON_DAYS, PLACES, on_days
from tapshift.store.database import Reader, Transaction
from tapshift.store.loads import Origin
from tapshift.store.pending import PENDING
from tapshift.store.taps import HOUR_SECONDS, counted_taps, drop_taps, timed, write_spares

_TAPS_AT_ONCE = 500_000
_PICKED = "rowid IN (SELECT row FROM picked)"


def write_displaced(transaction: Transaction, rows: pl.DataFrame, **shared: object) -> None:
    append(transaction, "displaced_counts", rows, **shared)


def take_displaced(transaction: Transaction, by: int, days: Sequence[date]) -> pl.DataFrame:
    """Remove and return the counts that a load displaced on some days."""
    wanted = f"FROM displaced_counts WHERE displaced_by = $by AND {ON_DAYS}"
    rows = transaction.frame(
        f"SELECT * EXCLUDE (displaced_by) {wanted}", on_days(days) | {"by": by}
    )
    transaction.run(f"DELETE {wanted}", on_days(days) | {"by": by})
    return rows


def claimed_days(reader: Reader, load: int | None = None) -> list[date]:
    """The days from which something is displaced: by any load, or by this one."""
    rows = reader.rows(
        """
        SELECT day FROM claims WHERE coalesce(load = $1, true)
        UNION SELECT day FROM displaced_counts WHERE coalesce(displaced_by = $1, true) ORDER BY day
        """,
        [load],
    )
    return [day for (day,) in rows]


def write_claims(transaction: Transaction, claims: pl.DataFrame, load: int, today: date) -> None:
    rows = claims.select("day", "time", *PLACES, *MEASURES, "minutes")
    append(transaction, "claims", rows, load=load, arrived=today)


def read_claims(reader: Reader, days: Sequence[date], after: int) -> pl.DataFrame:
    return reader.frame(
        f"FROM claims WHERE {ON_DAYS} AND load > $after ORDER BY load",
        on_days(days) | {"after": after},
    )


def read_spares(reader: Reader, table: str, start: datetime, end: datetime) -> pl.DataFrame:
    """The spare or the pending taps of a span, each with the `row` by which it can be picked."""
    span = [int(start.timestamp()), int(end.timestamp())]
    return timed(
        reader.frame(f"SELECT *, rowid AS row FROM {table} WHERE second >= ? AND second < ?", span)
    )


def displace_spares(
    transaction: Transaction, table: str, picked: pl.DataFrame, by: int, today: date
) -> None:
    """Make rows of `read_spares` wait for a load to go."""
    if picked.height:
        write_displaced_taps(transaction, picked, by, today)
        transaction.run(f"DELETE FROM {table} WHERE {_PICKED}", picked=picked.select("row"))


def write_displaced_taps(
    transaction: Transaction, taps: pl.DataFrame, by: int, today: date
) -> None:
    for origin, rows in taps.group_by("load", "file"):
        write_spares(transaction, rows, Origin(*origin), today, displaced_by=by)


def remove_taps(transaction: Transaction, load: int, start: datetime, end: datetime) -> None:
    """Delete a load's taps in [start, end), and make the spares that repeated them pending."""
    span = {"load": load, "start": int(start.timestamp()), "end": int(end.timestamp())}
    within = "second >= $start AND second < $end"
    transaction.run(f"DELETE FROM spare_taps WHERE load = $load AND {within}", span)
    own = f"FROM {counted_taps('load = $load AND hour BETWEEN $first AND $last')}"
    place = "second, coalesce(stop, '')"
    twins = f"id IN (SELECT id {own}) OR ({place}) IN (SELECT {place} {own})"
    timely = f"floor(second / {HOUR_SECONDS}) BETWEEN $first AND $last"
    for first, last in _spare_hours(transaction, load):
        which = f"displaced_by IS NULL AND {within} AND {timely} AND ({twins})"
        _make_pending(transaction, which, span | {"first": first, "last": last})
    hour = f"hour::BIGINT * {HOUR_SECONDS}"
    whole = f"{hour} >= $start AND {hour} + {HOUR_SECONDS} <= $end"
    transaction.run(f"DELETE FROM tap_runs WHERE load = $load AND {whole}", span)
    cut = counted_taps(f"load = $load AND {hour} + {HOUR_SECONDS} > $start AND {hour} < $end")
    drop_taps(transaction, timed(transaction.frame(f"FROM {cut} WHERE {within}", span)))


def release_taps(transaction: Transaction, by: int, origin: Origin | None = None) -> None:
    """Make pending the taps that a load displaced: all of them, or one origin's."""
    own = "" if origin is None else " AND load = $load AND file = $file"
    given = {"by": by} | (origin._asdict() if origin else {})
    _make_pending(transaction, f"displaced_by = $by AND load != $by{own}", given)


def neighbours(reader: Reader, first: int, last: int, load: int) -> list[Origin]:
    """The origins whose taps end as a load's span of seconds begins, or begin as it ends, within
    the hour. They share a cut with it, and none of their taps is in it."""
    near = f"hour BETWEEN $1 // {HOUR_SECONDS} - 2 AND $2 // {HOUR_SECONDS} + 2"
    rows = reader.rows(
        f"""
        SELECT load, file FROM (
            SELECT load, file, min(second) AS start, max(second) AS finish
            FROM ({_every_tap(near)}) WHERE load != $3 GROUP BY load, file
        )
        WHERE finish BETWEEN $1 - {HOUR_SECONDS} AND $1 AND start < $1 AND finish < $2
           OR start BETWEEN $2 AND $2 + {HOUR_SECONDS} AND finish > $2 AND start > $1
        """,
        [first, last, load],
    )
    return [Origin(*row) for row in rows]


def neighbours_of(reader: Reader, load: int) -> list[Origin]:
    """As `neighbours`, for a load that is stored."""
    ((first, last),) = reader.rows(
        f"SELECT min(second), max(second) FROM ({_every_tap('load = $1')}) WHERE load = $1", [load]
    )
    return [] if first is None else neighbours(reader, first, last, load)


def drop_displaced(transaction: Transaction, load: int, start: datetime, end: datetime) -> None:
    """Delete a load's own displaced counts, and its claims, in [start, end)."""
    for table in ("displaced_counts", "claims"):
        transaction.run(
            f"DELETE FROM {table} WHERE load = ? AND time >= ? AND time < ?", [load, start, end]
        )


def _every_tap(runs: str) -> str:
    """SQL for the counted taps of some runs, and for all that are spare or pending."""
    return " UNION ALL BY NAME ".join([counted_taps(runs), "FROM spare_taps", f"FROM {PENDING}"])


def _spare_hours(reader: Reader, load: int) -> list[tuple[int, int]]:
    """The hours in which a load has taps and there are spares, as spans that fit in memory."""
    return reader.rows(
        f"""
        SELECT min(hour), max(hour) FROM (
            SELECT hour, sum(sum(len(seconds))) OVER (ORDER BY hour) // {_TAPS_AT_ONCE} AS part
            FROM tap_runs WHERE load = ? GROUP BY hour
        )
        WHERE hour IN (SELECT DISTINCT floor(second / {HOUR_SECONDS}) FROM spare_taps)
        GROUP BY part
        """,
        [load],
    )


def _make_pending(transaction: Transaction, which: str, parameters: dict[str, int]) -> None:
    spares = f"FROM spare_taps WHERE {which}"
    transaction.run(
        f"INSERT INTO {PENDING} BY NAME SELECT * EXCLUDE (displaced_by) {spares}", parameters
    )
    transaction.run(f"DELETE {spares}", parameters)
