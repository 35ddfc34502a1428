"""Each stop's forecast from its own past."""

from datetime import datetime

import numpy as np
import polars as pl

from tapshift.batch.forecasting.result import Forecast, Mask
from tapshift.errors import NotEnoughDataError
from tapshift.grid import Grid

HISTORY_DAYS = 70


def direct_forecast(
    history: Grid,
    start: datetime,
    end: datetime,
    *,
    exclude: Mask | None = None,
    boost: bool = True,
) -> Forecast:
    """Forecast each interval that overlaps [start, end) from the intervals before them."""
    calendar = history.calendar
    ahead = calendar.intervals(start, end, history.minutes)
    past = history.between(None, ahead["time"][0])
    known = np.isfinite(past.values)
    if not known.any():
        raise NotEnoughDataError("there are no counts before that time")
    if exclude is not None:
        known &= ~exclude[: len(known)]
    both = pl.concat([past.intervals, ahead])
    kinds = np.array([6 if calendar.holiday(day) else day.weekday() for day in both["day"]])
    minute, size = both["minute"].to_numpy(), len(known)
    age = (past.intervals["day"][-1] - past.intervals["day"]).dt.total_days().to_numpy()
    kind, past_kind = kinds[size:, None], kinds[None, :size]
    likeness = np.where(kind == past_kind, 1, np.where((kind < 5) & (past_kind < 5), 0.3, 1e-3))
    weights = (likeness * (minute[size:, None] == minute[:size]) * 0.5 ** (age / 14)).astype("f4")
    mean = weights @ np.where(known, past.values, 0) / np.maximum(weights @ known, 1e-9)
    spread = 1.645 * np.sqrt(mean + (0.1 * mean) ** 2)
    methods = ("direct",) * len(past.stops)
    return Forecast(
        ahead, past.stops, mean, mean, np.maximum(mean - spread, 0), mean + spread, methods
    )
