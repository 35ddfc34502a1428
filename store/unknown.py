"""Intervals whose counts a file left unknown. They are missing, which is not zero."""

from datetime import date

import polars as pl

from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES
from tapshift.store.appending import append
from tapshift.store.counts import EVERY_COUNT, MEASURES, NEXT_REVISION, PLACES, at_shortest_interval
from tapshift.store.database import Reader, Transaction

_SPAN = "day BETWEEN $1 AND $2"
_USUAL_DAYS = 28  # Looked back over, to learn how much an unknown count matters.


def write_unknown(transaction: Transaction, rows: pl.DataFrame, load: int) -> None:
    """`rows` have `day`, `time`, `minutes`, the places, and for each measure whether it is."""
    append(transaction, "unknown_counts", rows.unique(), load=load)
    _revise(transaction, load)


def drop_unknown(transaction: Transaction, load: int) -> None:
    _revise(transaction, load)
    transaction.run("DELETE FROM unknown_counts WHERE load = ?", [load])


def has_unknown(reader: Reader, first: date, last: date) -> bool:
    return bool(reader.value(f"SELECT count(*) FROM unknown_counts WHERE {_SPAN}", [first, last]))


def read_unknown(reader: Reader, first: date, last: date) -> pl.DataFrame | None:
    """The unknown counts of some days that no other load supplies, or None if none is stored.

    In place of each unknown measure stand the riders usual there at that hour, and null for a
    measure that is not unknown.
    """
    if not has_unknown(reader, first, last):
        return None
    places = ", ".join(PLACES)

    def same(other: str) -> str:
        return " AND ".join(f"{other}.{kind} IS NOT DISTINCT FROM u.{kind}" for kind in PLACES)

    def hour(rows: str) -> str:
        return f"if({rows}.minutes = {DAY_MINUTES}, -1, hour({rows}.time::TIMESTAMP))"

    guesses = ", ".join(
        f"""if(u.{name} AND coalesce(sum(given.{name}), 0) = 0,
               coalesce(any_value(usual.{name}), 0) * least(u.minutes / {HOUR_MINUTES}, 1), NULL
            ) AS {name}"""
        for name in MEASURES
    )
    return reader.frame(
        f"""
        WITH u AS (SELECT DISTINCT * FROM unknown_counts WHERE {_SPAN}),
        usual AS (
            SELECT {places}, {hour("c")} AS hour, avg(entries) AS entries, avg(exits) AS exits
            FROM {EVERY_COUNT} AS c SEMI JOIN u ON {same("c")}
            WHERE c.day BETWEEN $1::DATE - {_USUAL_DAYS} AND $2 GROUP BY ALL
        )
        SELECT u.day, u.time, {", ".join(f"u.{kind}" for kind in PLACES)}, {guesses}
        FROM u
        LEFT JOIN usual ON {same("usual")} AND usual.hour = {hour("u")}
        LEFT JOIN ({at_shortest_interval(_SPAN)}) AS given
               ON given.day = u.day AND {same("given")} AND given.load <> u.load
              AND given.time < u.time + to_minutes(u.minutes)
              AND u.time < given.time + to_minutes(given.minutes)
        GROUP BY u.day, u.time, u.minutes, u.entries, u.exits,
                 {", ".join(f"u.{kind}" for kind in PLACES)}
        """,
        [first, last],
    )


def _revise(transaction: Transaction, load: int) -> None:
    transaction.run(
        f"""UPDATE days SET revision = {NEXT_REVISION}
            WHERE day IN (SELECT day FROM unknown_counts WHERE load = ?)""",
        [load],
    )
