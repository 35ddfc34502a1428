"""An operation's answer, before it takes the form of a table, CSV or JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Block:
    """A part of the answer as people read it: a heading, then sentences, then a table."""

    title: str = ""
    sentences: Sequence[str] = ()
    table: pl.DataFrame | None = None


@dataclass(frozen=True)
class Report:
    """Zoned times anywhere in a report are printed in the network's zone."""

    rows: pl.DataFrame
    """The CSV form, and the other forms unless they are given."""

    document: Any = None
    """The JSON form: dicts, lists, frames (as lists of rows), models, dates and times."""

    blocks: Sequence[Block] = ()
    """The table form."""

    notes: Sequence[str] = ()
    """Remarks for standard error, so that they never mix with the data."""
