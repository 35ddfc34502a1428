"""Settling how each file is read, so that most mistakes are found before any is loaded."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from tapshift.errors import InputError
from tapshift.settings.reading import ReadingSettings
from tapshift.store.counts import PLACES
from tapshift.stream.files.doubts import refuse_doubtful, unread_exits
from tapshift.stream.files.layout import lay_out
from tapshift.stream.files.reading import DataFile
from tapshift.stream.files.refusals import Remedy, UnclearError, amended, combined
from tapshift.stream.files.tables import naming, open_table
from tapshift.stream.files.text import Content
from tapshift.stream.files.totals import find_totals
from tapshift.stream.files.vocabulary import may_be_total
from tapshift.stream.ingest.mapping import COUNT_FIELDS, TIME_FIELDS, table_names, tides_table
from tapshift.stream.ingest.normaliser import (
    as_text,
    spelt_times,
)
from tapshift.stream.ingest.numbers import AmbiguousNumbersError, infer_decimal_mark
from tapshift.stream.ingest.times import (
    AmbiguousDatesError,
    infer_date_order,
)
from tapshift.wording import listed

_DOUBTS_FOLLOWED = 6


def open_files(paths: Sequence[Path], settings: ReadingSettings) -> list[DataFile]:
    """A file whose dates all read both ways follows the others, if they agree."""
    files: dict[Path, DataFile] = {}
    doubts: dict[Path, AmbiguousDatesError] = {}
    for path in paths:
        try:
            with naming(path):
                files[path] = _advised(Content.of(path, settings.encoding), settings)
                files[path] = _with_date_order(files[path])
        except AmbiguousDatesError as doubt:
            doubts[path] = doubt
    orders = {file.mapping.date_order for file in files.values()} - {None}
    for path, error in doubts.items():
        if len(orders) != 1:
            raise _either_order(error)
        files[path] = files[path].spelt(date_order=next(iter(orders)))
    return list(files.values())


def _advised(content: Content, settings: ReadingSettings) -> DataFile:
    """Try the likeliest remedy for each doubt in turn, so that one refusal has them all."""
    try:
        return _opened(content, settings)
    except UnclearError as first:
        doubts = [first]
    agreed: Remedy = {}
    while len(doubts) < _DOUBTS_FOLLOWED:
        agreed = combined(agreed, doubts[-1].remedies[0])
        try:
            _with_date_order(_opened(content, amended(settings, agreed)))
            break
        except AmbiguousDatesError as error:
            doubts.append(_either_order(error))
        except UnclearError as doubt:
            doubts.append(doubt)
        except InputError:
            break
    raise UnclearError.of(doubts)


def _opened(content: Content, settings: ReadingSettings) -> DataFile:
    layout = lay_out(open_table(content, table_names(settings), settings.sheet), settings)
    refuse_doubtful(layout, content.path.name)
    notes = [*layout.notes, *unread_exits(layout)]
    file = DataFile(content, layout.table, layout.fields, layout.settings, notes, layout.has_labels)
    if settings.cumulative and not file.holds_counts:
        raise InputError("`--cumulative` needs the readings: name them with `--column count=NAME`")
    if settings.cumulative:
        spread = "The riders between two readings were spread evenly over that time."
        file = replace(file, notes=[*file.notes, spread])
    return _surveyed(file) if file.holds_counts else file


def _surveyed(file: DataFile) -> DataFile:
    """One reading of a whole file of counts finds its decimal mark, and any place called Total."""
    spellings, places = pl.Series(dtype=pl.String), set[str]()
    for fields in file.values(*COUNT_FIELDS, *PLACES):
        for kind, values in fields.items():
            if kind in PLACES:
                names = as_text(values.unique())
                places.update(names.fill_null("") if kind == "stop" else names.drop_nulls())
            elif values.dtype == pl.String:
                spellings = pl.concat([spellings, values.unique()]).unique()
    try:
        file = file.spelt(decimal_mark=file.mapping.decimal_mark or infer_decimal_mark([spellings]))
    except AmbiguousNumbersError as error:
        marks = ({"decimal_mark": mark} for mark in ("comma", "point"))
        raise UnclearError(str(error), *marks) from None
    # In TIDES, and so in an export, a row without a stop is for unlocated riders.
    has_blanks = "" in places and not tides_table(file.table.columns)
    if not has_blanks and not any(map(may_be_total, places)):
        return file
    totals = find_totals(file.values(*COUNT_FIELDS, *PLACES), file.mapping.decimal_mark)
    notes = (_left_out(kind, names) for kind, names in totals.items())
    return replace(file, totals=totals, notes=[*file.notes, *notes])


def _left_out(kind: str, names: Sequence[str]) -> str:
    said = listed([repr(name) if name else "without a name" for name in names])
    if len(names) == 1:
        return f"The {kind} {said} was left out: it is the sum of the others."
    return f"The {kind} totals {said} were left out: they are sums of the others."


def _with_date_order(file: DataFile) -> DataFile:
    if file.mapping.date_order:
        return file
    order = infer_date_order(map(spelt_times, file.values(*TIME_FIELDS)))
    return replace(file.spelt(date_order=order), order_inferred=True)


def _either_order(error: AmbiguousDatesError) -> UnclearError:
    return UnclearError(str(error), {"date_order": "dmy"}, {"date_order": "mdy"})
