"""Intervals whose counts a file left unknown. They are missing, which is not zero."""

from datetime import date

import polars as pl

from tapshift.store.appending import append
from tapshift.store.counts import MEASURES, NEXT_REVISION, PLACES, at_shortest_interval
from tapshift.store.database import Reader, Transaction

_SPAN = "day BETWEEN $first AND $last"


def write_unknown(transaction: Transaction, rows: pl.DataFrame, load: int) -> None:
    """`rows` have `day`, `time`, `minutes`, the places, and for each measure whether it is."""
    append(transaction, "unknown_counts", rows.unique(), load=load)
    _revise(transaction, load)


def drop_unknown(transaction: Transaction, load: int) -> None:
    _revise(transaction, load)
    transaction.run("DELETE FROM unknown_counts WHERE load = ?", [load])


def unknown_sql(reader: Reader, first: date, last: date) -> str | None:
    """SQL for the rows of `$first` to `$last` that no other load makes up for, if there are any."""
    span = {"first": first, "last": last}
    if not reader.value(f"SELECT count(*) FROM unknown_counts WHERE {_SPAN}", span):
        return None
    same = " AND ".join(f"given.{kind} IS NOT DISTINCT FROM u.{kind}" for kind in PLACES)
    still = ", ".join(
        f"u.{name} AND coalesce(sum(given.{name}), 0) = 0 AS {name}" for name in MEASURES
    )
    return f"""(
        SELECT u.day, u.time, u.minutes, {", ".join(f"u.{kind}" for kind in PLACES)}, {still}
        FROM unknown_counts AS u LEFT JOIN ({at_shortest_interval(_SPAN)}) AS given
          ON given.day = u.day AND {same} AND given.load <> u.load
         AND given.time < u.time + to_minutes(u.minutes)
         AND u.time < given.time + to_minutes(given.minutes)
        WHERE u.{_SPAN}
        GROUP BY u.day, u.time, u.minutes, u.entries, u.exits, u.load,
                 {", ".join(f"u.{kind}" for kind in PLACES)}
    )"""


def _revise(transaction: Transaction, load: int) -> None:
    transaction.run(
        f"""UPDATE days SET revision = {NEXT_REVISION}
            WHERE day IN (SELECT day FROM unknown_counts WHERE load = ?)""",
        [load],
    )
