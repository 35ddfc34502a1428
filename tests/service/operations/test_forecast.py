"""Any series over any span, and their scores, through the command line."""

from datetime import date

import polars as pl
import pytest

from tapshift.service.cli import main
from tests.support.ridership import as_rows, at, sampled, true_means


@pytest.fixture(scope="module")
def buses(tmp_path_factory):
    """Five weeks of six routes, with no stops."""
    folder = tmp_path_factory.mktemp("buses")
    rows = as_rows(sampled(true_means(35, stops=6))).rename({"stop": "route", "count": "entries"})
    rows.with_columns(exits=pl.col("entries") // 2).write_parquet(folder / "counts.parquet")
    where = ["--db", str(folder / "buses.duckdb")]
    file = str(folder / "counts.parquet")
    main(["load", file, *where, "--timezone=Europe/Lisbon", "--country=PT"])
    return [*where, "--format", "csv"]


def test_means_add_up_over_places_hours_days_and_months(tapshift, buses):
    def means(*options):
        return tapshift("forecast", *buses, "--start", "2025-02-10T03:00", *options).csv()

    hours, days = means("--days", 19, "--every", "hour"), means("--days", 19)
    month = means("--days", 19, "--every", "month", "--by", "network")
    assert days.columns[:6] == ["time", "route", "forecast", "lower", "upper", "mean"]
    assert month.select("time", "days").row(0) == ("2025-02-01T03:00:00+00:00", 19)
    assert [rows["mean"].sum() for rows in (hours, month)] == pytest.approx(
        [days["mean"].sum()] * 2, rel=1e-4
    )
    network = means("--days", 19, "--every", "hour", "--by", "network")["mean"]
    by_hour = hours.group_by("time").agg(pl.sum("mean")).sort("time")["mean"]
    assert by_hour.to_list() == pytest.approx(network.to_list(), abs=0.05)
    assert days["mean"].sum() == pytest.approx(
        true_means(54, stops=6).values[-19 * 24 :].sum(), rel=0.03
    )
    week, exits = means("--hours", 168), means("--days", 7, "--every", "day", "--measure", "exits")
    assert week["mean"].sum() == pytest.approx(days["mean"][:42].sum(), rel=1e-4)
    assert exits["mean"].sum() == pytest.approx(week["mean"].sum() / 2, rel=0.03)
    assert (exits["upper"] - exits["lower"]).sum() < (week["upper"] - week["lower"]).sum() / 3


def test_a_year_from_five_weeks_says_what_it_cannot_know(tapshift, buses):
    outcome = tapshift("forecast", *buses, "--every", "month", "--by", "network")
    assert outcome.csv().height == 12
    assert "less than a year" in outcome.err


def test_a_route_that_is_planned_as_closed_is_forecast_as_closed(tapshift, buses):
    plan = tapshift("plans", "add", *buses, "--line", "s002", "--from", "2025-02-20").csv()
    days = tapshift("forecast", *buses, "--days", 14, "--only", "s002").csv()
    tapshift("plans", "remove", plan["id"][0], *buses)
    assert days.filter(upper=0)["time"].to_list() == [at(date(2025, 2, 20), 3).isoformat()]


def test_each_place_is_scored_as_its_own_forecasts_would_be(tapshift, buses):
    scores = tapshift("forecast", "accuracy", *buses, "--only", "s005", "--to", "2025-01-14").csv()
    assert scores.select("days_ahead", "days").rows() == [(1, 2), (2, 1)]
    made = tapshift(
        "forecast", *buses, "--only", "s005", "--start", "2025-01-13T03:00", "--days", 2
    )
    actual = sampled(true_means(35, stops=6)).values[8 * 24 : 9 * 24, 5]
    missed = abs(made.csv()["forecast"][24:].to_numpy() - actual).sum()
    assert scores["error"][1] == pytest.approx(missed / actual.sum(), abs=1e-3)


def test_backtest_takes_a_horizon_and_clusters_take_routes(tapshift, buses):
    scores = tapshift("backtest", *buses, "--ahead", 14, "--by", "network").csv()
    assert scores["days_ahead"].to_list() == [7, 14]
    assert scores["error"].max() < 0.05
    assert tapshift("clusters", *buses).csv()["stop"].str.starts_with("route:").all()


def test_spans_that_cannot_be_served_are_refused(tapshift, buses):
    for cause, options in [
        ("not both", ["--days", 2, "--hours", 3]),
        ("7 days at most", ["--days", 9, "--method", "paper"]),
        ("too long before", ["--days", 9, "--start", "2040-01-01"]),
    ]:
        assert cause in tapshift("forecast", *buses, *options).error
    assert "smaller --ahead" in tapshift("backtest", *buses, "--ahead", 365).error
