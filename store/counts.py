"""Writing counts. Each write also marks the days that it changed."""

from collections.abc import Sequence
from datetime import date, datetime

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.store.appending import append
from tapshift.store.database import Reader, Transaction

FINE_MINUTES = 5
PLACES = ("stop", "route", "mode")
MEASURES = ("entries", "exits")
NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM days)"

_TABLES = ("fine_counts", "hourly_counts", "daily_counts")
_ON_DAYS = "day BETWEEN $first AND $last AND day IN (SELECT unnest($days))"


def append_counts(
    transaction: Transaction, rows: pl.DataFrame, calendar: Calendar, ids_since: date | None = None
) -> None:
    """Add rows, with the columns of the tables of counts, to whatever is stored."""
    if rows.is_empty():
        return
    uniform = all(rows[name].min() == rows[name].max() for name in ("minutes", "tapped"))
    for alike in [rows] if uniform else rows.partition_by("minutes", "tapped"):
        minutes = alike["minutes"][0]
        if minutes < HOUR_MINUTES:
            append(transaction, "fine_counts", alike)
        if minutes == DAY_MINUTES:
            append(transaction, "daily_counts", alike)
        else:
            append(transaction, "hourly_counts", _by_hour(alike, calendar))
        _mark_days(transaction, alike, ids_since)


def read_counts(reader: Reader, days: Sequence[date], *, given_only: bool = False) -> pl.DataFrame:
    """All the riders of some days, once each, at the shortest interval that is stored."""
    wanted = f"{_ON_DAYS} AND NOT tapped" if given_only else _ON_DAYS
    return reader.frame(
        f"""
        FROM fine_counts WHERE {wanted}
        UNION ALL FROM hourly_counts WHERE {wanted} AND minutes = {HOUR_MINUTES}
        UNION ALL FROM daily_counts WHERE {wanted}
        """,
        _on(days),
    )


def rewrite_counts(
    transaction: Transaction, days: Sequence[date], rows: pl.DataFrame, calendar: Calendar
) -> None:
    """Make `rows` all that these days hold."""
    for table in _TABLES:
        transaction.run(f"DELETE FROM {table} WHERE {_ON_DAYS}", _on(days))
    transaction.run(
        f"""
        UPDATE days SET minutes = {FINE_MINUTES}, riders = 0, newest = to_timestamp(0),
                        oldest = '9999-01-01',
                        given_until = NULL, appends = 0, revision = {NEXT_REVISION}
        WHERE {_ON_DAYS}
        """,
        _on(days),
    )
    append_counts(transaction, rows, calendar)


def read_days(reader: Reader) -> pl.DataFrame:
    """Every day that has counts, however few."""
    return reader.frame("FROM days ORDER BY day")


def guarded_days(reader: Reader, since: datetime) -> dict[date, bool]:
    """The days on which a tap from `since` on could count twice, each with whether that is
    because ids of the day have been forgotten, and not only because a file gave counts."""
    return dict(
        reader.rows(
            """
            SELECT day, coalesce(ids_since = '-infinity', false) AS forgotten FROM days
            WHERE given_until > $since OR (forgotten AND day >= $since::DATE - 2)
            """,
            {"since": since},
        )
    )


def read_places(reader: Reader, kind: str) -> pl.Series:
    return reader.frame("SELECT place FROM places WHERE kind = ?", [kind])["place"]


def add_places(transaction: Transaction, kind: str, places: pl.Series) -> None:
    append(transaction, "places", places.to_frame("place"), kind=kind)


def for_each_time(rows: pl.DataFrame, value: pl.Expr) -> pl.Series:
    """A function of the column `time`, worked out once for each distinct time."""
    if rows.height and rows["time"].min() == rows["time"].max():
        return rows.head(1).select(value).to_series().new_from_index(0, rows.height)
    distinct = rows["time"].unique().sort()
    values = distinct.to_frame().select(value).to_series()
    return values[distinct.search_sorted(rows["time"])]


def _on(days: Sequence[date]) -> dict[str, object]:
    return {"first": min(days), "last": max(days), "days": list(days)}


def _by_hour(rows: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    if rows["minutes"][0] == HOUR_MINUTES:
        return rows
    hour = for_each_time(rows, calendar.floor(pl.col("time"), HOUR_MINUTES))
    places = [kind for kind in PLACES if rows[kind].count()]
    return (
        rows.with_columns(time=hour)
        .group_by("time", *places)
        .agg(pl.col("day", "minutes", "tapped").first(), pl.col(MEASURES).sum())
        .sort("time")
    )


def _mark_days(transaction: Transaction, rows: pl.DataFrame, ids_since: date | None) -> None:
    minutes, tapped = rows["minutes"][0], rows["tapped"][0]
    span = minutes + HOUR_MINUTES if minutes == DAY_MINUTES else minutes  # A day may last 25 hours.
    changed = rows.group_by("day").agg(
        riders=pl.col("entries").sum() + pl.col("exits").sum(),
        newest=pl.col("time").max(),
        oldest=pl.col("time").min(),
    )
    if tapped and changed.height == 1:
        # Nearly every live batch ends here, at a fifth of the cost of the statement below.
        updated = transaction.value(
            f"""
            UPDATE days SET minutes = lcm(minutes, $5), riders = riders + $2, appends = appends + 1,
                newest = greatest(newest, $3), oldest = least(oldest, $4),
                ids_since = least(ids_since, $6), revision = {NEXT_REVISION}
            WHERE day = $1
            """,
            [*changed.row(0), minutes, ids_since],
        )
        if updated:
            return
    transaction.run(
        f"""
        INSERT INTO days
        SELECT day, $minutes, riders, oldest, newest, {NEXT_REVISION},
               newest + to_minutes($span::INTEGER), $ids_since, 1
        FROM changed
        ON CONFLICT DO UPDATE SET
            minutes = lcm(minutes, excluded.minutes),
            riders = riders + excluded.riders,
            oldest = least(oldest, excluded.oldest),
            newest = greatest(newest, excluded.newest),
            revision = excluded.revision,
            given_until = greatest(given_until, excluded.given_until),
            ids_since = least(ids_since, excluded.ids_since),
            appends = appends + 1
        """,
        {"minutes": minutes, "span": None if tapped else span, "ids_since": ids_since},
        changed=changed,
    )
