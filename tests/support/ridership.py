"""A made-up network whose true means are known, for testing forecasts."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl

from tapshift.calendar import Calendar
from tapshift.grid import Grid

LISBON = Calendar("Europe/Lisbon", "PT")
MONDAY = date(2025, 1, 6)  # Fourteen weeks without a holiday follow.


def at(day, hour=0, calendar=LISBON):
    """That local hour of a date, or of a number of days from `MONDAY`."""
    day = day if isinstance(day, date) else MONDAY + timedelta(days=day)
    return datetime.combine(day, time(hour), calendar.zone)


def true_means(days, stops=12, peak=400, first=MONDAY, calendar=LISBON, rest=(5, 6), holidays=True):
    """Working days have two peaks, mixed differently at each stop; other days have one."""
    start, end = calendar.start_of(first), calendar.start_of(first + timedelta(days=days))
    intervals = calendar.intervals(start, end, 60)
    hour = intervals["minute"].to_numpy()[:, None] / 60
    weekday = np.array([day.weekday() for day in intervals["day"]])[:, None]
    off = np.array([holidays and bool(calendar.holiday(day)) for day in intervals["day"]])[:, None]
    homes = np.linspace(0.1, 0.9, stops)

    def bump(centre, width):
        return np.exp(-0.5 * ((hour - centre) / width) ** 2)

    working = homes * bump(8, 1.2) + (1 - homes) * bump(18, 1.5) + 0.25 * bump(13, 4)
    resting = np.where(off | (weekday == rest[1]), 0.2, 0.35) * bump(14, 4) + 0 * homes
    shape = np.where(off | np.isin(weekday, rest), resting, working)
    means = peak * shape * np.geomspace(0.5, 2, stops)
    names = tuple(f"s{number:03}" for number in range(stops))
    return Grid(intervals, names, means.astype(np.float32), 60, calendar)


def sampled(means, seed=0, noise=0.05):
    """Poisson counts around the means, which first vary by `noise`."""
    random = np.random.default_rng(seed)
    rates = means.values * random.gamma(noise**-2, noise**2, means.values.shape)
    return replace(means, values=random.poisson(rates).astype(np.float32))


def scaled(grid, factor, start=None, end=None, stops=slice(None)):
    changed = replace(grid, values=grid.values.copy())
    changed.between(start, end).values[:, stops] *= factor
    return changed


def as_rows(grid):
    row, column = np.nonzero(grid.values > 0)
    return pl.DataFrame(
        {
            "time": grid.intervals["time"].gather(row),
            "stop": np.array(grid.stops)[column],
            "count": grid.values[row, column].astype(int),
        }
    )


def daily(grid):
    return Grid.from_frame(as_rows(grid), grid.calendar, 1440)


def error(forecast, truth):
    return np.abs(forecast - truth).sum() / truth.sum()
