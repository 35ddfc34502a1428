"""The taps that came lately, one by one: those that count, and the spare ones."""

from collections.abc import Collection, Sequence
from datetime import date, datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapshift.calendar import INSTANT
from tapshift.store.appending import append
from tapshift.store.counts import MEASURES, PLACES
from tapshift.store.database import Reader, Transaction
from tapshift.store.hashing import grouped
from tapshift.store.loads import Origin

Hashes = NDArray[np.uint64]

HOUR_SECONDS = 3600
SECOND = pl.col("time").dt.epoch("us") // 10**6
HOUR = SECOND // HOUR_SECONDS  # Hours of UTC since 1970, in which taps are looked up.
DAY_SECONDS = 24 * HOUR_SECONDS
UTC_DAY = pl.col("time").dt.epoch("us") // (DAY_SECONDS * 10**6)  # By which ids are read.

_RUNS_AT_ONCE = 2**17
_FEW_TAPS = 500  # So few seldom share a run.
_IN_HOURS = "{0} BETWEEN $first AND $last AND {0} IN (SELECT unnest($hours))"
_ELSEWHERE = (
    _IN_HOURS.format("hour")
    + " AND NOT (load = $load AND file = $file) AND (file > 0 OR $file > 0)"
)


def counted_taps(runs: str) -> str:
    """SQL for the taps of the runs that meet a condition, one to a row, with their run's `row`."""
    return f"""(
        SELECT * EXCLUDE (hour, seconds, ids), rowid AS row, unnest(ids) AS id,
               hour::BIGINT * {HOUR_SECONDS} + unnest(seconds) AS second
        FROM tap_runs WHERE {runs}
    )"""


def write_taps(transaction: Transaction, taps: pl.DataFrame, origin: Origin, arrived: date) -> None:
    append(transaction, "tap_runs", _as_runs(taps), **origin._asdict(), arrived=arrived)


def write_spares(
    transaction: Transaction, taps: pl.DataFrame, origin: Origin, arrived: date, **more: object
) -> None:
    rows = one_to_a_row(taps)
    append(transaction, "spare_taps", rows, **origin._asdict(), arrived=arrived, **more)


def drop_taps(transaction: Transaction, taps: pl.DataFrame) -> None:
    """Take some of the rows of `counted_taps` out of their runs."""
    if taps.is_empty():
        return
    runs, picked = "rowid IN (SELECT row FROM picked)", taps.select("row").unique()
    every = timed(transaction.frame(f"FROM {counted_taps(runs)}", picked=picked))
    transaction.run(f"DELETE FROM tap_runs WHERE {runs}", picked=picked)
    left = every.join(taps, on=["row", "time"], how="anti")
    for (load, file, arrived), rows in left.group_by("load", "file", "arrived"):
        write_taps(transaction, rows, Origin(load, file), arrived)


def read_ids(reader: Reader, days: Collection[int]) -> Hashes:
    """Those of some `UTC_DAY`s, read in slices so that they are never in memory twice."""
    hours = _in_hours([day * 24 + hour for day in days for hour in range(24)])
    wanted = f"ids IS NOT NULL AND {_IN_HOURS.format('hour')}"
    # Rows that are not committed yet are numbered far above the others.
    slices = reader.rows(
        f"""
        SELECT min(rowid), max(rowid), sum(len(ids)) FROM tap_runs WHERE {wanted}
        GROUP BY rowid // {_RUNS_AT_ONCE}
        """,
        hours,
    )
    hashes, filled = np.empty(sum(size for *_, size in slices), np.uint64), 0
    for top, bottom, _ in slices:
        part = reader.frame(
            f"""
            SELECT unnest(ids) AS id FROM tap_runs
            WHERE rowid BETWEEN {top} AND {bottom} AND {wanted}
            """,
            hours,
        )["id"].drop_nulls()
        hashes[filled : filled + len(part)] = part.to_numpy()
        filled += len(part)
    hashes.resize(filled, refcheck=False)
    return hashes


def newest_filed_second(reader: Reader) -> int | None:
    """The time of the latest tap that came in a file."""
    last = "file > 0 AND hour = (SELECT max(hour) FROM tap_runs WHERE file > 0)"
    second: int | None = reader.value(f"SELECT max(second) FROM {counted_taps(last)}")
    return second


def last_hour_elsewhere(reader: Reader, origin: Origin) -> int | None:
    hour: int | None = reader.value(
        "SELECT max(hour) FROM tap_runs WHERE NOT (load = ? AND file = ?)", origin
    )
    return hour


