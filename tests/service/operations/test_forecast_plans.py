"""Shared stops, closures and events, within the first week and beyond it, on steady counts."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tapshift.service.operations.forecast import ForecastOptions, forecast
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.plans import AddOptions, add

END = datetime(2025, 3, 3)  # A Monday.
HOUR, WEEKEND = pl.col("time").dt.hour(), pl.col("time").dt.weekday() > 5


@pytest.fixture
def city(workspace, tmp_path):
    class City:
        def load(self, days, services, end=END, daily=False):
            """Each stop and route has 100 riders an hour from 06:00 to 22:00, times a factor."""
            first, step = end - timedelta(days=days), "1d" if daily else "1h"
            times = pl.datetime_range(first, end, step, closed="left", eager=True).to_frame("time")
            usual = 1600 if daily else 100 * HOUR.is_between(6, 21)
            rows = pl.concat(
                times.with_columns(
                    stop=pl.lit(stop), route=pl.lit(route), count=(usual * pl.lit(1.0) * factor)
                )
                for (stop, route), factor in services.items()
            )
            rows = rows.with_columns(count=np.random.default_rng(0).poisson(rows["count"]))
            rows = rows.with_columns(pl.col("time").dt.date()) if daily else rows
            rows.write_parquet(tmp_path / "counts.parquet")
            load(workspace, LoadOptions(files=(tmp_path / "counts.parquet",)))

        def plan(self, first, last=None, **options):
            add(workspace, AddOptions(first=first, last=last, **options))

        def means(self, place=None, **options):
            by = options.setdefault("by", "route")
            rows = forecast(workspace, ForecastOptions(**options)).rows
            return (rows.filter(pl.col(by) == place) if place else rows)["mean"].to_numpy()

    return City()


def about(riders):
    return pytest.approx(riders, rel=0.08, abs=40)


def test_routes_keep_their_own_days_and_stops_beyond_a_week(city):
    moved = pl.col("time") >= END - timedelta(days=40)
    services = {("A", "R1"): 1, ("B", "R1"): ~moved, ("B", "R3"): moved}
    city.load(200, services | {("C", "R2"): 1, ("C", "W"): WEEKEND}, daily=True)
    days = city.means(days=14).reshape(14, 4)
    assert days[[0, 7]].ravel() == about([1600, 1600, 1600, 0] * 2)
    assert days[[5, 12]].ravel() == about([1600] * 8)


def test_a_closed_route_leaves_a_shared_stop_to_the_other(city):
    city.load(21, dict.fromkeys([("A", "R1"), ("B", "R1"), ("B", "R2"), ("C", "R2")], 1))
    for day in ("2025-03-05", "2025-03-12"):
        city.plan(day, line="R1")
    city.plan("2025-03-13", line="R1", stop="B")
    days = city.means(days=11).reshape(11, 2)
    assert days[[2, 9, 10]].ravel() == about([0, 3200, 0, 3200, 0, 1600])


def test_closed_hours_take_their_own_riders_from_a_day(city):
    city.load(21, {("A", "R"): 1, ("B", "S"): 1})
    city.plan("2025-03-12T22:00", "2025-03-13T06:00", stop="A")
    city.plan("2025-03-14T06:00", "2025-03-14T22:00", stop="A")
    assert city.means("R", days=12)[9:] == about([1600, 1600, 0])
    assert city.means("S", start="2025-03-03T08:00", days=8, every="hour")[-2:] == about([100] * 2)


def test_a_weekly_event_brings_one_crowd_however_it_is_listed(city):
    market = (pl.col("time").dt.weekday() == 3) & (HOUR == 21) & (pl.col("time").dt.week() % 2 == 1)
    city.load(42, {("A", "R"): 1 + 20 * market, ("A", "S"): 1, ("B", "S"): 1})
    for day in ("01-29", "02-12", "02-26", "03-05", "03-19"):
        city.plan(f"2025-{day}T19:00", f"2025-{day}T21:00", kind="event", line="R")
    city.plan("2025-03-05T19:05", "2025-03-05T21:00", kind="event", line="R")
    city.plan("2025-03-07", kind="event", line="R")
    assert city.means(days=7, every="day").reshape(7, 2)[[2, 4, 5]].ravel() == about(
        [3600, 3200, 3600, 3200, 1600, 3200]
    )
    assert city.means(days=17, by="network")[[9, 16]] == about([4800, 6800])


def test_weekdays_never_seen_by_the_hour_are_guessed_or_taken_from_daily_counts(city):
    services = {("A", "R"): 1, ("B", "S"): 1}
    city.load(3, services, END + timedelta(days=3))
    days = city.means("R", days=14)
    assert days[7:] == about(days[:7])
    city.load(60, services, END - timedelta(days=1), daily=True)
    assert city.means("R", days=7, every="day") == about([1600] * 7)
