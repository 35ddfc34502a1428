"""Writing counts. Each write also marks the days that it changed."""

from collections.abc import Sequence
from datetime import date, datetime

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.store.appending import append
from tapshift.store.database import Reader, Transaction
from tapshift.store.facts import write_fact
from tapshift.store.hashing import grouped

FINE_MINUTES = 5
PLACES = ("stop", "route", "mode", "category")  # With the time, what counts are kept apart by.
MEASURES = ("entries", "exits")
# A day that has gone leaves its revision behind, so that none is ever given twice.
NEXT_REVISION = """(
    SELECT 1 + greatest(max(revision), 0, (SELECT value::BIGINT FROM facts WHERE name = 'revision'))
    FROM days
)"""
ON_DAYS = "day BETWEEN $first AND $last AND day IN (SELECT unnest($days))"
# Every rider once, by the hour or by the day.
EVERY_COUNT = "(FROM hourly_counts UNION ALL BY NAME FROM daily_counts)"

_TABLES = ("fine_counts", "hourly_counts", "daily_counts")


def append_counts(transaction: Transaction, rows: pl.DataFrame, calendar: Calendar) -> None:
    """Add rows, with the columns of the tables of counts, to whatever is stored."""
    if rows.is_empty():
        return
    kind = ("minutes", "tapped", "load")
    uniform = all(rows[name].min() == rows[name].max() for name in kind)
    for alike in [rows] if uniform else rows.partition_by(*kind):
        minutes = alike["minutes"][0]
        if minutes < HOUR_MINUTES:
            append(transaction, "fine_counts", alike)
        if minutes == DAY_MINUTES:
            append(transaction, "daily_counts", alike)
        else:
            append(transaction, "hourly_counts", _by_hour(alike, calendar))
        _mark_days(transaction, alike)


def extend_day(
    transaction: Transaction,
    day: date,
    riders: int,
    newest: datetime,
    oldest: datetime,
    *,
    revision: int | None = None,
) -> bool:
    """Note that fine sums of taps were added to a day. False, with nothing done, if it is new."""
    # Only numbers and times are written in, and parameters would double the cost.
    updated = transaction.value(
        f"""
        UPDATE days SET minutes = lcm(minutes, {FINE_MINUTES}), appends = appends + 1,
            riders = riders + {riders}, revision = {revision or NEXT_REVISION},
            newest = greatest(newest, TIMESTAMPTZ '{newest}'),
            oldest = least(oldest, TIMESTAMPTZ '{oldest}')
        WHERE day = DATE '{day}'
        """
    )
    return bool(updated)


def read_counts(reader: Reader, days: Sequence[date], *, given_only: bool = False) -> pl.DataFrame:
    """All the riders of some days, once each, at the shortest interval that is stored."""
    wanted = f"{ON_DAYS} AND NOT tapped" if given_only else ON_DAYS
    return reader.frame(at_shortest_interval(wanted), on_days(days))


def rewrite_counts(
    transaction: Transaction, days: Sequence[date], rows: pl.DataFrame, calendar: Calendar
) -> None:
    """Make `rows` all that these days hold."""
    for table in _TABLES:
        transaction.run(f"DELETE FROM {table} WHERE {ON_DAYS}", on_days(days))
    _drop_days(transaction, days)
    append_counts(transaction, rows, calendar)


def remove_counts(
    transaction: Transaction, load: int, start: datetime, end: datetime, calendar: Calendar
) -> None:
    """Delete a load's intervals that start in [start, end)."""
    span = {"load": load, "start": start, "end": end}
    own = "load = $load AND time >= $start AND time < $end"
    days = transaction.frame(f"SELECT DISTINCT day FROM ({at_shortest_interval(own)})", span)["day"]
    if days.is_empty():
        return
    transaction.run(f"DELETE FROM fine_counts WHERE {own}", span)
    transaction.run(f"DELETE FROM daily_counts WHERE {own}", span)
    transaction.run(f"DELETE FROM hourly_counts WHERE {own} AND minutes = {HOUR_MINUTES}", span)
    # The span may cut an hour, so the hours are summed anew from the detail that is left.
    summed = f"{ON_DAYS} AND load = $load AND minutes < {HOUR_MINUTES}"
    changed = on_days(days.to_list()) | {"load": load}
    transaction.run(f"DELETE FROM hourly_counts WHERE {summed}", changed)
    for rows in transaction.frame(f"FROM fine_counts WHERE {summed}", changed).partition_by(
        "minutes", "tapped"
    ):
        append(transaction, "hourly_counts", _by_hour(rows, calendar))
    _drop_days(transaction, days.to_list())
    left = transaction.frame(
        f"""
        SELECT day, time, minutes, tapped,
               sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits
        FROM ({at_shortest_interval(ON_DAYS)}) GROUP BY ALL
        """,
        on_days(days.to_list()),
    )
    for alike in left.partition_by("minutes", "tapped"):
        _mark_days(transaction, alike)


