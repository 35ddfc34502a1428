"""Taps that stand only in the counts: those that have been forgotten, and those of format 1."""

from datetime import date, datetime

import polars as pl

from tapshift.calendar import INSTANT, Calendar
from tapshift.store.counts import EVERY_COUNT, FINE_MINUTES
from tapshift.store.database import Reader, Transaction
from tapshift.store.facts import read_fact
from tapshift.store.taps import Hashes, counted_taps

_SLOT_SECONDS = FINE_MINUTES * 60
_AGED = ("tap_runs", "spare_taps", "bare_ids", "displaced_counts", "claims")


def guarded_days(reader: Reader, since: datetime) -> pl.DataFrame:
    """The days on which a tap from `since` on could count twice with no stored tap to show it.

    A row has the columns of `untraced_days`, or, where a file gave counts, only its `day`.
    """
    return reader.frame(
        """
        FROM untraced_days WHERE until > $1
        UNION ALL BY NAME SELECT day FROM days WHERE given_until > $1
        """,
        [since],
    )


def read_untraced(reader: Reader) -> pl.DataFrame:
    return reader.frame("FROM untraced_days")


def last_bare_second(reader: Reader) -> int:
    """No tap that format 1 counted is later than this."""
    return int(read_fact(reader, "last_bare_second") or 0)


def find_bare_ids(reader: Reader, hashes: Hashes) -> Hashes:
    wanted = pl.DataFrame({"hash": hashes})
    found = reader.frame("SELECT hash FROM bare_ids SEMI JOIN wanted USING (hash)", wanted=wanted)
    return found["hash"].to_numpy()


def has_taps_from(reader: Reader, before: date) -> bool:
    return any(
        reader.value(f"SELECT 1 FROM {table} WHERE arrived < ? LIMIT 1", [before])
        for table in _AGED
    )


def forget_taps(transaction: Transaction, before: date, calendar: Calendar) -> None:
    """Drop what was kept of the taps that arrived before a date, and mark their days.

    Whatever was displaced before then can no longer come back.
    """
    slots = transaction.frame(
        f"""
        SELECT DISTINCT load, floor(second / {_SLOT_SECONDS})::BIGINT * {_SLOT_SECONDS} AS second
        FROM {counted_taps("arrived < ?")}
        """,
        [before],
    ).with_columns(time=(pl.col("second") * 10**6).cast(INSTANT))
    days = slots.group_by("load", day=calendar.service_days(pl.col("time"))).agg(
        until=pl.col("time").max() + pl.duration(minutes=FINE_MINUTES)
    )
    transaction.insert("untraced_days", days.with_columns(forgotten=True))
    transaction.run(
        "UPDATE untraced_days SET forgotten = true, ids_since = NULL WHERE ids_since < ?", [before]
    )
    for table in _AGED:
        transaction.run(f"DELETE FROM {table} WHERE arrived < ?", [before])


def drop_untraced(transaction: Transaction, load: int) -> None:
    """Unmark the days on which a load has no counts left."""
    transaction.run(
        f"""
        DELETE FROM untraced_days WHERE load = $1 AND day NOT IN (
            SELECT DISTINCT day FROM ({EVERY_COUNT} UNION ALL BY NAME FROM displaced_counts)
            WHERE load = $1
        )
        """,
        [load],
    )
    transaction.run(
        "DELETE FROM bare_ids WHERE NOT EXISTS (FROM untraced_days WHERE ids_since IS NOT NULL)"
    )
