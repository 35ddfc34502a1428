"""A consistent copy of a database that is in use."""

import os
import shutil
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from loky.backend import resource_tracker

from tapshift.errors import InputError, StoreError
from tapshift.store import disk
from tapshift.store.database import Database, Reader
from tapshift.store.facts import read_fact

_one_at_a_time = threading.Lock()


def write_backup(database: Database, target: Path) -> None:
    """Copy one snapshot, while writers carry on. The name appears only once the copy has been
    opened and found equal to that snapshot."""
    with database.read() as reader:
        database_id, size = read_fact(reader, "database_id"), _bytes_in_use(reader)
    with _one_at_a_time, staged(target, database_id) as partial:
        if target.exists():
            raise InputError(f"{target} already exists: a backup never replaces a file")
        if database.path and not disk.has_room(database.path, target.parent, size):
            raise StoreError(f"{target.parent} has no room for a backup of {size:,} bytes")
        written = _copy(database, partial)
        if check(partial) != written:
            raise StoreError("the backup differs from the database, and was not kept")


def check(file: Path) -> dict[str, tuple[int, int]]:
    """Read every value, which makes DuckDB verify every block. Returns each table's digest."""
    try:
        with Database(file, read_only=True) as copy, copy.read() as reader:
            return _digests(reader)
    except (StoreError, duckdb.Error) as error:
        raise StoreError(f"the backup is damaged: {error}") from None


@contextmanager
def staged(target: Path, owner: str) -> Iterator[Path]:
    """A file to write, which becomes `target` once it is whole and on disk, or else vanishes."""
    prefix = f".tapshift-partial-{owner}-"
    for abandoned in target.parent.glob(f"{prefix}*"):  # By a power cut.
        shutil.rmtree(abandoned, ignore_errors=True)
    with TemporaryDirectory(dir=target.parent, prefix=prefix) as folder:
        resource_tracker.register(folder, "folder")  # Removes it if this process is killed.
        try:
            yield (partial := Path(folder, "partial.duckdb"))
            disk.keep_private(partial)
            _flush(partial)
            partial.replace(target)
            if sys.platform != "win32":
                _flush(target.parent)
        finally:
            resource_tracker.unregister(folder, "folder")


def _copy(database: Database, target: Path) -> dict[str, tuple[int, int]]:
    alias = f"backup_{uuid.uuid4().hex}"
    with database.unmanaged() as session:
        source = _quoted(session.value("SELECT current_database()"))
        literal = str(target).replace("'", "''")  # ATTACH takes no parameters.
        session.run(f"ATTACH '{literal}' AS {alias}")
    try:
        with database.unmanaged() as session:
            session.run("BEGIN")
            digests = _digests(session)
            session.run(f"COPY FROM DATABASE {source} TO {alias}")
            session.run("COMMIT")
    finally:
        with database.unmanaged() as session:
            session.run(f"DETACH {alias}")
    if disk.size_of(disk.log_of(target)):
        raise StoreError("the backup could not be finished: its disk may be full")
    return digests


def _digests(reader: Reader) -> dict[str, tuple[int, int]]:
    """For each table, its rows and a sum of their hashes."""
    tables = reader.rows(
        "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"
    )
    return {
        table: reader.rows(f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM {_quoted(table)}")[0]
        for (table,) in tables
    }


def _bytes_in_use(reader: Reader) -> int:
    size: int = reader.value(
        """
        SELECT block_size * used_blocks FROM pragma_database_size()
        WHERE database_name = current_database()
        """
    )
    return size


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
