"""What every forecasting method returns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Mask, Singles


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

    def narrowed(self, kept: Mask) -> Self:
        columns = np.flatnonzero(kept)
        stops, methods = (tuple(names[j] for j in columns) for names in (self.stops, self.methods))
        mean, median, lower, upper = (riders[:, columns] for riders in self.arrays)
        return type(self)(self.intervals, stops, mean, median, lower, upper, methods)

    def beside(self, other: Self) -> Self:
        mean, median, lower, upper = map(np.hstack, zip(self.arrays, other.arrays, strict=True))
        stops, methods = self.stops + other.stops, self.methods + other.methods
        return type(self)(self.intervals, stops, mean, median, lower, upper, methods)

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
