"""The connection: many readers, one writer at a time, and all-or-nothing writes."""

import os
import shutil
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import duckdb
import polars as pl

from tapshift.errors import StoreBusyError, StoreError

Parameters = Sequence[Any] | Mapping[str, Any]

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,  # Nothing is ever downloaded.
    "python_enable_replacements": False,  # A table name never resolves to a Python variable.
    "memory_limit": "512MB",  # Beyond this DuckDB spills to disk beside the database.
    "threads": min(os.cpu_count() or 1, 4),  # Each needs its share of that memory.
}
_SPARE_BYTES = 4 * 2**20


class Reader:
    """Runs statements on one cursor. Frames passed by keyword stand as tables of that name."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def frame(self, sql: str, parameters: Parameters = (), /, **tables: Any) -> pl.DataFrame:
        with self._registered(tables):
            return pl.DataFrame(self._cursor.sql(sql, params=parameters or None).to_arrow_table())

    def rows(
        self, sql: str, parameters: Parameters = (), /, **tables: Any
    ) -> list[tuple[Any, ...]]:
        with self._registered(tables):
            return self._cursor.execute(sql, parameters).fetchall()

    def value(self, sql: str, parameters: Parameters = (), /, **tables: Any) -> Any:
        """The first column of the first row, or None if there is no row."""
        rows = self.rows(sql, parameters, **tables)
        return rows[0][0] if rows else None

    @contextmanager
    def _registered(self, tables: Mapping[str, Any]) -> Iterator[None]:
        for name, table in tables.items():
            self._cursor.register(
                name, table.to_arrow() if isinstance(table, pl.DataFrame) else table
            )
        yield
        # After a failure the cursor is closed instead, which drops them too.
        for name in tables:
            self._cursor.unregister(name)


class Transaction(Reader):
    """Statements that take effect together or not at all."""

    def run(self, sql: str, parameters: Parameters = (), /, **tables: Any) -> None:
        self.rows(sql, parameters, **tables)

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        self.run(f"INSERT INTO {table} BY NAME FROM new_rows", new_rows=rows)


class Database:
    """An open DuckDB file, safe to share between threads. Get one from `store.opening`."""

    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        self.path = path
        self.problem: str | None = None  # What has failed since the last good write.
        self.broken = False  # After some failures, DuckDB serves nothing until it is opened again.
        self._writer = threading.Lock()
        try:
            # The prefix stops DuckDB from taking `taps.csv` or `md:x` for something else to open.
            name = f"duckdb:{path.absolute()}" if path else ":memory:"
            self._connection = duckdb.connect(name, read_only, _CONFIG)
        except duckdb.Error as error:
            if "Could not set lock" in str(error):
                raise StoreBusyError(f"another process is using the database {path}") from None
            raise StoreError(f"cannot open the database {path}: {_first_line(error)}") from None
        self._connection.execute("SET GLOBAL TimeZone = 'UTC'")

    @contextmanager
    def read(self) -> Iterator[Reader]:
        """A view of the database that does not change while it is held."""
        with self._cursor("read") as cursor:
            cursor.begin()
            yield Reader(cursor)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Commit on leaving. Let errors out of the block: DuckDB's commit after a failed
        statement rolls back without a word."""
        with self._writer, self._cursor("write to") as cursor:
            self._require_room()
            cursor.begin()
            try:
                yield Transaction(cursor)
                cursor.commit()
            except BaseException:
                with suppress(duckdb.Error):  # A failed commit has undone itself.
                    cursor.rollback()
                raise
            self.problem = None

    @contextmanager
    def unmanaged(self) -> Iterator[Transaction]:
        """For statements that cannot run inside a transaction. Each takes effect on its own."""
        with self._cursor("copy or tidy") as cursor:
            yield Transaction(cursor)

    @contextmanager
    def _cursor(self, purpose: str) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with self._connection.cursor() as cursor:
                yield cursor
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            self.broken |= isinstance(error, duckdb.FatalException)
            self.problem = f"cannot {purpose} the database: {_first_line(error)}"
            raise StoreError(self.problem) from error

    def _require_room(self) -> None:
        """Stop short of a full disk: a checkpoint that runs out of room breaks the connection."""
        if self.path is None:
            return
        log = Path(f"{self.path}.wal")
        needed = _SPARE_BYTES + 2 * (log.stat().st_size if log.exists() else 0)
        if shutil.disk_usage(self.path).free < needed:
            self.problem = "cannot write to the database: its disk is full, with no space left"
            raise StoreError(self.problem)

    def close(self) -> None:
        with self._writer:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
