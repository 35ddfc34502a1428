"""Opening a database: create it, bring its format up to date, or refuse it."""

import uuid
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from tapshift.errors import StoreBusyError, StoreError
from tapshift.store.database import Database, Reader, Transaction
from tapshift.store.facts import read_fact, write_fact
from tapshift.store.migrations import MIGRATIONS

T = TypeVar("T")

_PATIENCE_SECONDS = 15


def format_version() -> int:
    return len(MIGRATIONS) + 1


def require_database(path: Path) -> None:
    if not path.exists():
        raise StoreError(f"there is no database at {path}: `tapshift load` or `serve` makes one")


def open_database(path: Path | None, *, read_only: bool = False) -> Database:
    """Open the file at `path`, or with None a scratch database in memory."""
    database = Database(path, read_only=read_only)
    try:
        with database.read() as reader:
            version = _stored_version(reader, path)
        if version == format_version():
            return database
        if read_only:
            database.close()
            database = Database(path)
        with database.write() as transaction:
            _bring_up_to_date(transaction, version)
    except BaseException:
        database.close()
        raise
    return database


def _stored_version(reader: Reader, path: Path | None) -> int | None:
    tables = {name for (name,) in reader.rows("SELECT table_name FROM duckdb_tables()")}
    if not tables:
        return None
    version: int | None = read_fact(reader, "format") if "facts" in tables else None
    if version is None:
        raise StoreError(f"{path} is not a Tapshift database")
    if version > format_version():
        raise StoreError(
            f"{path} has store format {version}, newer than the format {format_version()} "
            "that this Tapshift reads: upgrade Tapshift"
        )
    return version


def _bring_up_to_date(transaction: Transaction, version: int | None) -> None:
    if version is None:
        for script in sorted((resources.files(__package__) / "schema").iterdir(), key=str):
            transaction.run(script.read_text("utf-8"))
        write_fact(transaction, "database_id", uuid.uuid4().hex)
    else:
        for steps in MIGRATIONS[version - 1 :]:
            for step in steps:
                step(transaction)
    write_fact(transaction, "format", format_version())


def patiently(attempt: Callable[[], T]) -> T:
    """Try again while another process holds the database, as a short command soon lets go."""
    retrying = Retrying(
        retry=retry_if_exception_type(StoreBusyError),
        wait=wait_fixed(0.1),
        stop=stop_after_delay(_PATIENCE_SECONDS),
        reraise=True,
    )
    return retrying(attempt)
