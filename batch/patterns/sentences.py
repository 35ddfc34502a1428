"""Movers and patterns in words, with names and riders a day."""

from collections.abc import Iterable, Mapping, Sequence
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
    percent = f" ({after / before - 1:+z.0%})" if before else ""
    return f"from {before:,.0f} to {after:,.0f} riders a day{percent}"


class Narrator:
    def __init__(self, table: DemandTable, names: Mapping[str, str]) -> None:
        self.table = table
        self._names = [names.get(place, place) for place in table.places]
        self._before, self._after = (np.nan_to_num(side).tolist() for side in table.medians)

    def name(self, place: int) -> str:
        return self._names[place]

    def mover(self, place: int, swaps: int) -> str:
        verb = "overtook" if self.table.departure[place] > 0 else "fell behind"
        return (
            f"{self._change(place)}, against {expm1(self.table.typical_growth):+z.0%} "
            f"at the typical place, and {verb} {counted(swaps, 'other')}."
        )

    def crossing(self, mover: int, others: Iterable[int]) -> str:
        """A mover's change, and those of the others that it passed, with their riders now."""
        before, after = self._before, self._after
        sign = 1 if self.table.departure[mover] > 0 else -1
        passed = [
            f"{self._names[other]} ({after[other]:,.0f})"
            for other in sorted(others, key=after.__getitem__)
            if sign * (before[mover] - before[other]) <= 0 < sign * (after[mover] - after[other])
        ]
        side = "busier" if sign > 0 else "quieter"
        return self._change(mover) + (f" and is now {side} than {listed(passed)}" if passed else "")

    def with_sentences(self, patterns: pl.DataFrame) -> pl.DataFrame:
        """Complete each pattern's `crossing` into its `sentence`."""
        table = self.table
        names = pl.element().replace(table.places, self._names)
        sentence = pl.format(
            "{}. The {} order {} held on {} of {} baseline days and {} of {} current days.",
            "crossing",
            pl.col("period").replace({"baseline": "old", "current": "new"}),
            pl.col("order").list.eval(names).list.join(" < "),
            "baseline_support",
            pl.lit(len(table.baseline_days)),
            "current_support",
            pl.lit(len(table.current_days)),
        )
        return patterns.with_columns(sentence=sentence).drop("crossing")

    def _change(self, place: int) -> str:
        return (
            f"{self._names[place]} went {riders_changed(self._before[place], self._after[place])}"
        )
