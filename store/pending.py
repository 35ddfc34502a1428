"""Taps that wait, within one transaction, until it is known which of them are copies.

They wait in a table, which spills to disk, since there may be a whole file of them.
"""

from datetime import date

import polars as pl

from tapshift.store.appending import append
from tapshift.store.database import Reader, Transaction
from tapshift.store.loads import Origin
from tapshift.store.taps import HOUR_SECONDS, one_to_a_row

PENDING = "pending_taps"


def open_pending(transaction: Transaction) -> None:
    transaction.run(
        f"""
        CREATE TEMP TABLE IF NOT EXISTS {PENDING} AS
        SELECT * EXCLUDE (displaced_by), NULL::BIGINT AS "offset" FROM spare_taps LIMIT 0
        """
    )


def write_pending(
    transaction: Transaction, taps: pl.DataFrame, origin: Origin, today: date
) -> None:
    rows = one_to_a_row(taps).with_columns(taps["offset"])
    append(transaction, PENDING, rows, **origin._asdict(), arrived=today)


def pending_origins(reader: Reader) -> list[Origin]:
    return [
        Origin(*row)
        for row in reader.rows(f"SELECT DISTINCT load, file FROM {PENDING} ORDER BY ALL")
    ]


def pending_hours(reader: Reader, origin: Origin) -> pl.DataFrame:
    """Rows of `hour` and `taps`, in order."""
    return reader.frame(
        f"""
        SELECT floor(second / {HOUR_SECONDS})::BIGINT AS hour, count(*) AS taps
        FROM {PENDING} WHERE load = ? AND file = ? GROUP BY 1 ORDER BY 1
        """,
        list(origin),
    )


def drop_pending(transaction: Transaction, origin: Origin) -> None:
    transaction.run(f"DELETE FROM {PENDING} WHERE load = ? AND file = ?", origin)
