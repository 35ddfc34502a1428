"""What the calendar says of each day of some past years, and of the years to come."""

from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np

from tapshift.arrays import Indices, Mask, Ordinals, Singles
from tapshift.batch.baseline.anniversaries import Pools
from tapshift.batch.baseline.holidays import (
    MAKE_UP_DAY,
    Occasion,
    expected_rest,
    is_ordinary,
    occasion_of,
)
from tapshift.batch.baseline.network import NetworkModel
from tapshift.batch.baseline.service_days import days_of_service
from tapshift.batch.baseline.table import DayTable, weekdays_of
from tapshift.batch.baseline.weekly import (
    WEEK,
    WEEKS,
)
from tapshift.grid import Grid


@dataclass(frozen=True)
class Dates:
    """The past days and those to come, of which there are a year's at least."""

    past: int
    weekdays: Indices
    ordinary: Mask
    rest: Singles  # How far each lies from its weekday towards the quietest.
    quietest: int  # That weekday's place in a week, which begins with the first day.
    usual: Singles  # The log of the network's riders on each day of such a week.
    served: Mask  # For the days to come.
    pools: Pools

    @classmethod
    def of(cls, history: Grid, first: int, past: int, ahead: int) -> Self:
        calendar = history.calendar
        days: Ordinals = first + np.arange(past + max(ahead, WEEKS * WEEK))
        table = DayTable.fold(history, None, WEEKS * WEEK)
        model = NetworkModel.fit(table)
        occasions = (occasion_of(day, calendar) for day in days.tolist())
        rest = [_rest(occasion, model) if occasion else 0 for occasion in occasions]
        quietest = int(model.week.usual.sum(axis=1).argmin()) - date.fromordinal(first).weekday()
        return cls(
            past,
            weekdays_of(days),
            is_ordinary(days, calendar),
            np.array(rest, np.float32)[:, None],
            quietest % WEEK,
            np.log1p(model.week.usual.sum(axis=1, dtype=np.float32))[
                weekdays_of(days[:WEEK]), None
            ],
            days_of_service(table.served, days[past:], calendar),
            Pools.of(first, past, len(days) - past, calendar),
        )

    def by_day(self, weeks: Singles, days: slice) -> Singles:
        """From logs by week, weekday and place. One week stands for all."""
        rest = self.rest[days]
        week, weekday = np.divmod(np.arange(len(rest)), WEEK)
        week = week.clip(max=len(weeks) - 1)
        usual, quietest = weeks[week, weekday], weeks[week, self.quietest]
        moved: Singles = usual + rest * np.nan_to_num(quietest - usual)
        return moved


def _rest(occasion: Occasion, model: NetworkModel) -> float:
    return 0 if occasion.kind == MAKE_UP_DAY else min(expected_rest(occasion, model.rests), 1)