def hours_held_elsewhere(reader: Reader, origin: Origin, hours: Sequence[int]) -> pl.DataFrame:
    """Those of the hours in which other origins have taps: `hour`, `taps`, and whether any is
    `anonymous`. Two live sources are not each other's concern."""
    return reader.frame(
        f"""
        SELECT hour::BIGINT AS hour, sum(len(seconds))::BIGINT AS taps,
               bool_or(anonymous) AS anonymous
        FROM tap_runs WHERE {_ELSEWHERE} GROUP BY 1
        """,
        _in_hours(hours) | origin._asdict(),
    )


def read_taps_elsewhere(reader: Reader, origin: Origin, hours: Sequence[int]) -> pl.DataFrame:
    """The taps that `hours_held_elsewhere` counts."""
    parameters = _in_hours(hours) | origin._asdict()
    return timed(reader.frame(f"FROM {counted_taps(_ELSEWHERE)}", parameters))


def read_taps(reader: Reader, start: datetime, end: datetime) -> pl.DataFrame:
    """The counted taps of [start, end)."""
    hours = [int(edge.timestamp()) // HOUR_SECONDS for edge in (start, end)]
    taps = timed(reader.frame(f"FROM {counted_taps('hour BETWEEN ? AND ?')}", hours))
    return taps.filter(pl.col("time").is_between(start, end, "left"))


def read_own_taps(reader: Reader, table: str, origin: Origin, hours: Sequence[int]) -> pl.DataFrame:
    """From the spare taps, or the pending ones."""
    hour = f"floor(second / {HOUR_SECONDS})::BIGINT"
    own = f"""
        FROM {table} WHERE second >= $first::BIGINT * {HOUR_SECONDS} AND {_IN_HOURS.format(hour)}
        AND load = $load AND file = $file ORDER BY rowid
    """
    return timed(reader.frame(own, _in_hours(hours) | origin._asdict()))


def repeated_at_other_stops(reader: Reader, origin: Origin) -> list[tuple[int, int]]:
    """Each other load of files that counts an origin's ids at other stops, and how many."""
    own = "FROM spare_taps WHERE load = $load AND file = $file AND id IS NOT NULL"
    hours = f"SELECT floor(second / {HOUR_SECONDS}) {own}"
    return reader.rows(
        f"""
        SELECT counted.load, count(*) FROM ({own}) AS spare
        JOIN {counted_taps(f"load != $load AND file > 0 AND hour IN ({hours})")} AS counted
        USING (id) WHERE spare.stop IS DISTINCT FROM counted.stop GROUP BY 1 ORDER BY 1
        """,
        origin._asdict(),
    )


def drop_spares(transaction: Transaction, origin: Origin) -> None:
    transaction.run("DELETE FROM spare_taps WHERE load = ? AND file = ?", origin)


def timed(taps: pl.DataFrame) -> pl.DataFrame:
    """Stored taps in the form in which the fold takes them."""
    return taps.with_columns(
        pl.col(MEASURES).cast(pl.Int64),
        time=(pl.col("second") * 10**6).cast(INSTANT),
        outcome=pl.lit(None, pl.String),
    ).drop("second")


def one_to_a_row(taps: pl.DataFrame) -> pl.DataFrame:
    """The reverse of `timed`, without the columns that are empty."""
    given = [name for name in (*PLACES, "id") if taps[name].count()]
    return taps.select(*given, "anonymous", pl.col(MEASURES).cast(pl.Int16), second=SECOND)


def _as_runs(taps: pl.DataFrame) -> pl.DataFrame:
    rows, second = one_to_a_row(taps), pl.col("second")
    rows = rows.with_columns(
        (second % HOUR_SECONDS).cast(pl.Int16), hour=(second // HOUR_SECONDS).cast(pl.Int32)
    )
    lists = {f"{name}s": name for name in ("second", "id") if name in rows}
    key = [name for name in rows.columns if name not in lists.values()]
    if rows.height <= _FEW_TAPS:
        return rows.select(*key, **{to: pl.concat_list(name) for to, name in lists.items()})
    return grouped(rows, key, *(pl.col(name).alias(to) for to, name in lists.items())).sort("hour")


def _in_hours(hours: Sequence[int]) -> dict[str, object]:
    return {"first": min(hours), "last": max(hours), "hours": list(hours)}
