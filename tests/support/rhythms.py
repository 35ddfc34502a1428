"""A small network whose stops follow known daily rhythms."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from tapshift.batch.salamanca.models import MODELS
from tapshift.calendar import Calendar
from tapshift.grid import Grid

LISBON = Calendar("Europe/Lisbon")
MONDAY = date(2025, 9, 1)
HOURS = tuple(range(7, 19))
SHAPES = {
    "commuter": [2, 10, 3, 1, 1, 1, 1, 2, 9, 3, 1, 1],
    "shopping": [1, 2, 3, 5, 7, 8, 8, 7, 5, 3, 2, 1],
    "shift": [7, 1, 1, 7, 1, 1, 7, 1, 1, 7, 1, 1],
}
QUICK_MODELS = ("holt-winters", "knn", "svr")


def town(days=28, each=4, shapes=tuple(SHAPES), first=MONDAY, seed=0):
    """Stops named `commuter0`, `commuter1`...; the higher the number, the busier the stop."""
    span = LISBON.start_of(first), LISBON.start_of(first + timedelta(days))
    intervals = LISBON.intervals(*span, 60)
    hour = intervals["minute"].to_numpy() // 60
    level = np.where(intervals["day"].dt.weekday().to_numpy() > 5, 0.7, 1.0)
    means = {}
    for shape in sorted(shapes):
        by_hour = np.zeros(24)
        by_hour[list(HOURS)] = SHAPES[shape]
        means |= {f"{shape}{n}": 20 * (n + 1) * by_hour[hour] * level for n in range(each)}
    values = np.random.default_rng(seed).poisson(np.column_stack(list(means.values())))
    return Grid(intervals, tuple(means), values.astype(np.float32), 60, LISBON)


def day(number):
    return MONDAY + timedelta(number)


def first_days(grid, count):
    return grid.between(None, LISBON.start_of(day(count)))


def on_days(grid, first, last=None):
    return grid.intervals["day"].is_between(day(first), day(last or first)).to_numpy()


def scaled(grid, factor, rows, stops=None):
    columns = [grid.stops.index(stop) for stop in stops or grid.stops]
    values = grid.values.copy()
    values[np.ix_(rows, columns)] = np.round(values[np.ix_(rows, columns)] * factor)
    return replace(grid, values=values)


def with_stops(grid, **series):
    values = np.column_stack([grid.values, *series.values()]).astype(np.float32)
    return replace(grid, stops=(*grid.stops, *series), values=values)


def counts_at(grid, stop):
    return grid.values[:, grid.stops.index(stop)]


def as_table(grid):
    """Rows of `time`, `stop` and `count`, without zeros."""
    wide = pl.DataFrame(grid.values, list(grid.stops)).with_columns(grid.intervals["time"])
    rows = wide.unpivot(index="time", variable_name="stop", value_name="count")
    return rows.filter(pl.col("count").fill_nan(0) > 0).cast({"count": pl.Int64})


def use_quick_models(monkeypatch):
    for name in set(MODELS) - set(QUICK_MODELS):
        monkeypatch.delitem(MODELS, name)


def load(tapshift, db, table):
    file = db.with_name("counts.parquet")
    table.write_parquet(file)
    assert tapshift("load", file, "--db", db, "--timezone", LISBON.timezone).status == 0
