"""The taps that came lately, one by one: those that count, and the spare ones."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapshift.calendar import INSTANT
from tapshift.store.appending import append
from tapshift.store.counts import MEASURES, PLACES
from tapshift.store.database import Reader, Transaction
from tapshift.store.loads import Origin

Hashes = NDArray[np.uint64]

HOUR_SECONDS = 3600
SECOND = pl.col("time").dt.epoch("us") // 10**6
HOUR = SECOND // HOUR_SECONDS  # Hours of UTC since 1970, in which taps are looked up.

_ROWS_AT_ONCE = 2**22
_IN_HOURS = f"""
    second >= $first * {HOUR_SECONDS} AND second < ($last + 1) * {HOUR_SECONDS}
    AND floor(second / {HOUR_SECONDS})::BIGINT IN (SELECT unnest($hours))
"""
_ELSEWHERE = "NOT (load = $load AND file = $file) AND (file > 0 OR $file > 0)"


def write_taps(
    transaction: Transaction,
    table: str,
    taps: pl.DataFrame,
    origin: Origin,
    arrived: date,
    *more: str,
) -> None:
    """`more` are the further columns that the table has."""
    given = [name for name in (*PLACES, "id") if taps[name].count()]
    rows = taps.select(*given, *more, "anonymous", pl.col(MEASURES).cast(pl.Int16), second=SECOND)
    append(transaction, table, rows, **origin._asdict(), arrived=arrived)


def find_ids(reader: Reader, hashes: Hashes) -> Hashes:
    """Those of the hashes that are counted, by one pass over the table."""
    wanted = pl.DataFrame({"id": hashes})
    found = reader.frame("SELECT id FROM taps SEMI JOIN wanted USING (id)", wanted=wanted)
    return found["id"].to_numpy()


def read_ids(reader: Reader) -> Hashes:
    """All of them, read in slices so that they are never in memory twice."""
    hashes, filled = np.empty(reader.value("SELECT count(id) FROM taps"), np.uint64), 0
    # Rows that are not committed yet are numbered far above the others.
    slices = reader.rows(
        f"SELECT min(rowid), max(rowid) FROM taps GROUP BY rowid // {_ROWS_AT_ONCE}"
    )
    for bounds in slices:
        part = reader.frame(
            "SELECT id FROM taps WHERE rowid BETWEEN ? AND ? AND id IS NOT NULL", bounds
        )
        hashes[filled : filled + part.height] = part["id"].to_numpy()
        filled += part.height
    return hashes


def newest_filed_second(reader: Reader) -> int | None:
    """The time of the latest tap that came in a file."""
    second: int | None = reader.value("SELECT max(second) FROM taps WHERE file > 0")
    return second


def hours_held_elsewhere(reader: Reader, origin: Origin, hours: Sequence[int]) -> pl.DataFrame:
    """Those of the hours in which other origins have taps: `hour`, `taps`, and whether any is
    `anonymous`. Two live sources are not each other's concern."""
    return reader.frame(
        f"""
        SELECT floor(second / {HOUR_SECONDS})::BIGINT AS hour, count(*) AS taps,
               bool_or(anonymous) AS anonymous
        FROM taps WHERE {_IN_HOURS} AND {_ELSEWHERE} GROUP BY 1
        """,
        _in_hours(hours) | origin._asdict(),
    )


def read_taps_elsewhere(reader: Reader, origin: Origin, hours: Sequence[int]) -> pl.DataFrame:
    """The taps that `hours_held_elsewhere` counts."""
    parameters = _in_hours(hours) | origin._asdict()
    return timed(reader.frame(f"FROM taps WHERE {_IN_HOURS} AND {_ELSEWHERE}", parameters))


def read_own_taps(reader: Reader, table: str, origin: Origin, hours: Sequence[int]) -> pl.DataFrame:
    own = f"FROM {table} WHERE {_IN_HOURS} AND load = $load AND file = $file ORDER BY rowid"
    return timed(reader.frame(own, _in_hours(hours) | origin._asdict()))


def drop_spares(transaction: Transaction, origin: Origin) -> None:
    transaction.run("DELETE FROM spare_taps WHERE load = ? AND file = ?", origin)


def timed(taps: pl.DataFrame) -> pl.DataFrame:
    """Stored taps in the form in which the fold takes them."""
    return taps.with_columns(
        pl.col(MEASURES).cast(pl.Int64),
        time=(pl.col("second") * 10**6).cast(INSTANT),
        outcome=pl.lit(None, pl.String),
    ).drop("second")


def _in_hours(hours: Sequence[int]) -> dict[str, object]:
    return {"first": min(hours), "last": max(hours), "hours": list(hours)}
