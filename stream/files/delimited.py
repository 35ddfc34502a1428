"""CSV, and its kin with semicolons, tabs or bars."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from tapshift.errors import InputError
from tapshift.stream.files.header import ROWS_SEARCHED, find_header
from tapshift.stream.files.parts import SAMPLE_ROWS, Part, numbered_part
from tapshift.stream.files.text import Content

TOO_MANY_FIELDS = "more fields than the header"

_SEPARATORS = ",;\t|"
_SURPLUS = "\0surplus"
_LINES_IN_A_FIELD = 100
_LONGEST_HEADER = 2**17 - 1  # The longest field that `csv` takes.


@dataclass(frozen=True)
class DelimitedTable:
    content: Content
    columns: list[str]
    separator: str
    header_line: int

    @classmethod
    def open(cls, content: Content, head: bytes, names: Collection[str]) -> Self:
        lines = [line[:_LONGEST_HEADER] for line in head.split(b"\n", ROWS_SEARCHED)[:-1]]
        headers = {
            separator: find_header([_cells(line, separator) for line in lines], names)
            for separator in _SEPARATORS
        }
        separator, header = max(headers.items(), key=lambda found: found[1].score)
        return cls(content, header.columns, separator, header.rows_above_data)

    def sample(self) -> pl.DataFrame:
        for part in self.parts(self.columns):
            batch = part.batch
            sound = True if batch.problems is None else batch.problems.is_null()
            return batch.records.filter(sound).head(SAMPLE_ROWS)
        return pl.DataFrame(schema=dict.fromkeys(self.columns, pl.String))

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        line, skip, unfinished = self.header_line + 1, self.header_line, b""
        for lines, share in self.content.blocks():
            block = unfinished + lines
            while skip and block:
                block, skip = block.partition(b"\n")[2], skip - 1
            end = _end_of_records(block)
            block, unfinished = block[:end], block[end:]
            if block:
                rows = self._parse(block, columns, line)
                yield _part(rows, line, share)
                line += rows.height
        if unfinished:
            yield _part(self._parse(unfinished, columns, line), line, 1.0)

    def _parse(self, block: bytes, columns: Sequence[str], line: int) -> pl.DataFrame:
        if f'{self.separator} "'.encode() not in block[:_LONGEST_HEADER]:
            try:
                return self._read(block, columns)
            except pl.exceptions.ComputeError:
                pass
        return self._read(self._requoted(block, line), columns)

    def _read(self, block: bytes, columns: Sequence[str]) -> pl.DataFrame:
        return (
            pl.scan_csv(
                block,
                has_header=False,
                separator=self.separator,
                schema=dict.fromkeys([*self.columns, _SURPLUS], pl.String),
                truncate_ragged_lines=True,
                missing_columns="insert",
                extra_columns="ignore",
                raise_if_empty=False,
            )
            .select(*columns, _SURPLUS)
            .collect(engine="in-memory")
            .rechunk()
        )

    def _requoted(self, block: bytes, line: int) -> bytes:
        """Spreadsheets and Python accept stray quotes and stray bytes, which polars does not."""
        source, target = io.StringIO(block.decode(errors="replace"), newline=""), io.StringIO()
        rows = csv.reader(source, delimiter=self.separator, skipinitialspace=True)
        writer = csv.writer(target, delimiter=self.separator)
        start = 0
        try:
            for row in rows:
                if any(self.separator in cell and "\n" in cell for cell in row):
                    raise csv.Error
                writer.writerow(row)
                start = rows.line_num
        except csv.Error:
            raise InputError(f"a quote opened on line {line + start} is not closed") from None
        return target.getvalue().encode()


def _cells(line: bytes, separator: str) -> list[str]:
    text = line.decode(errors="replace").replace("\r", "")
    return next(csv.reader([text], delimiter=separator, skipinitialspace=True))


def _end_of_records(block: bytes) -> int:
    """Where the last line ends that is not inside a quoted field."""
    quotes, end = block.count(b'"') if b'"' in block else 0, len(block)
    for _ in range(_LINES_IN_A_FIELD):
        if quotes % 2 == 0:
            return end
        start = block.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - block.count(b'"', start, end), start
    return len(block)  # The odd quote is a stray one.


def _part(rows: pl.DataFrame, line: int, share: float) -> Part:
    problems = None
    if rows[_SURPLUS].count():
        surplus = pl.col(_SURPLUS).str.strip_chars() != ""
        problems = rows.select(pl.when(surplus).then(pl.lit(TOO_MANY_FIELDS))).to_series()
    return numbered_part(rows.drop(_SURPLUS), line, share, problems)
