"""The geometry of a report's charts, which its template draws as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import polars as pl

_LEFT, _TOP, _BOTTOM, _RIGHT = 44, 8, 22, 6
_MOST_BARS = 100  # More would be too thin to print, so weeks stand in for days.
_MOST_LABELS = 16


@dataclass(frozen=True)
class Chart:
    """Equal `slots` from left to right, and riders upwards from zero."""

    width: int
    height: int
    slots: int
    highest: float
    labels: Sequence[tuple[int, str]]
    bars: Sequence[tuple[int, float, str, str]] = ()  # A slot, its riders, a class and a title.
    marks: Sequence[tuple[int, float]] = ()
    lines: dict[str, Sequence[float]] = field(default_factory=dict)
    left, right = _LEFT, _RIGHT

    @property
    def slot(self) -> float:
        return (self.width - _LEFT - _RIGHT) / self.slots

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Three to six round numbers, the last of them at or above the highest."""
        rough = max(self.highest, 5) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * one for one in (1, 2, 5, 10) if power * one >= rough)
        count = max(math.ceil(self.highest / step), 1)
        return [(step * one, _short(step * one)) for one in range(count + 1)]

    def x(self, slot: float) -> float:
        return round(_LEFT + slot * self.slot, 1)

    def y(self, riders: float) -> float:
        return round(_TOP + (self.height - _TOP - _BOTTOM) * (1 - riders / self.ticks[-1][0]), 1)


def by_day(days: pl.DataFrame) -> Chart:
    if weekly := days.height > _MOST_BARS:
        whole = pl.col("data") == "whole"
        days = days.group_by(pl.col("day").dt.truncate("1w"), maintain_order=True).agg(
            pl.col("riders").filter(whole).mean(),
            expected=pl.when(pl.col("expected").filter(whole).null_count() == 0).then(
                pl.col("expected").filter(whole).mean()
            ),
            day_type=pl.lit("weekday"),
            data=pl.when(whole.sum() == 7).then(pl.lit("whole")).otherwise(pl.lit("partial")),
        )
    rows = days.select("day", "day_type", "data", "riders", "expected").with_row_index()
    bars = [
        (slot, riders, day_type if data == "whole" else "partial", f"{day}: {riders:,.0f}")
        for slot, day, day_type, data, riders, _ in rows.drop_nulls("riders").rows()
        if data != "missing"
    ]
    marks = rows.select("index", "expected").drop_nulls().rows()
    highest = max(one[1] for one in [*bars, *marks, (0, 0)])
    return Chart(700, 190, days.height, highest, _dates(list(days["day"]), weekly), bars, marks)


def by_hour(hours: pl.DataFrame) -> Chart:
    lines = {one.name: one.to_list() for one in hours.drop("hour") if one.name != "holiday"}
    lines = lines or {"holiday": hours["holiday"].to_list()}
    labels = [(slot, f"{hour:02}:00") for slot, hour in enumerate(hours["hour"]) if hour % 4 == 0]
    return Chart(340, 140, hours.height, max(map(max, lines.values())), labels, lines=dict(lines))


def _dates(days: list[date], weekly: bool) -> list[tuple[int, str]]:
    if len(days) <= _MOST_LABELS / 2:
        return [(slot, f"{day:%a} {day.day} {day:%b}") for slot, day in enumerate(days)]
    if weekly:
        spelling = "%b" if len(days) <= 54 else "%b %y"
        labels = [(slot, f"{day:{spelling}}") for slot, day in enumerate(days) if day.day <= 7]
    else:
        mondays = [(slot, day) for slot, day in enumerate(days) if not day.weekday()]
        labels = [(slot, f"{day.day} {day:%b}") for slot, day in mondays]
    return labels[:: math.ceil(len(labels) / _MOST_LABELS)]


def _short(riders: float) -> str:
    """
    >>> _short(500), _short(20_000), _short(1_500_000)
    ('500', '20k', '1.5M')
    """
    for size, letter in (1e6, "M"), (1e3, "k"):
        if riders >= size:
            return f"{riders / size:g}{letter}"
    return f"{riders:g}"
