"""Rows that sum up the others, and would count every rider twice."""

from collections import Counter
from collections.abc import Iterable, Mapping

import polars as pl

from tapshift.settings.mapping import DecimalMark
from tapshift.store.counts import PLACES
from tapshift.stream.files.vocabulary import is_total, may_be_total
from tapshift.stream.ingest.mapping import COUNT_FIELDS
from tapshift.stream.ingest.normaliser import Fields, as_text
from tapshift.stream.ingest.numbers import read_numbers
from tapshift.tally import IGNORED

Totals = Mapping[str, list[str]]  # For each kind of place, the names that stand for all the rest.

_ROUNDING = 0.02
# Among this many places none carries nearly as much as the rest, so a total need not be exact.
_SEVERAL, _NEARLY_ALL = 3, 0.9


def find_totals(parts: Iterable[Fields], mark: DecimalMark | None) -> Totals:
    """A stop may really be called Total, so its riders have to equal those of the others."""
    sums: dict[str, Counter[str]] = {kind: Counter() for kind in PLACES}
    for fields in parts:
        counts = [read_numbers(fields[name], mark) for name in COUNT_FIELDS if name in fields]
        riders = pl.sum_horizontal(count.fill_nan(None) for count in counts)
        for kind in fields.keys() & PLACES:
            rows = pl.select(place=as_text(fields[kind]).fill_null(""), riders=riders)
            sums[kind].update(dict(rows.group_by("place").sum().iter_rows()))
    return {kind: names for kind, riders in sums.items() if (names := _totals_among(riders, kind))}


def _totals_among(riders: Counter[str], kind: str) -> list[str]:
    """The place without a name is `""`."""
    plain = [count for name, count in riders.items() if name and not may_be_total(name)]
    worded = {
        name: own for name, own in riders.items() if may_be_total(name) and not is_total(name)
    }
    found = []
    if len(plain) > 1:
        found = [name for name, own in worded.items() if _is_near(own, sum(plain))]
        subtotals = [name for name in worded if name not in found]
        if _is_near(sum(worded[name] for name in subtotals), sum(plain)):
            found += subtotals
    others = plain + [own for name, own in worded.items() if name not in found]
    whole = sum(others)
    if kind == "stop" and len(others) > 1 and riders[""] == whole > 0:
        found.append("")
    return found + [
        name
        for name, own in riders.items()
        if is_total(name)
        and (_is_near(own, whole) or (len(others) >= _SEVERAL and own >= whole * _NEARLY_ALL > 0))
    ]


def _is_near(own: int, whole: int) -> bool:
    return whole > 0 and abs(own - whole) <= whole * _ROUNDING


def without_totals(records: pl.DataFrame, fields: Fields, totals: Totals) -> pl.DataFrame:
    """Ignore the rows of `totals`, and footers that say Total where a time should be."""
    rows = [as_text(fields[kind]).fill_null("").is_in(names) for kind, names in totals.items()]
    timeless = records["time"].is_null()
    for values in fields.values() if timeless.any() else ():
        if values.dtype == pl.String:
            words = values.filter(timeless).drop_nulls().head(1000).unique()
            rows.append(timeless & values.is_in(list(filter(is_total, words))))
    if not rows:
        return records
    left_out = pl.any_horizontal(rows).fill_null(False)
    return records.with_columns(
        pl.col("^unknown_.*$") & ~left_out,
        outcome=pl.when(left_out).then(pl.lit(IGNORED)).otherwise("outcome"),
    )
