"""What the first rows of a table show about its columns."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import polars as pl

from tapshift.calendar import Calendar
from tapshift.stream.files.clocks import are_labels, as_starts, read_label
from tapshift.stream.files.parts import Table
from tapshift.stream.files.vocabulary import OF_A_DAY, TIME, describes, says
from tapshift.stream.ingest.normaliser import MAX_COUNT, Fields, as_text, spelt_times
from tapshift.stream.ingest.numbers import blanked, read_numbers
from tapshift.stream.ingest.times import read_times

_THIS_AGE = (datetime(1990, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC))


@dataclass(frozen=True)
class Sample:
    rows: pl.DataFrame  # Trimmed text, and null for blanks.
    missing: Sequence[str]

    @classmethod
    def of(cls, table: Table, missing: Sequence[str]) -> Self:
        texts = (as_text(column).str.strip_chars().replace("", None) for column in table.sample())
        return cls(pl.DataFrame(list(texts)), missing)

    def besides(self, used: Collection[str]) -> list[str]:
        return [name for name in self.rows.columns if name not in used]

    def numbers(self, name: str) -> pl.Series:
        """Good for sizes and shares only: the file's decimal mark is not known yet."""
        values = blanked(self.rows[name], self.missing)
        return read_numbers(values, "point").fill_nan(pl.lit(read_numbers(values, "comma")))

    def may_count(self, name: str) -> bool:
        """Whether a column could be one of riders. One that is empty so far could be."""
        numbers = self.numbers(name).drop_nulls()
        is_code = self.rows[name].str.contains(r"^0\d+$").any()
        return not is_code and (numbers <= MAX_COUNT).sum() * 2 >= len(numbers)

    def counting(self, names: Iterable[str]) -> list[str]:
        """Those that hold numbers, and are not named as something other than riders."""
        return [
            name
            for name in names
            if not describes(name) and self.may_count(name) and self.numbers(name).count()
        ]

    def holds_moments(self, name: str) -> bool:
        """A number may be an epoch or a spreadsheet's date, but only if its heading says so."""
        values = self.rows[name].drop_nulls()
        if values.str.contains(r"^[\d.]+$").all() and not says(name, TIME):
            values = values.filter(values.str.contains(r"\..*\."))
        return _most(rough_times({"time": values})["time"].is_not_null())

    def holds_clocks(self, name: str) -> bool:
        values = self.rows[name].drop_nulls().unique()
        if not says(name, TIME) and not values.str.contains(":").any():
            return False
        return _most(pl.Series([is_clock(value) for value in values], dtype=pl.Boolean))

    def holds_times_of_day(self, name: str) -> bool:
        """Unlike `holds_clocks`, not those that only describe a day, such as its peak hour."""
        varies = self.rows[name].drop_nulls().n_unique() > 1
        return varies and not says(name, OF_A_DAY) and self.holds_clocks(name)


def is_clock(text: str) -> bool:
    return bool(read_label(text) or read_label(text.rpartition(":")[0]))


def rough_times(fields: Fields) -> pl.DataFrame:
    """`time` and `dated`, before the zone and the order of dates are known."""
    if "time" in fields and fields["time"].dtype == pl.String and are_labels(fields["time"][:1000]):
        fields = {**fields, **as_starts(fields["time"])}
    spelt = spelt_times(fields)
    times = read_times(spelt, Calendar(), "dmy")
    if times["fault"].count():
        times = times.update(read_times(spelt, Calendar(), "mdy").select("time"))
    return times.select(pl.when(pl.col("time").is_between(*_THIS_AGE)).then("time"), "dated")


def _most(flags: pl.Series) -> bool:
    return flags.sum() * 2 > len(flags)
