"""A town whose stops and lines are named to do harm, with all that the service's jobs store."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl

from tapshift.service.jobs.clusters import ClusterJob
from tapshift.service.jobs.forecasts import ForecastJob
from tapshift.service.jobs.watches import WatchJob
from tapshift.settings import Settings

IMAGE, FORMULA, QUOTES = "<img src=x onerror=alert(1)>", "=1+1", "a\"b'; --"
LINK = '<a href="/x">%{x}</a>'  # Markup that Plotly would honour.
NAMES = [IMAGE, FORMULA, QUOTES, LINK, "<b>R&amp;D</b>", "__proto__", "#/?&%", "O'Hare, Żółć"]


def write_town(folder):
    """Eight weeks in which the first stop is the quietest, until it becomes the busiest."""
    counts, stops = (folder / name for name in ("counts.csv", "stops.csv"))
    first, last = date(2025, 9, 1), date(2025, 10, 25)
    hours = pl.datetime_range(first, last, "1h", closed="left", eager=True).to_frame("time")
    rows = hours.filter(pl.col("time").dt.hour() >= 6).join(
        pl.DataFrame({"stop": NAMES, "level": 40 * 1.4 ** np.arange(len(NAMES))}), how="cross"
    )
    shifted = (pl.col("stop") == IMAGE) & (pl.col("time") >= last - timedelta(days=10))
    shape = 1.5 + (pl.col("time").dt.hour() / 2).sin()
    means = rows.select(pl.col("level") * shape * pl.when(shifted).then(12).otherwise(1))
    riders = np.random.default_rng(1).poisson(means.to_series().to_numpy())
    rows.select("time", "stop", count=riders).write_csv(counts)
    along = np.arange(len(NAMES)) / 100
    places = {"stop_lat": 38.7 + along, "stop_lon": -9.1 + along, "line": LINK, "mode": IMAGE}
    pl.DataFrame({"stop_id": NAMES, "stop_name": NAMES, **places}).write_csv(stops)
    return [counts, "--stops", stops, "--timezone", "Europe/Lisbon"]


def fitted_town(load, folder):
    """The slower models get too little time, and drop out."""
    settings = Settings(cluster_count=1, training_days=8, model_seconds=0.2)
    town = replace(load(*write_town(folder)), settings=settings)
    town.clock.time = datetime(2025, 10, 25, 4, tzinfo=UTC)
    clusters = ClusterJob(town)
    for job in (WatchJob(town), clusters, clusters, ForecastJob(town)):
        job.run()
    return town
