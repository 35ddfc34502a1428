"""Excel and OpenDocument workbooks."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Self

import polars as pl

from tapshift.errors import InputError
from tapshift.stream.files.header import ROWS_SEARCHED, Header, find_header
from tapshift.stream.files.parts import SAMPLE_ROWS, Part, numbered_part, reading
from tapshift.stream.files.refusals import UnclearError
from tapshift.stream.files.vocabulary import means_exits
from tapshift.wording import listed

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

_SHEETS_ADVISED = 4


@dataclass(frozen=True)
class Sheet:
    name: str
    header: Header
    rows: pl.DataFrame

    @property
    def holds_exits(self) -> bool:
        return means_exits(self.name)


@dataclass(frozen=True)
class Workbook:
    """The sheets that have the best header, as one table."""

    columns: list[str]
    sheets: list[Sheet]
    rivals: list[Sheet]  # Those with other columns, and as many of the expected names.

    @classmethod
    def open(cls, data: bytes, names: Collection[str], only: Sequence[str] = ()) -> Self:
        import fastexcel  # Only workbooks need it.

        with reading("workbook", fastexcel.FastExcelError):
            book = fastexcel.read_excel(data)
            chosen = dict.fromkeys(_spelt(name, book.sheet_names) for name in only)
            cells = {
                name: _cells(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
                for name in chosen or book.sheet_names
            }
        sheets = [
            sheet
            for name, rows in cells.items()
            if not rows.is_empty() and (sheet := _sheet(name, rows, names)).header.columns
        ]
        if not sheets:
            raise InputError("the workbook is empty")
        best = max((sheet.header for sheet in sheets), key=lambda header: header.score)
        alike = [sheet for sheet in sheets if set(sheet.header.columns) == set(best.columns)]
        rivals = [
            sheet
            for sheet in sheets
            if set(sheet.header.columns) != set(best.columns)
            and (only or (best.known and sheet.header.known == best.known and sheet.rows.height))
        ]
        return cls(best.columns, alike, rivals)

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        for number, sheet in enumerate(self.sheets, 1):
            first = sheet.header.rows_above_data + 1
            yield numbered_part(sheet.rows.select(columns), first, number / len(self.sheets))

    def sample(self) -> pl.DataFrame:
        return max((sheet.rows for sheet in self.sheets), key=len).head(SAMPLE_ROWS)

    def refuse_mixing(self, keys: Sequence[str], shared: float, *, has_actions: bool) -> None:
        """Sheets make one table only if no two have over a `shared` part of their `keys` alike."""
        if self.rivals:
            raise _one_at_a_time([*self.sheets, *self.rivals], "have different columns")
        if len(self.sheets) == 1:
            return
        covered = [(sheet, sheet.rows.select(keys).drop_nulls().unique()) for sheet in self.sheets]
        for (one, own), (other, others) in combinations(covered, 2):
            if own.join(others, on=keys).height > shared * min(own.height, others.height):
                raise _one_at_a_time([one, other], "cover the same stops and times")
        if not has_actions and len({sheet.holds_exits for sheet in self.sheets}) > 1:
            raise _one_at_a_time(self.sheets, "seem to hold entries and exits apart")


def _one_at_a_time(sheets: Sequence[Sheet], why: str) -> UnclearError:
    return UnclearError(
        f"the sheets {listed([repr(sheet.name) for sheet in sheets])} {why}: "
        "load one at a time, with `--sheet NAME`",
        *({"sheet": (sheet.name,)} for sheet in sheets[:_SHEETS_ADVISED]),
    )


def _spelt(name: str, sheets: Sequence[str]) -> str:
    for sheet in sheets:
        if sheet.strip().casefold() == name.strip().casefold():
            return sheet
    raise InputError(f"no sheet {name!r} (sheets found: {', '.join(sheets)}): correct `--sheet`")


def _cells(sheet: "ExcelSheet") -> pl.DataFrame:
    """An error such as `#DIV/0!` is a value that is not known, unlike an empty cell."""
    batch, failed = sheet.to_arrow_with_errors()
    cells = pl.DataFrame(batch)
    rows: dict[str, list[int]] = {}
    for error in failed.errors if failed else ():
        row, column = error.offset_position
        rows.setdefault(batch.schema[column].name, []).append(row)
    return cells.with_columns(cells[name].scatter(at, "#N/A") for name, at in rows.items())


def _sheet(name: str, cells: pl.DataFrame, names: Collection[str]) -> Sheet:
    header = find_header(cells.head(ROWS_SEARCHED).rows(), names)
    renamed = dict(zip(cells.columns, header.columns, strict=False))
    return Sheet(name, header, cells[header.rows_above_data :].rename(renamed))
