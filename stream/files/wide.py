"""Tables with a column of counts for each time, stop or category."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from tapshift.errors import InputError
from tapshift.settings.reading import Across
from tapshift.stream.files.clocks import read_label
from tapshift.stream.files.parts import ROWS_AT_ONCE, SAMPLE_ROWS, Part, Table
from tapshift.stream.files.sample import Sample, rough_times
from tapshift.stream.files.vocabulary import (
    ENTRIES,
    OPEN_ENDED,
    describes,
    folded,
    is_derived,
    is_total,
    may_be_total,
    means_exits,
    says,
)
from tapshift.stream.ingest.normaliser import as_text
from tapshift.wording import listed

HEADING, CELL = "(heading)", "(cell)"

_ROW = "(row)"
_WEEKS_A_YEAR = 53
_NEARLY_ALL = 0.9  # A column with "total" in its name and less than this of the rest is a stop.


@dataclass(frozen=True)
class WideTable:
    """A row for each cell of the `headings`, with the two columns `HEADING` and `CELL`."""

    table: Table
    headings: list[str]
    blank_is_zero: bool

    @property
    def columns(self) -> list[str]:
        return [*(name for name in self.table.columns if name not in self.headings), HEADING, CELL]

    def parts(self, columns: Sequence[str]) -> Iterator[Part]:
        keys = [name for name in columns if name not in (HEADING, CELL)]
        for part in self.table.parts([*keys, *self.headings]):
            batch = part.batch
            rows = batch.records.select(*keys, *self.headings).with_row_index(_ROW)
            for some in rows.iter_slices(max(ROWS_AT_ONCE // len(self.headings), 1)):
                cells = self._long(some)
                problems = None if batch.problems is None else batch.problems[cells[_ROW]]
                offsets = batch.offsets[cells[_ROW]]
                long = replace(batch, records=cells[columns], offsets=offsets, problems=problems)
                yield Part(long, part.share)

    def sample(self) -> pl.DataFrame:
        rows = self.table.sample().head(SAMPLE_ROWS * 10 // len(self.headings) + 3)
        return self._long(rows)

    def _long(self, rows: pl.DataFrame) -> pl.DataFrame:
        cells = rows.with_columns(as_text(rows[name]) for name in self.headings).unpivot(
            self.headings,
            index=[name for name in rows.columns if name not in self.headings],
            variable_name=HEADING,
            value_name=CELL,
        )
        return cells.with_columns(pl.col(CELL).fill_null("0")) if self.blank_is_zero else cells


def clock_headings(names: Sequence[str]) -> list[str]:
    return [name for name in names if read_label(name)]


def date_headings(names: Sequence[str]) -> list[str]:
    """A number of five digits is likelier a stop than a spreadsheet's date."""
    times = rough_times({"time": pl.Series(names, dtype=pl.String)})["time"]
    return [
        name
        for name, time in zip(names, times, strict=True)
        if time and not (name.isdigit() and len(name) != len("20250602"))
    ]


def widen(
    table: Table, sample: Sample, unused: Sequence[str], across: Across
) -> tuple[WideTable, str, list[str]]:
    """The table, the field that its headings fill, and remarks on what was left out."""
    field: str = across
    numeric = [name for name in unused if sample.may_count(name)]
    if across == "time":
        clocks = clock_headings(unused)
        headings = clocks or date_headings(unused)
        field = "time" if clocks else "date"
        for name in numeric:
            if name not in headings and _is_nearly_a_time(name):
                raise InputError(f"the heading {name!r} is no time: spell it like the others")
    else:
        headings = [name for name in numeric if not _describes(name, sample)]
        headings = [name for name in headings if not _sums_up(name, headings, sample, across)]
        _refuse_both_measures(headings, across)
    if not headings:
        raise InputError(f"no column of counts is headed by a {across}: leave out `--wide`")
    # A pivot table leaves an hour or a fare blank for nobody. A blank stop or date is unknown.
    has_zeros = any((sample.numbers(name) == 0).any() for name in headings)
    wide = WideTable(table, headings, field in ("time", "category") and not has_zeros)
    left_out = [name for name in unused if name not in headings]
    return wide, field, _remarks(sample, headings, left_out)


def _is_nearly_a_time(name: str) -> bool:
    is_open_ended = says(name, OPEN_ENDED) and any(map(str.isdigit, name))
    return folded(name)[:1].isdigit() or is_open_ended


def _refuse_both_measures(headings: Sequence[str], across: Across) -> None:
    """A stop may be called "Exit 5", so among stops it takes entries beside the exits."""
    exits = list(filter(means_exits, headings))
    others = [name for name in headings if name not in exits]
    if across == "stop":
        others = [name for name in others if says(name, ENTRIES)]
    if exits and others:
        raise InputError(
            f"its columns hold both exits ({listed(exits, 3)}) and entries ({listed(others, 3)}), "
            "which `--wide` would add up: save each in a file of its own"
        )


def _describes(name: str, sample: Sample) -> bool:
    """A fare may be called "Card" or "Week"."""
    words = folded(name)
    if words in ("day", "week", "month", "quarter"):
        return (sample.numbers(name) <= _WEEKS_A_YEAR).all()
    return is_derived(name) or (words != "card" and describes(name))


def _sums_up(name: str, headings: Sequence[str], sample: Sample, across: Across) -> bool:
    if not may_be_total(name):
        return False
    others = [other for other in headings if not may_be_total(other)]
    return across != "stop" or _sum(sample, [name]) >= _NEARLY_ALL * _sum(sample, others)


def _sum(sample: Sample, names: Sequence[str]) -> float:
    return sum(float(sample.numbers(name).fill_nan(None).sum()) for name in names)


def _remarks(sample: Sample, headings: Sequence[str], left_out: Sequence[str]) -> list[str]:
    left_out = [name for name in left_out if sample.numbers(name).drop_nans().count()]
    read = f"Its counts were read from the columns {listed(headings, 3)}"
    remarks = [f"{read}, and not from {listed(left_out)}." if left_out else f"{read}."]
    counted = _sum(sample, headings)
    totals = {name: _sum(sample, [name]) for name in left_out if is_total(name)}
    return remarks + [
        f"In its first rows, those add up to {counted / total:.1%} of {name}."
        for name, total in totals.items()
        if total and round(counted / total, 3) != 1
    ]
