"""Dropping what has outlived its use, and merging what was written in small pieces."""

from datetime import date, datetime

from tapshift.calendar import HOUR_MINUTES
from tapshift.store.counts import NEXT_REVISION
from tapshift.store.database import Reader, Transaction


def has_fine_counts(reader: Reader, before: date) -> bool:
    return bool(reader.value("SELECT count(*) FROM fine_counts WHERE day < ?", [before]))


def drop_fine_counts(transaction: Transaction, before: date) -> None:
    """Leave the days before a date with their hourly sums alone."""
    transaction.run("DELETE FROM fine_counts WHERE day < ?", [before])
    transaction.run(
        "UPDATE hourly_counts SET minutes = $2 WHERE day < $1 AND minutes < $2",
        [before, HOUR_MINUTES],
    )
    transaction.run(
        f"""
        UPDATE days SET minutes = {HOUR_MINUTES}, revision = {NEXT_REVISION}
        WHERE day < ? AND minutes < {HOUR_MINUTES}
        """,
        [before],
    )


def merge_counts(transaction: Transaction, day: date) -> None:
    """Leave a day one row for each key. Its sums stay as they are, and so does its revision."""
    sums = "* REPLACE (sum(entries) AS entries, sum(exits) AS exits)"
    for table in ("fine_counts", "hourly_counts"):
        _merge(
            transaction,
            table,
            sums,
            "day = ?",
            day,
        )
    transaction.run("UPDATE days SET appends = 1 WHERE day = ?", [day])


def merge_accounts(transaction: Transaction, now: datetime) -> None:
    """Sum tallies and lateness by the minute, and the tallies of earlier days by the day."""
    minute = "date_trunc('minute', arrived::TIMESTAMP)"
    slot = f"if(arrived > $1 - INTERVAL 1 DAY, {minute}, arrived::TIMESTAMP::DATE)"
    _merge(
        transaction,
        "tallies",
        "source, max(arrived), outcome, sum(records), sum(unlocated), max(newest)",
        "arrived < $1",
        now,
        # What a retry took back stays apart, so that the metrics' counters never go down.
        f"source, outcome, sign(records), {slot}",
    )
    _merge(
        transaction,
        "lateness",
        "max(arrived), mode, seconds, sum(taps)",
        "arrived > $1 - INTERVAL 3 HOURS",
        now,
        f"mode, seconds, {minute}",
    )


def drop_accounts(
    transaction: Transaction, rejects_before: datetime, lateness_before: datetime
) -> None:
    transaction.run("DELETE FROM rejects WHERE arrived < ?", [rejects_before])
    transaction.run("DELETE FROM lateness WHERE arrived < ?", [lateness_before])


def _merge(
    transaction: Transaction, table: str, sums: str, rows: str, value: date, key: str = "ALL"
) -> None:
    transaction.run(
        f"CREATE TEMP TABLE merged AS SELECT {sums} FROM {table} WHERE {rows} GROUP BY {key}",
        [value],
    )
    transaction.run(f"DELETE FROM {table} WHERE {rows}", [value])
    transaction.run(f"INSERT INTO {table} FROM merged ORDER BY 1, 2; DROP TABLE merged")
