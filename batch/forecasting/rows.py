"""A forecast as the store keeps it, with a day's intervals in each row, and back."""

import polars as pl

from tapshift.batch.forecasting.result import Forecast
from tapshift.calendar import INSTANT, Calendar

_RIDERS = ("forecast", "lower", "upper", "mean")


def packed(forecast: Forecast) -> pl.DataFrame:
    """Rows of `day`, `stop`, `method` and lists of riders. The forecast covers whole days."""
    arrays = forecast.median, forecast.lower, forecast.upper, forecast.mean.round(2)
    stops = pl.DataFrame({"stop": forecast.stops, "method": forecast.methods})
    days = forecast.intervals["day"]
    return pl.concat(
        stops.with_columns(
            pl.Series(name, riders[(days == day).to_numpy()].T).arr.to_list()
            for name, riders in zip(_RIDERS, arrays, strict=True)
        ).with_columns(day=day)
        for day in days.unique().sort()
    )


def unpacked(rows: pl.DataFrame, minutes: int, calendar: Calendar) -> pl.DataFrame:
    """The same rows with one interval each, and its `time`."""
    times = {
        day: calendar.intervals(calendar.start_of(day), calendar.end_of(day), minutes)["time"]
        for day in rows["day"].unique()
    }
    schema = {"day": pl.Date(), "time": pl.List(INSTANT)}
    timed = rows.join(
        pl.DataFrame([list(times), list(times.values())], schema, orient="col"), "day"
    )
    # A row no longer fits its day if the time zone or the day's start was changed since.
    fitting = timed.filter(pl.col("time").list.len() == pl.col("mean").list.len())
    return fitting.explode("time", *_RIDERS).with_columns(pl.col(_RIDERS).cast(pl.Float64).round(2))
