"""Movers and patterns in words, with names and riders a day."""

from collections.abc import Iterable, Mapping
from math import expm1

import numpy as np
import polars as pl

from tapshift.batch.demand import DemandTable
from tapshift.wording import counted, listed, riders_changed


def days_compared(table: DemandTable) -> str:
    """Such as "15 baseline days and 1 current day"."""
    baseline, current = len(table.baseline_days), len(table.current_days)
    return f"{counted(baseline, 'baseline day')} and {counted(current, 'current day')}"


class Narrator:
    """Tells of a table's places, which it takes by their column numbers."""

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