def read_days(reader: Reader) -> pl.DataFrame:
    """Every day that has counts, however few."""
    return reader.frame("FROM days ORDER BY day")


def days_of_load(reader: Reader, load: int) -> list[date]:
    rows = reader.rows(f"SELECT DISTINCT day FROM {EVERY_COUNT} WHERE load = ? ORDER BY 1", [load])
    return [day for (day,) in rows]


def read_day_totals(reader: Reader) -> pl.DataFrame:
    """Rows of `day`, `entries` and `exits`."""
    return reader.frame(
        f"""
        SELECT day, sum(entries)::BIGINT AS entries, sum(exits)::BIGINT AS exits
        FROM {EVERY_COUNT} GROUP BY day ORDER BY day
        """
    )


def read_places(reader: Reader, kind: str) -> pl.Series:
    return reader.frame("SELECT place FROM places WHERE kind = ?", [kind])["place"]


def add_places(transaction: Transaction, kind: str, places: pl.Series) -> None:
    append(transaction, "places", places.to_frame("place"), kind=kind)


def drop_unused_places(transaction: Transaction) -> None:
    """Give back the room of the places that have no counts left, not even displaced ones."""
    for kind in PLACES:
        transaction.run(
            f"""
            DELETE FROM places WHERE kind = '{kind}' AND place NOT IN (
                SELECT DISTINCT {kind} FROM ({EVERY_COUNT} UNION ALL BY NAME FROM displaced_counts)
                WHERE {kind} IS NOT NULL
            )
            """
        )


def for_each_time(rows: pl.DataFrame, value: pl.Expr) -> pl.Series:
    """A function of the column `time`, worked out once for each distinct time."""
    if rows.height and rows["time"].min() == rows["time"].max():
        return rows.head(1).select(value).to_series().new_from_index(0, rows.height)
    distinct = rows["time"].unique().sort()
    values = distinct.to_frame().select(value).to_series()
    return values[distinct.search_sorted(rows["time"])]


def on_days(days: Sequence[date]) -> dict[str, object]:
    return {"first": min(days), "last": max(days), "days": list(days)}


def at_shortest_interval(wanted: str) -> str:
    return f"""
        FROM fine_counts WHERE {wanted}
        UNION ALL FROM hourly_counts WHERE {wanted} AND minutes = {HOUR_MINUTES}
        UNION ALL FROM daily_counts WHERE {wanted}
    """


def _drop_days(transaction: Transaction, days: Sequence[date]) -> None:
    write_fact(transaction, "revision", transaction.value(f"SELECT {NEXT_REVISION}"))
    transaction.run(f"DELETE FROM days WHERE {ON_DAYS}", on_days(days))


def _by_hour(rows: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    if rows["minutes"][0] == HOUR_MINUTES:
        return rows
    hour = for_each_time(rows, calendar.floor(pl.col("time"), HOUR_MINUTES))
    places = [kind for kind in PLACES if rows[kind].count()]
    alike = pl.col("day", "minutes", "tapped", "load").first()
    hours = grouped(rows.with_columns(time=hour), ["time", *places], alike, pl.col(MEASURES).sum())
    return hours.sort("time")


def _mark_days(transaction: Transaction, rows: pl.DataFrame) -> None:
    minutes, tapped = rows["minutes"][0], rows["tapped"][0]
    span = minutes + HOUR_MINUTES if minutes == DAY_MINUTES else minutes  # A day may last 25 hours.
    changed = rows.group_by("day").agg(
        riders=pl.col("entries").sum() + pl.col("exits").sum(),
        newest=pl.col("time").max(),
        oldest=pl.col("time").min(),
    )
    # Nearly every live batch ends here, at a fifth of the cost of the statement below.
    is_usual = tapped and minutes == FINE_MINUTES and changed.height == 1
    if is_usual and extend_day(transaction, *changed.row(0)):
        return
    transaction.run(
        f"""
        INSERT INTO days
        SELECT day, $minutes, riders, oldest, newest, {NEXT_REVISION},
               newest + to_minutes($span::INTEGER), 1
        FROM changed
        ON CONFLICT DO UPDATE SET
            minutes = lcm(minutes, excluded.minutes),
            riders = riders + excluded.riders,
            oldest = least(oldest, excluded.oldest),
            newest = greatest(newest, excluded.newest),
            revision = excluded.revision,
            given_until = greatest(given_until, excluded.given_until),
            appends = appends + 1
        """,
        {"minutes": minutes, "span": None if tapped else span},
        changed=changed,
    )
