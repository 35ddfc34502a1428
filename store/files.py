"""The files of taps that have been loaded."""

from dataclasses import astuple, dataclass
from datetime import date

from tapshift.store.database import Reader, Transaction


@dataclass(frozen=True)
class LoadedFile:
    digest: str
    name: str
    reading: str
    records: int
    all_ids: bool
    loaded: date


def find_file(reader: Reader, digest: str) -> LoadedFile | None:
    rows = reader.rows("FROM loaded_files WHERE digest = ?", [digest])
    return LoadedFile(*rows[0]) if rows else None


def write_file(transaction: Transaction, file: LoadedFile) -> None:
    transaction.run("DELETE FROM loaded_files WHERE digest = ?", [file.digest])
    transaction.run("INSERT INTO loaded_files VALUES (?, ?, ?, ?, ?, ?)", astuple(file))
