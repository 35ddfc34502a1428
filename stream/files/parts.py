"""What every format of file gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from tapshift.stream.batch import Batch

SOURCE = "file"


@dataclass(frozen=True)
class Part:
    batch: Batch
    share: float  # How much of the file has been read, this part included.


class Table(Protocol):
    @property
    def columns(self) -> list[str]: ...

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        """These columns, some hundreds of thousands of rows at a time."""


def numbered_part(
    rows: pl.DataFrame, first: int, share: float, problems: pl.Series | None = None
) -> Part:
    """Number the rows from `first`, and leave out the blank ones."""
    offsets = pl.int_range(first, first + rows.height, eager=True)
    filled = pl.repeat(False, rows.height, eager=True)
    for column in rows:
        if filled.all():
            break
        text = column.dtype == pl.String
        filled |= (
            column.str.contains(r"[^\s\x1a]").fill_null(False) if text else column.is_not_null()
        )
    if not filled.all():
        rows, offsets = rows.filter(filled), offsets.filter(filled)
        problems = None if problems is None else problems.filter(filled)
    return Part(Batch(SOURCE, rows, offsets, problems=problems), share)
