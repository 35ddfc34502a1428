"""The short form of `python -m benchmarks.sweep`."""

from datetime import date

import polars as pl
import pytest

from benchmarks.cities import BENGALURU, CHICAGO, MADRID
from benchmarks.sweep import Sweep
from tests.support.needs import real_data


@pytest.fixture
def sweep(tapshift, tmp_path):
    def loaded(city, first, last):
        real_data(city.name)
        counts = city.counts().filter(pl.col("time").dt.date().is_between(first, last))
        made = Sweep(city, counts, tmp_path, lambda *arguments: tapshift(*arguments).json())
        made.load()
        return made

    return loaded


def test_routes_that_run_for_days_or_a_term_disturb_nothing_else(sweep):
    madrid = sweep(MADRID, date(2025, 3, 20), date(2025, 5, 20))
    incidents = madrid.replay(date(2025, 5, 5))
    assert "feed" not in {incident["kind"] for incident in incidents}
    assert "route:873" not in {stop["stop"] for one in incidents for stop in one["stops"]}
    for check in (madrid.forecast, madrid.compare, madrid.patterns):
        check(date(2025, 5, 6))


def test_a_line_that_opens_before_a_gap_in_the_data(sweep):
    bengaluru = sweep(BENGALURU, date(2025, 8, 1), date(2025, 9, 3))
    bengaluru.replay(date(2025, 9, 1))
    for check in (bengaluru.forecast, bengaluru.compare, bengaluru.patterns, bengaluru.clusters):
        check(date(2025, 8, 13))


def test_a_station_closed_for_six_months_is_forecast_as_closed(sweep):
    chicago = sweep(CHICAGO, date(2020, 10, 1), date(2021, 11, 30))
    rows = chicago.ask("forecast", "--only", "40770", "--hours", 168)
    assert {(row["method"], row["forecast"]) for row in rows} == {("closed", 0)}
    assert max(row["mean"] for row in rows) < 1
