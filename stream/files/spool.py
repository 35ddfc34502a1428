"""Records that have to wait for the end of their file, on disk once they are many."""

from contextlib import ExitStack
from datetime import datetime
from tempfile import TemporaryFile
from typing import IO

import polars as pl

ROWS_HELD = 1_500_000  # More spare the disk and take fewer statements, at 200 bytes a row.

_ROWS_A_GROUP = 25_000  # Smaller groups let a read skip more, and compress less.


class Spool(ExitStack):
    """Its files have no names, so that not even a kill leaves them behind."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = 0
        self._held: list[pl.DataFrame] = []
        self._files: list[IO[bytes]] = []

    def add(self, records: pl.DataFrame) -> None:
        """Each record gets a number, `row`."""
        if sum(held.height for held in self._held) >= ROWS_HELD:
            file = self.enter_context(TemporaryFile())  # noqa: SIM115 (closed with the spool)
            rows, self._held = pl.concat(self._held), []
            rows = rows if rows["time"].is_sorted() else rows.sort("time")
            rows.write_parquet(file, compression="lz4", row_group_size=_ROWS_A_GROUP)
            file.flush()
            self._files.append(file)
        self._held.append(records.with_row_index("row", self.rows))
        self.rows += records.height

    def between(self, first: datetime, last: datetime) -> pl.DataFrame:
        """The records whose `time` is one of these or lies between them."""
        wanted = pl.col("time").is_between(first, last)
        parts = [held.filter(wanted) for held in self._held]
        for file in self._files:
            file.seek(0)
            parts.append(pl.scan_parquet(file).filter(wanted).collect(engine="in-memory"))
        return pl.concat(parts)
