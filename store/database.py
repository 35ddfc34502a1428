"""The connection: many readers, one writer at a time, and all-or-nothing writes."""

import errno
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import duckdb
import orjson
import polars as pl

from tapshift.errors import StoreBusyError, StoreError, StoreReadOnlyError
from tapshift.store import disk

Parameters = Sequence[Any] | Mapping[str, Any]

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,  # Nothing is ever downloaded.
    "python_enable_replacements": False,  # A table name never resolves to a Python variable.
    "memory_limit": "512MB",  # Beyond this DuckDB spills to disk beside the database.
    "threads": min(os.cpu_count() or 1, 4),  # Each needs its share of that memory.
}
_WRITE = "write to"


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

    def __init__(
        self, cursor: duckdb.DuckDBPyConnection, number: int = 0, prepared: set[str] | None = None
    ) -> None:
        super().__init__(cursor)
        self.number = number  # One more than that of the write before it.
        self._prepared = set() if prepared is None else prepared

    def run(self, sql: str, parameters: Parameters = (), /, **tables: Any) -> None:
        self.rows(sql, parameters, **tables)

    def insert(self, table: str, rows: pl.DataFrame) -> None:
        self.run(f"INSERT INTO {table} BY NAME FROM new_rows", new_rows=rows)

    def run_with_values(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        """Run a statement that ends in these rows, if there are any. For a few, this costs less
        than a frame does."""
        if rows:
            values = ", ".join(f"({', '.join('?' * len(row))})" for row in rows)
            self.run(f"{statement} VALUES {values}", [value for row in rows for value in row])

    def insert_few(
        self, types: Mapping[str, Mapping[str, str]], rows: Mapping[str, Sequence[object]]
    ) -> None:
        """Add to several tables at once, given each one's column types and rows as dicts.

        With `write(often=True)` this is planned only once, unlike any other insert.
        """
        name = "_".join(["into", *types])
        if name not in self._prepared:
            inserts = (
                f"""new_{table} AS (INSERT INTO {table} BY NAME SELECT unnest(found) FROM (
                    SELECT unnest(from_json_strict(${number}::VARCHAR, {_literal([columns])})) found
                ))"""
                for number, (table, columns) in enumerate(types.items(), 1)
            )
            self.run(f"PREPARE {name} AS WITH {', '.join(inserts)} SELECT 1")
            self._prepared.add(name)
        # EXECUTE takes no parameters.
        self.run(f"EXECUTE {name}({', '.join(_literal(rows[table]) for table in types)})")


class Database:
    """An open DuckDB file, safe to share between threads. Get one from `store.opening`."""

    def __init__(self, path: Path | None, *, read_only: bool = False) -> None:
        self.path = path
        self._read_only = read_only
        self.problem: str | None = None  # Why nothing can be written, until a write succeeds.
        self.broken = False  # After some failures, DuckDB serves nothing until it is opened again.
        self._writer = threading.Lock()
        self._has_written = False
        self._writes = 0
        self._shared: duckdb.DuckDBPyConnection | None = None
        self._prepared: set[str] = set()
        self._connection = _connect(path, read_only) if path else duckdb.connect(config=_CONFIG)
        # In a notebook, DuckDB would draw a bar of its own while it closes.
        self._connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._held = ExitStack()
        if path:
            self._held.enter_context(disk.private_spill_folder(path, alone=not read_only))

    @contextmanager
    def read(self) -> Iterator[Reader]:
        """A view of the database that does not change while it is held."""
        with self._cursor("read") as cursor:
            cursor.begin()
            yield Reader(cursor)

    @contextmanager
    def write(self, *, often: bool = False) -> Iterator[Transaction]:
        """Commit on leaving. Let errors out of the block: DuckDB's commit after a failed
        statement rolls back without a word.

        Writes that come `often` share a cursor, and so its prepared statements.
        """
        with self._writer, self._cursor(_WRITE, shared=often) as cursor:
            self._prepare_disk()
            self._writes += 1
            cursor.begin()
            try:
                yield Transaction(cursor, self._writes, self._prepared if often else None)
                cursor.commit()
            except BaseException:
                with suppress(duckdb.Error):  # A failed commit has undone itself.
                    cursor.rollback()
                raise
            self.problem = None

    def use_one_thread(self) -> None:
        """For a small database, whose statements cost less than handing them to other threads."""
        self._connection.execute("SET GLOBAL threads = 1")

    def ask_to_write(self) -> bool:
        """Whether a question may store its work. If only opening the file anew would allow that,
        raise `StoreReadOnlyError` for whoever opened it."""
        if (
            self._read_only
            and self.path
            and all(os.access(one, os.W_OK) for one in (self.path, self.path.parent))
        ):
            raise StoreReadOnlyError(f"the database {self.path} is open only for reading")
        return not self._read_only

    @contextmanager
    def unmanaged(self) -> Iterator[Transaction]:
        """For statements that cannot run inside a transaction. Each takes effect on its own."""
        with self._cursor("copy or tidy") as cursor:
            yield Transaction(cursor)

    @contextmanager
    def _shared_cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        cursor, self._shared = self._shared or self._connection.cursor(), None
        try:
            yield cursor
        except BaseException:
            self._prepared = set()
            cursor.close()
            raise
        self._shared = cursor

    @contextmanager
    def _cursor(self, purpose: str, *, shared: bool = False) -> Iterator[duckdb.DuckDBPyConnection]:
        try:
            with self._shared_cursor() if shared else self._connection.cursor() as cursor:
                yield cursor
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            cause = f"cannot {purpose} the database: {_first_line(error)}"
            self.broken |= isinstance(error, duckdb.FatalException)
            if purpose == _WRITE or self.broken:  # A failed question or backup stops no taps.
                self.problem = cause
            raise StoreError(cause) from error

    def _prepare_disk(self) -> None:
        """Stop short of a full disk: a checkpoint that runs out of room breaks the connection."""
        if self.path is None:
            return
        try:
            if not disk.has_room(self.path, self.path):
                raise OSError(errno.ENOSPC, "its disk is full, with no space left")
            disk.prepare_log(self.path)
        except OSError as error:
            self.problem = f"cannot write to the database: {error.strerror}"
            raise StoreError(self.problem) from None
        self._has_written = True

    def close(self) -> None:
        with self._writer, self._held:
            if self.path and self._has_written:
                disk.drop_empty_log(self.path)  # While the file is still ours.
                self._has_written = False
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def unindexed(table: str) -> str:
    """SQL for a small table, to be filtered without a look at its key's index. That look would
    wait until any checkpoint is over, which takes seconds in a large store."""
    return f"(FROM {table} OFFSET 0)"  # DuckDB moves no filter past an offset.


def _connect(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    # The prefix stops DuckDB from taking `taps.csv` or `md:x` for something else to open.
    # It would also end up in the name of the spill folder, which could then not be made.
    config = _CONFIG | {"temp_directory": str(disk.spill_folder_of(path))}
    attempt = partial(duckdb.connect, f"duckdb:{path.absolute()}", read_only, config)
    is_new = not path.exists()
    try:
        try:
            connection = attempt()
        except duckdb.IOException:  # Its words for a file in use differ from system to system.
            if disk.is_held(path, read_only=read_only):
                raise StoreBusyError(f"another process is using the database {path}") from None
            connection = attempt()  # The holder may just have left.
    except duckdb.Error as error:
        raise StoreError(f"cannot open the database {path}: {_first_line(error)}") from None
    if is_new:
        disk.keep_private(path)
    return connection


def _literal(value: object) -> str:
    """As JSON in an SQL string."""
    return "'" + orjson.dumps(value).decode().replace("'", "''") + "'"


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
