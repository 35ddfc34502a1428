"""From a day's forecast and the record of earlier days to the norms that it is judged by."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tapshift.stream.detection.level import common_level
from tapshift.stream.detection.outlook import Columns, Flags, Norm, Values
from tapshift.stream.detection.shape import shares_of_hour
from tapshift.stream.detection.spread import dispersion, learn_factors

WEEKDAY, SATURDAY, SUNDAY = range(3)
_UNSEEN_SHAPE_PENALTY = 1.5


@dataclass(frozen=True)
class Record:
    """Past days: what was `forecast` by [day, hour, place], and what was `observed` by
    [day, interval, place]. In daily data a day has one hour and one interval."""

    kinds: NDArray[np.integer]
    forecast: Values
    observed: Values
    usable: Flags

    def of(self, columns: slice) -> Self:
        forecast, observed = self.forecast[..., columns], self.observed[..., columns]
        return type(self)(self.kinds, forecast, observed, self.usable[..., columns])


@dataclass(frozen=True)
class Timetable:
    """The day to be judged. For each of its intervals: the row of the `hours` forecast that holds
    it, and its slot in a day of the record, whose intervals may be `split` times as long."""

    kind: int
    hours: Columns
    slots: Columns
    split: int = 1


def calibrate(
    record: Record, forecast: Values, counted: Flags, day: Timetable
) -> tuple[Norm, Norm, Values]:
    """The norms of each place and of their sum, and that sum on a working day."""
    per_hour = record.observed.shape[1] // record.forecast.shape[1]
    riders = record.observed * record.usable
    by_kind = np.stack([riders[record.kinds == kind].sum(axis=0) for kind in range(SUNDAY + 1)])
    shares = shares_of_hour(by_kind[day.kind], per_hour)
    expected = forecast[day.hours] * shares[day.slots] / day.split

    # A past day is shaped by the other days only, or its errors would look too small.
    past = np.repeat(record.forecast, per_hour, axis=1)
    past *= shares_of_hour(np.maximum(by_kind[record.kinds] - riders, 0), per_hour)
    level = common_level(record.observed, past, record.usable & counted)
    alike = (record.kinds == WEEKDAY) == (day.kind == WEEKDAY)

    def norm(expected: Values, observed: Values, mean: Values, usable: Flags) -> Norm:
        factors = learn_factors(observed, mean, usable, alike, per_hour)
        sides = [dispersion(factor[day.slots // per_hour], expected) for factor in factors]
        if day.split > 1:
            sides = [_with_unseen_shape(side, expected, day.split) for side in sides]
        return Norm(expected, *sides)

    total, past_total = (part[..., counted].sum(-1, keepdims=True) for part in (expected, past))
    any_usable = record.usable.max(axis=-1, keepdims=True)
    working_days = max(np.count_nonzero(record.kinds == WEEKDAY), 1)
    return (
        norm(expected, record.observed, past * level, record.usable),
        norm(total, past_total * level, past_total, any_usable),
        by_kind[WEEKDAY][:, counted].sum(axis=1)[day.slots] / working_days / day.split,
    )


def _with_unseen_shape(usual: Values, expected: Values, split: int) -> Values:
    """Allow for not knowing when, within a long interval, the riders come. That matters most where
    demand is steep, as at the start of service."""
    earlier, later = np.roll(expected, split, axis=0), np.roll(expected, -split, axis=0)
    slope = np.maximum(np.abs(earlier - expected), np.abs(later - expected)) / 2
    widened: Values = _UNSEEN_SHAPE_PENALTY * usual + slope * slope / (expected + 1)
    return widened
