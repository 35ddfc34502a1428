"""Movers and patterns in words, with names and riders a day."""

from collections.abc import Mapping, Sequence
from math import expm1

import numpy as np
import polars as pl

from tapshift.batch.demand import DemandTable

_NAMED_IN_A_LIST = 5


def listed(items: Sequence[str], most: int = _NAMED_IN_A_LIST) -> str:
    """
    >>> listed(["A", "B", "C"]), listed(["A", "B", "C", "D"], most=2)
    ('A, B and C', 'A, B and 2 more')
    """
    *leading, last = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else items
    return f"{', '.join(leading)} and {last}" if leading else last


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def riders_changed(before: float, after: float) -> str:
    """
    >>> riders_changed(8000, 400), riders_changed(0, 12)
    ('from 8,000 to 400 riders a day (-95%)', 'from 0 to 12 riders a day')
    """
    percent = f" ({after / before - 1:+.0%})" if before else ""
    return f"from {before:,.0f} to {after:,.0f} riders a day{percent}"


class Narrator:
    def __init__(self, table: DemandTable, names: Mapping[str, str]) -> None:
        self._table = table
        self._names = [names.get(place, place) for place in table.places]
        self._before, self._after = (np.nan_to_num(side).tolist() for side in table.medians)
        self._distance = np.abs(table.departure).tolist()

    def name(self, place: int) -> str:
        return self._names[place]

    def mover(self, place: int, swaps: int) -> str:
        verb = "overtook" if self._table.departure[place] > 0 else "fell behind"
        return (
            f"{self._change(place)}, against {expm1(self._table.typical_growth):+.0%} "
            f"at the typical place, and {verb} {counted(swaps, 'other')}."
        )

    def with_sentences(self, patterns: pl.DataFrame) -> pl.DataFrame:
        rows = patterns.select("period", "order", "baseline_support", "current_support")
        sentences = [self._pattern(*row) for row in rows.iter_rows()]
        return patterns.with_columns(sentence=pl.Series(sentences, dtype=pl.String))

    def _pattern(self, period: str, order: list[str], before: int, after: int) -> str:
        places = [self._table.columns[place] for place in order]
        lead = max(places, key=self._distance.__getitem__)
        return (
            f"{self._change(lead)}{self._passed(lead, places)}. "
            f"The {'old' if period == 'baseline' else 'new'} order "
            f"{' < '.join(self._names[place] for place in places)} "
            f"held on {before} of {len(self._table.baseline_days)} baseline days "
            f"and {after} of {len(self._table.current_days)} current days."
        )

    def _change(self, place: int) -> str:
        return (
            f"{self._names[place]} went {riders_changed(self._before[place], self._after[place])}"
        )

    def _passed(self, lead: int, places: list[int]) -> str:
        """The places that the lead changed sides with, and their riders now."""
        before, after = self._before, self._after
        sign = 1 if self._table.departure[lead] > 0 else -1
        passed = [
            f"{self._names[place]} ({after[place]:,.0f})"
            for place in places
            if sign * (before[lead] - before[place]) <= 0 < sign * (after[lead] - after[place])
        ]
        side = "busier" if sign > 0 else "quieter"
        return f" and is now {side} than {listed(passed)}" if passed else ""
