"""The hashes of the ids that have been counted."""

from datetime import date

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapshift.store.appending import append
from tapshift.store.database import Reader, Transaction

Hashes = NDArray[np.uint64]

_ROWS_AT_ONCE = 2**22


def write_ids(transaction: Transaction, hashes: Hashes, arrived: date) -> None:
    append(transaction, "seen_ids", pl.DataFrame({"hash": hashes}), arrived=arrived)


def find_ids(reader: Reader, hashes: Hashes) -> Hashes:
    """Those of the hashes that are stored, by one pass over the table."""
    wanted = pl.DataFrame({"hash": hashes})
    found = reader.frame("SELECT hash FROM seen_ids SEMI JOIN wanted USING (hash)", wanted=wanted)
    return found["hash"].to_numpy()


def read_ids(reader: Reader) -> Hashes:
    """All of them, read in slices so that they are never in memory twice."""
    count, first, last = reader.rows("SELECT count(*), min(rowid), max(rowid) FROM seen_ids")[0]
    hashes, filled = np.empty(count, np.uint64), 0
    for start in range(first, last + 1, _ROWS_AT_ONCE) if count else ():
        part = reader.frame(
            "SELECT hash FROM seen_ids WHERE rowid >= ? AND rowid < ?",
            [start, start + _ROWS_AT_ONCE],
        )
        hashes[filled : filled + part.height] = part["hash"].to_numpy()
        filled += part.height
    return hashes


def forget_ids(transaction: Transaction, before: date) -> None:
    """Drop the ids that arrived before a date, and mark the days whose taps had them."""
    transaction.run("UPDATE days SET ids_since = '-infinity' WHERE ids_since < ?", [before])
    transaction.run("UPDATE loaded_files SET all_ids = false WHERE loaded < ?", [before])
    transaction.run("DELETE FROM seen_ids WHERE arrived < ?", [before])


def has_ids_from(reader: Reader, before: date) -> bool:
    return bool(reader.value("SELECT count(*) FROM seen_ids WHERE arrived < ?", [before]))
