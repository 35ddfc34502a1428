"""What every format of file gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import polars as pl
import polars.selectors as cs

from tapshift.errors import InputError
from tapshift.stream.ingest.batch import Batch

SOURCE = "file"
ROWS_AT_ONCE = 1_000_000
SAMPLE_ROWS = 3_000


@dataclass(frozen=True)
class Part:
    batch: Batch
    share: float  # How much of the file has been read, this part included.


class Table(Protocol):
    @property
    def columns(self) -> list[str]: ...

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        """These columns, some hundreds of thousands of rows at a time."""

    def sample(self) -> pl.DataFrame:
        """The first rows, in every column that holds single values."""


@contextmanager
def reading(kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"this is not a sound {kind}: {cause}") from None


def numbered_part(
    rows: pl.DataFrame, first: int, share: float, problems: pl.Series | None = None
) -> Part:
    """Number the rows from `first`, and leave out the blank ones."""
    offsets = pl.int_range(first, first + rows.height, eager=True)
    # Quick to check: text that sorts after a space does not start with one.
    leading = rows.to_series()
    if not leading.has_nulls() and (leading.dtype != pl.String or (leading >= "!").all()):
        return Part(Batch(SOURCE, rows, offsets, problems=problems), share)
    text = cs.string().str.contains(r"[^\s\x1a]").fill_null(False)
    filled = rows.select(pl.any_horizontal(text, (~cs.string()).is_not_null())).to_series()
    if not filled.all():
        rows, offsets = rows.filter(filled), offsets.filter(filled)
        problems = None if problems is None else problems.filter(filled)
    return Part(Batch(SOURCE, rows, offsets, problems=problems), share)
