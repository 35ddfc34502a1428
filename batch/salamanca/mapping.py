"""From the representatives to every stop, through the maps. No model is fitted or imported."""

from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from tapshift.arrays import Floats, Singles
from tapshift.batch.salamanca.fitted import Fit
from tapshift.batch.salamanca.panel import WEEK_DAYS, cells_of
from tapshift.batch.salamanca.records import ClusterModel
from tapshift.batch.salamanca.survey import COINTEGRATED, NOT_TESTABLE, REPRESENTATIVE, Survey
from tapshift.grid import Grid


def fitted_values(survey: Survey, history: Grid) -> Singles:
    """Each map applied to its representative's true counts, in the shape of `history.values`.

    NaN at a stop without a usable map, and outside the hours of service.
    """
    _, hour = cells_of(history.intervals, (), survey.clustering.hours)
    columns = {stop: column for column, stop in enumerate(history.stops)}
    counts = {
        cluster.id: np.where(hour >= 0, history.values[:, columns[cluster.representative]], np.nan)
        for cluster in survey.clustering.clusters
        if cluster.representative in columns
    }
    return through_maps(survey, counts, history.stops, len(hour))


def mapped_forecast(fit: Fit, intervals: pl.DataFrame, stops: Sequence[str]) -> Singles:
    """Forecasts by interval and stop, with NaN as in `fitted_values`.

    Intervals up to `fit.last_day` take the day-ahead forecasts of the rolling windows, where
    there are any. Past the horizon of eight days, the last week repeats.
    """
    hours, days = fit.survey.clustering.hours, intervals["day"].unique().to_list()
    day, hour = cells_of(intervals, days, hours)
    forecasts = {
        cluster: np.where(hour >= 0, _by_day(record, days, len(hours))[day, hour], np.nan)
        for cluster, record in fit.records.items()
    }
    return through_maps(fit.survey, forecasts, stops, intervals.height)


def paper_forecast(
    fit: Fit, intervals: pl.DataFrame, stops: Sequence[str], direct: Singles
) -> tuple[Singles, tuple[str, ...]]:
    """The mapped forecast, filled from `direct` where it has none, and a label for each stop."""
    mapped = mapped_forecast(fit, intervals, stops)
    modelled = {cluster for cluster, record in fit.records.items() if record.ahead}
    labels = {}
    for stop, cluster, status in fit.survey.maps.select("stop", "cluster", "status").iter_rows():
        if status not in (REPRESENTATIVE, COINTEGRATED):
            labels[stop] = f"direct ({status})"
        elif cluster not in modelled:
            labels[stop] = "direct (no model)"
        else:
            labels[stop] = REPRESENTATIVE if status == REPRESENTATIVE else "mapped"
    methods = tuple(labels.get(stop, f"direct ({NOT_TESTABLE})") for stop in stops)
    return np.where(np.isnan(mapped), direct, mapped), methods


def through_maps(
    survey: Survey, representatives: dict[int, Floats], stops: Sequence[str], length: int
) -> Singles:
    """Spread each cluster's series of `length` values over those of `stops` that it can serve."""
    usable = (
        pl.DataFrame({"stop": pl.Series(stops, dtype=pl.String)})
        .with_row_index("column")
        .join(survey.maps.filter(pl.col("status").is_in([REPRESENTATIVE, COINTEGRATED])), "stop")
    )
    riders = np.full((length, len(stops)), np.nan, dtype=np.float32)
    for cluster, series in representatives.items():
        members = usable.filter(cluster=cluster)
        line = members["intercept"].to_numpy() + np.outer(series, members["slope"])
        riders[:, members["column"].to_numpy()] = np.maximum(line, 0)
    return riders


def _by_day(record: ClusterModel, days: Sequence[date], width: int) -> Floats:
    past = {window.day: window.forecast for window in record.windows}
    table = np.full((len(days), width), np.nan)
    for row, day in enumerate(days):
        if day in past:
            table[row] = past[day]
        elif record.ahead and day >= record.ahead.day:
            ahead, offset = record.ahead.forecast.reshape(-1, width), (day - record.ahead.day).days
            last_week = len(ahead) - WEEK_DAYS
            table[row] = ahead[min(offset, last_week + (offset - last_week) % WEEK_DAYS)]
    return table
