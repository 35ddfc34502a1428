"""Forecasts for a notebook: a frame of counts in, a frame of forecasts out."""

from datetime import datetime, timedelta
from typing import Literal

import polars as pl

from tapshift.batch.baseline.past import Past
from tapshift.batch.forecasting.auto import auto_forecast
from tapshift.batch.forecasting.horizon import Horizon
from tapshift.batch.forecasting.paper import paper_forecast
from tapshift.batch.forecasting.places import Outlook
from tapshift.calendar import DAY_MINUTES, HOUR_MINUTES, Calendar
from tapshift.grid import Grid
from tapshift.places import UNLOCATED

Method = Literal["auto", "paper"]
METHODS = {"auto": auto_forecast, "paper": paper_forecast}


def forecast(
    counts: pl.DataFrame,
    calendar: Calendar,
    *,
    start: datetime | None = None,
    hours: int = 24,
    every: Literal["hour", "day"] = "hour",
    method: Method = "auto",
) -> pl.DataFrame:
    """Forecast every stop from rows of `time`, `stop` and `count`.

    Times without a zone are local. `start` defaults to the end of the counts, and nothing from
    then on is used. The result has `time` (local), `stop`, `forecast` (the median), `lower` and
    `upper` (a 90% interval), `mean` and `method`.

    >>> times = pl.datetime_range(datetime(2025, 3, 3), datetime(2025, 3, 16, 23), "1h", eager=True)
    >>> counts = pl.DataFrame({"time": times, "stop": "Rossio", "count": times.dt.hour() * 5})
    >>> ahead = forecast(counts, Calendar("Europe/Lisbon", "PT"), hours=9)
    >>> ahead.select(pl.col("time").dt.to_string("%d %H:%M"), "stop", "forecast").row(-1)
    ('17 08:00', 'Rossio', 40.0)
    """
    minutes = HOUR_MINUTES if every == "hour" else DAY_MINUTES
    counts = counts.with_columns(pl.col("stop").cast(pl.String).fill_null(UNLOCATED))
    history = Grid.from_frame(counts, calendar, minutes)
    # Half an interval more steps safely over a day that a clock change lengthened.
    start = start or history.intervals["time"][-1] + timedelta(minutes=1.5 * minutes)
    horizon = Horizon.of(start, hours, minutes, calendar)
    history = Grid.from_frame(counts, calendar, minutes, end=horizon.start)
    past = Past.of_stops(history, horizon.start)
    rows = Outlook(past, horizon.start, horizon.end, METHODS[method]).of("stop").frame()
    return rows.with_columns(pl.col("time").dt.convert_time_zone(calendar.timezone))
