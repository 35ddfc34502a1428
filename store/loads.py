"""The ledger: each load and live source, and the files that it was made of."""

from dataclasses import astuple, dataclass
from datetime import datetime
from typing import Literal, NamedTuple

import polars as pl

from tapshift.store.counts import EVERY_COUNT
from tapshift.store.database import Reader, Transaction
from tapshift.store.facts import read_fact, write_fact

FILES = "file"
UPGRADE = "upgrade"  # The source of all that a format 1 database held.

Matching = Literal["merge", "add"]  # The user's word on taps that no id tells apart.


class Origin(NamedTuple):
    """One file of a load, or with `file` 0 a live source."""

    load: int
    file: int = 0


@dataclass(frozen=True)
class Load:
    """A row of `loads`."""

    load: int
    source: str
    began: datetime
    replacing: bool = False
    matching: Matching | None = None


@dataclass(frozen=True)
class LoadedFile:
    """A row of `loaded_files`."""

    load: int
    file: int
    name: str
    digest: str | None
    reading: str
    records: int
    rejected: bool
    displaced: bool = False

    @property
    def origin(self) -> Origin:
        return Origin(self.load, self.file)


def next_load(reader: Reader) -> int:
    return int(read_fact(reader, "last_load") or 0) + 1


def write_load(transaction: Transaction, load: Load) -> None:
    write_fact(transaction, "last_load", load.load)
    transaction.run("INSERT INTO loads VALUES (?, ?, ?, ?, ?)", astuple(load))


def read_loads(reader: Reader) -> list[Load]:
    """Oldest first."""
    return [Load(*row) for row in reader.frame("FROM loads ORDER BY load").rows()]


def live_load(transaction: Transaction, source: str, now: datetime) -> int:
    """The number of a live source, which enters the ledger if it is not there."""
    load: int | None = transaction.value("SELECT load FROM loads WHERE source = ?", [source])
    if load is None:
        load = next_load(transaction)
        write_load(transaction, Load(load, source, now))
    return load


def drop_load(transaction: Transaction, load: int) -> None:
    for table in ("loads", "loaded_files", "rejects"):
        transaction.run(f"DELETE FROM {table} WHERE load = ?", [load])


def read_ledger(reader: Reader) -> pl.DataFrame:
    """Oldest first, each load with the riders that count now, and those that are displaced."""
    return reader.frame(
        f"""
        SELECT load AS id, source, coalesce(files, []) AS files,
               coalesce(entries, 0)::BIGINT AS entries, coalesce(exits, 0)::BIGINT AS exits,
               first_day, last_day, coalesce(displaced, 0)::BIGINT AS displaced, began AS loaded_at
        FROM loads
        LEFT JOIN (
            SELECT load, list(name ORDER BY file) AS files FROM loaded_files GROUP BY load
        ) USING (load)
        LEFT JOIN (
            SELECT load, sum(entries) AS entries, sum(exits) AS exits,
                   min(day) AS first_day, max(day) AS last_day
            FROM {EVERY_COUNT} GROUP BY load
        ) USING (load)
        LEFT JOIN (
            SELECT load, sum(entries + exits) AS displaced
            FROM (FROM displaced_counts UNION ALL BY NAME FROM spare_taps)
            WHERE displaced_by IS NOT NULL GROUP BY load
        ) USING (load)
        ORDER BY load
        """
    )


def read_files(reader: Reader, digest: str | None = None) -> list[LoadedFile]:
    """Oldest first: every file, or those with this content."""
    rows = reader.rows(
        "FROM loaded_files WHERE $1::VARCHAR IS NULL OR digest = $1 ORDER BY load, file", [digest]
    )
    return [LoadedFile(*row) for row in rows]


def write_file(transaction: Transaction, file: LoadedFile) -> None:
    transaction.run("INSERT INTO loaded_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", astuple(file))


def mark_displaced(transaction: Transaction, loads: list[int]) -> None:
    transaction.run(
        "UPDATE loaded_files SET displaced = true WHERE load IN (SELECT unnest(?::INTEGER[]))",
        [loads],
    )
