"""Opening a file as a table. Its content tells its format; its name does not matter."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl
import polars.selectors as cs

from tapshift.errors import InputError, LimitError
from tapshift.stream.files.delimited import DelimitedTable
from tapshift.stream.files.parts import (
    ROWS_AT_ONCE,
    SAMPLE_ROWS,
    SOURCE,
    Part,
    Table,
    numbered_part,
    reading,
)
from tapshift.stream.files.text import UNREADABLE_FILE, ZIP_MARK, Content
from tapshift.stream.files.workbook import Workbook
from tapshift.stream.ingest.batch import Batch
from tapshift.stream.ingest.messages import FAULT, field_names, read_fields, split_body, split_lines

_OLD_EXCEL_MARK = b"\xd0\xcf\x11\xe0"
_PARQUET_MARK = b"PAR1"
_JSON_START = re.compile(rb'\s*(\[\s*(\{|\]\s*$)|\{\s*["}])|[^\n]*\n\{"[^\n]*\}\r?\n')
_MAX_WHOLE_BYTES = 2**28  # For what cannot be read a part at a time.


def open_table(content: Content, names: Collection[str], sheets: Sequence[str] = ()) -> Table:
    """`names` are those that the header is expected to have some of."""
    mark = content.read(len(ZIP_MARK))
    if mark == _PARQUET_MARK:
        return ParquetTable.open(content)
    if mark in (ZIP_MARK, _OLD_EXCEL_MARK):
        return Workbook.open(_whole(content), names, sheets)
    head = next(content.blocks(), (b"", 0))[0]
    if not head.strip():
        raise InputError("the file is empty")
    if _JSON_START.match(head):
        return JsonTable.open(content)
    return DelimitedTable.open(content, head, names)


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except InputError as error:
        error.args = (f"{path.name}: {error}",)
        raise
    except UNREADABLE_FILE as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {cause}") from None


def _whole(content: Content) -> bytes:
    data = content.read(_MAX_WHOLE_BYTES + 1)
    if len(data) > _MAX_WHOLE_BYTES:
        raise LimitError(f"it unpacks to over {_MAX_WHOLE_BYTES >> 20} MiB: unpack it first")
    return data


@dataclass(frozen=True)
class ParquetTable:
    source: Path | bytes
    columns: list[str]

    @classmethod
    def open(cls, content: Content) -> Self:
        source = _whole(content) if content.is_packed() else content.path
        with reading("Parquet file", pl.exceptions.PolarsError):
            return cls(source, _flat_parquet(source).collect_schema().names())

    @property
    def utc_columns(self) -> list[str]:
        """Spark and Hive write instants as INT96, which cannot say that it is in UTC."""
        import pyarrow.parquet  # Only Parquet needs it.

        source = self.source if isinstance(self.source, Path) else io.BytesIO(self.source)
        with reading("Parquet file", pyarrow.ArrowException):
            columns = pyarrow.parquet.ParquetFile(source).schema
            return [column.path for column in columns if column.physical_type == "INT96"]

    def sample(self) -> pl.DataFrame:
        with reading("Parquet file", pl.exceptions.PolarsError):
            single = _flat_parquet(self.source).select(~(cs.nested() | cs.duration()))
            return single.head(SAMPLE_ROWS).collect()

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        with reading("Parquet file", pl.exceptions.PolarsError):
            table = _flat_parquet(self.source).select(columns)
            if nested := [
                name for name, kind in table.collect_schema().items() if kind.is_nested()
            ]:
                raise InputError(f"the column {nested[0]} holds lists, not single values")
            total = table.select(pl.len()).collect().item()
            for start in range(0, total, ROWS_AT_ONCE):
                rows = table.slice(start, ROWS_AT_ONCE).collect(engine="in-memory")
                yield numbered_part(rows, start + 1, (start + rows.height) / total)


def _flat_parquet(source: Path | bytes) -> pl.LazyFrame:
    table = pl.scan_parquet(source, glob=False)
    while structs := [name for name, kind in table.collect_schema().items() if kind == pl.Struct]:
        table = table.unnest(structs, separator=".")
    return table


@dataclass(frozen=True)
class JsonTable:
    """NDJSON, or a JSON array."""

    content: Content
    columns: list[str]

    @classmethod
    def open(cls, content: Content) -> Self:
        payloads = next(_messages(content))[0]["payload"]
        return cls(content, field_names(payloads))

    def sample(self) -> pl.DataFrame:
        payloads = next(_messages(self.content))[0]["payload"].head(SAMPLE_ROWS)
        return read_fields(payloads, self.columns).drop(FAULT)

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        for messages, share in _messages(self.content):
            rows = read_fields(messages["payload"], columns)
            yield Part(Batch(SOURCE, rows, messages["position"], problems=rows[FAULT]), share)


def _messages(content: Content) -> Iterator[tuple[pl.DataFrame, float]]:
    blocks, lines = content.blocks(), 0
    for block, share in blocks:
        if not lines and re.match(rb"\s*(\[|\{\s*\n)", block):
            whole = bytearray(block)
            for rest, _ in blocks:
                whole += rest
                if len(whole) > _MAX_WHOLE_BYTES:
                    raise LimitError(f"the array is over {_MAX_WHOLE_BYTES >> 20} MiB: use NDJSON")
            yield split_body(bytes(whole)), 1.0
            return
        yield split_lines(block).with_columns(pl.col("position") + lines), share
        lines += block.count(b"\n")
