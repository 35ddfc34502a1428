"""What every forecasting method returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import compress
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Singles
from tapshift.batch.baseline.crowds import Crowds
from tapshift.batch.forecasting.intervals import COVERAGE


@dataclass(frozen=True)
class Forecast:
    """Riders to come. Row `i`, column `j` of each array is for `intervals[i]` at `stops[j]`.

    The `median` is the best single guess. At quiet stops medians do not add up, so sum the
    `mean`. Nine counts in ten should lie from `lower` to `upper`. `methods` names what served
    each stop.
    """

    intervals: pl.DataFrame
    stops: tuple[str, ...]
    mean: Singles
    median: Singles
    lower: Singles
    upper: Singles
    methods: tuple[str, ...]

    def at(self, stops: Sequence[str]) -> Self:
        """In that order. One that is missing here takes nobody."""
        column_of = {stop: column for column, stop in enumerate(self.stops)}
        columns = [column_of.get(stop, -1) for stop in stops]
        mean, median, lower, upper = (np.pad(x, ((0, 0), (0, 1)))[:, columns] for x in self.arrays)
        methods = tuple(self.methods[column] if column >= 0 else "closed" for column in columns)
        return type(self)(self.intervals, tuple(stops), mean, median, lower, upper, methods)

    def between(self, start: datetime, end: datetime) -> Self:
        times = self.intervals["time"].dt.epoch("s").to_numpy()
        rows = slice(*np.searchsorted(times, [start.timestamp(), end.timestamp()]))
        mean, median, lower, upper = (riders[rows] for riders in self.arrays)
        return type(self)(
            self.intervals[rows], self.stops, mean, median, lower, upper, self.methods
        )

    def beside(self, other: Self) -> Self:
        mean, median, lower, upper = map(np.hstack, zip(self.arrays, other.arrays, strict=True))
        stops, methods = self.stops + other.stops, self.methods + other.methods
        return type(self)(self.intervals, stops, mean, median, lower, upper, methods)

    def scaled(self, shares: Singles) -> Self:
        mean, median, lower, upper = (riders * shares for riders in self.arrays)
        return replace(
            self, mean=mean, median=median.round(), lower=lower.round(), upper=upper.round()
        )

    def with_crowds(self, crowds: Crowds) -> Self:
        """Crowds stray independently of the other riders, so the two ranges add as variances do."""
        here = [venue in self.stops for venue in crowds.venues]
        columns = [self.stops.index(venue) for venue in compress(crowds.venues, here)]
        draws, tail = crowds.draws[..., np.flatnonzero(here)], (1 - COVERAGE) / 2
        least, middle, most = np.quantile(draws, [tail, 0.5, 1 - tail], axis=0)
        mean, median, lower, upper = (riders.copy() for riders in self.arrays)
        below = np.hypot((median - lower)[:, columns], middle - least)
        above = np.hypot((upper - median)[:, columns], most - middle)
        mean[:, columns] += draws.mean(axis=0)
        median[:, columns] = (median[:, columns] + middle).clip(0).round()
        lower[:, columns] = (median[:, columns] - below).clip(0).round()
        upper[:, columns] = (median[:, columns] + above).round()
        return replace(self, mean=mean, median=median, lower=lower, upper=upper)

    @property
    def arrays(self) -> tuple[Singles, Singles, Singles, Singles]:
        return self.mean, self.median, self.lower, self.upper

    def frame(self) -> pl.DataFrame:
        """Rows of `time` (UTC), `stop`, `forecast`, `lower`, `upper`, `mean` and `method`."""
        row, column = np.indices(self.mean.shape, np.uint32).reshape(2, -1)
        riders = {
            "forecast": self.median,
            "lower": self.lower,
            "upper": self.upper,
            "mean": self.mean,
        }
        return pl.DataFrame(
            {
                "time": self.intervals["time"].gather(row),
                "stop": pl.Series(self.stops, dtype=pl.String).gather(column),
                **{name: part.ravel().astype(np.float64).round(2) for name, part in riders.items()},
                "method": pl.Series(self.methods, dtype=pl.String).gather(column),
            }
        )
