"""Two periods' demand as a table of days by places, which comparisons and searches start from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Floats, column_medians
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.coverage import days_with_data
from tapshift.daytypes import DayType
from tapshift.errors import InputError, LimitError, NotEnoughDataError, NotFoundError
from tapshift.grid import Grid
from tapshift.periods import HourBand, Period
from tapshift.settings.watches import LONGEST_PERIOD_DAYS

MIDWEEK = DayType()
PLAIN_CALENDAR = Calendar()


@dataclass(frozen=True)
class DemandTable:
    """`values` has a row for each baseline day, then for each current day, and a column for
    each place. NaN is a missing value.

    >>> demand = pl.DataFrame(
    ...     {"day": [date(2025, 6, 3), date(2025, 6, 10)], "place": ["A", "B"], "riders": [5, 7]}
    ... )
    >>> DemandTable.from_frame(demand, "2025-06-02..2025-06-08", "2025-06-09..2025-06-15").values
    array([[5., 0.],
           [0., 7.]])
    """

    places: tuple[str, ...]
    baseline_days: tuple[date, ...]
    current_days: tuple[date, ...]
    values: Floats
    wider_growth: float | None = None  # The `typical_growth` of the table this one was cut from.

    @classmethod
    def from_frame(
        cls,
        demand: pl.DataFrame,
        baseline: Period | str,
        current: Period | str,
        day_type: DayType | str = MIDWEEK,
        calendar: Calendar = PLAIN_CALENDAR,
    ) -> Self:
        """From rows of `day`, `place` and `riders`, on the days of that type that have data."""
        periods = [Period.parse(str(period)) for period in (baseline, current)]
        check_periods(*periods)
        alive = days_with_data(demand)
        kind = DayType.parse(str(day_type))
        return cls.on_days(demand, *(comparable_days(alive, p, kind, calendar) for p in periods))

    @classmethod
    def on_days(
        cls, demand: pl.DataFrame, baseline: Sequence[date], current: Sequence[date]
    ) -> Self:
        """A place with no row on a day had no riders; one whose `riders` is null is missing."""
        days = [*baseline, *current]
        rows = demand.filter(pl.col("day").is_in(days), pl.col("place").is_not_null())
        riders = rows["riders"].cast(pl.Float64).to_numpy()
        if (riders < 0).any() or np.isinf(riders).any():
            raise InputError("riders must be finite and not negative")
        names = rows["place"].cast(pl.String)
        places = names.unique().sort()
        row = rows["day"].replace_strict(days, range(len(days)), return_dtype=pl.Int64).to_numpy()
        column = names.cast(pl.Enum(places)).to_physical().to_numpy()
        sums = np.bincount(row * len(places) + column, riders, len(days) * len(places))
        values = sums.astype(np.float64).reshape(len(days), len(places))
        return cls(tuple(places), tuple(baseline), tuple(current), values)

    def only(self, places: Iterable[str]) -> Self:
        """Just these places, in this order, still judged against the whole network's change."""
        wanted = tuple(dict.fromkeys(places))
        if unknown := [place for place in wanted if place not in self.columns]:
            raise NotFoundError(f"there are no counts for {', '.join(map(repr, unknown[:10]))}")
        values = self.values[:, [self.columns[place] for place in wanted]]
        return replace(self, places=wanted, values=values, wider_growth=self.typical_growth)

    @property
    def baseline(self) -> Floats:
        return self.values[: len(self.baseline_days)]

    @property
    def current(self) -> Floats:
        return self.values[len(self.baseline_days) :]

    @cached_property
    def columns(self) -> dict[str, int]:
        return {place: column for column, place in enumerate(self.places)}

    @cached_property
    def medians(self) -> tuple[Floats, Floats]:
        """Each place's usual riders a day in the baseline, and in the current period."""
        return column_medians(self.baseline), column_medians(self.current)

    @cached_property
    def growth(self) -> Floats:
        """The log ratio of each place's medians, plus one so that zero has a logarithm."""
        before, after = self.medians
        return np.log((after + 1) / (before + 1))

    @cached_property
    def typical_growth(self) -> float:
        """The median growth of the network's places that had riders."""
        if self.wider_growth is not None:
            return self.wider_growth
        used = self.growth[np.add(*self.medians) > 0]
        return float(np.median(used)) if used.size else 0.0

    @cached_property
    def departure(self) -> Floats:
        """How far each place's growth is from the typical one."""
        return np.nan_to_num(self.growth - self.typical_growth)

    def daily(self) -> pl.DataFrame:
        """Each `place` with lists of its `baseline` and `current` values, in the days' order."""
        periods = {"baseline": self.baseline, "current": self.current}
        return pl.DataFrame({"place": pl.Series(self.places, dtype=pl.String)}).with_columns(
            pl.Series(name, values.ravel("F"), nan_to_null=True)
            .reshape(values.T.shape)
            .arr.to_list()
            for name, values in periods.items()
        )


def daily_demand(
    counts: pl.DataFrame, calendar: Calendar, hours: HourBand | str | None = None
) -> pl.DataFrame:
    """Sum rows of `time`, `stop` and `count` into `riders` by whole `day` and `place`."""
    grid = Grid.from_frame(counts, calendar, DAY_MINUTES)
    wanted = np.asarray(~np.isnan(grid.values).any(axis=1))
    if hours:
        whole, grid = grid.intervals["day"].filter(wanted), Grid.from_frame(counts, calendar)
        in_band = (pl.col("minute") // HOUR_MINUTES).is_in(HourBand.parse(str(hours)).hours())
        chosen = grid.intervals.select(in_band & pl.col("day").is_in(whole.implode()))
        wanted = chosen.to_series().to_numpy()
    days, firsts = np.unique(grid.intervals["day"].to_numpy()[wanted], return_index=True)
    riders = np.add.reduceat(grid.values[wanted], firsts, dtype=np.float64)
    rows = pl.DataFrame({"day": days}).join(
        pl.DataFrame({"place": grid.stops}), how="cross", maintain_order="left_right"
    )
    return rows.with_columns(riders=riders.ravel())


def check_periods(baseline: Period, current: Period) -> None:
    for period in (baseline, current):
        if len(period) > LONGEST_PERIOD_DAYS:
            raise LimitError(f"the period {period} is longer than {LONGEST_PERIOD_DAYS} days")
    if baseline.first <= current.last and current.first <= baseline.last:
        raise InputError(
            f"the periods {baseline} and {current} overlap: a day can belong to only one of them"
        )


def comparable_days(
    alive: Sequence[date], period: Period, day_type: DayType, calendar: Calendar
) -> list[date]:
    """The days of a period that have data and are of the type. There is at least one."""
    within = [day for day in alive if day in period]
    if not within:
        raise NotEnoughDataError(f"there is no whole day with data in {period}")
    if days := [day for day in within if day_type.includes(day, calendar)]:
        return days
    raise NotEnoughDataError(
        f"no day with data in {period} is of the type {day_type}: "
        "widen the period, or choose another `--day-type`"
    )
