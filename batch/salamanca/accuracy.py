"""Forecast errors over every stop of the network."""

from datetime import date
from typing import Self

import numpy as np
import polars as pl

from tapshift.arrays import Singles
from tapshift.batch.salamanca.state import State


class DayError(State):
    """Sums over all stops and intervals of a day."""

    day: date
    method: str
    absolute: float
    squared: float
    riders: float
    cells: int

    @classmethod
    def of(cls, day: date, method: str, forecast: Singles, actual: Singles) -> Self:
        known = np.isfinite(actual)
        missed = (forecast.astype(np.float64) - actual)[known]
        return cls(
            day=day,
            method=method,
            absolute=np.abs(missed).sum(),
            squared=np.square(missed).sum(),
            riders=actual[known].sum(dtype=np.float64),
            cells=missed.size,
        )


class NetworkErrors(State):
    errors: tuple[DayError, ...]

    @property
    def days(self) -> list[date]:
        return sorted({error.day for error in self.errors})

    def by(self, *keys: str) -> pl.DataFrame:
        """MAE, MSE and absolute error as a percentage of riders, by `method`, `day` or both."""
        rows = pl.DataFrame([error.model_dump() for error in self.errors])
        return rows.group_by(keys, maintain_order=True).agg(
            mae=pl.sum("absolute") / pl.sum("cells"),
            mse=pl.sum("squared") / pl.sum("cells"),
            error_percent=100 * pl.sum("absolute") / pl.sum("riders"),
            days=pl.len().cast(pl.Int64),
        )
