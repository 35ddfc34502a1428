"""The `clusters`, `cointegration` and `backtest` commands."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

from tests.support.rhythms import (
    as_table,
    counts_at,
    day,
    load,
    on_days,
    scaled,
    town,
    with_stops,
)

TOWN = town(each=3)


@pytest.fixture
def ask(tapshift, db):
    return lambda command, *flags, form="json": tapshift(
        command, "--db", db, "--format", form, *flags
    )


def test_clusters_gives_members_representatives_elbow_and_tree(tapshift, db, ask):
    load(tapshift, db, as_table(with_stops(TOWN, flat=np.full(len(TOWN.values), 4))))
    found = ask("clusters").json()
    assert (found["k"], found["to"]) == (3, str(day(27)))
    shift = next(each for each in found["clusters"] if each["representative"] == "shift2")
    assert shift["members"] == ["shift2", "shift1", "shift0"]
    last_week = counts_at(TOWN, "shift2")[on_days(TOWN, 21, 27)]
    assert [point["riders"] for point in shift["series"]] == last_week[last_week > 0].tolist()
    assert [(each["stop"], each["reason"]) for each in found["set_aside"]] == [("flat", "constant")]
    assert [point["k"] for point in found["elbow"]] == list(range(1, 10))
    assert found["tree"][-1]["size"] == 9
    assert "9 stops in 3 clusters" in ask("clusters", form="table").out
    earlier = ask("clusters", "--to", day(9), "--cluster-count", 2).json()
    assert (earlier["k"], earlier["to"]) == (2, str(day(9)))


def test_cointegration_gives_equations_breakaways_and_one_stops_fit(tapshift, db, ask):
    load(tapshift, db, as_table(scaled(TOWN, 0.3, on_days(TOWN, 25, 27), ["commuter0"])))
    stops = {row["stop"]: row for row in ask("cointegration").json()["stops"]}
    assert stops["shift0"]["slope"] == pytest.approx(1 / 3, rel=0.03)
    assert stops["shift0"]["status"] == "cointegrated"
    assert [stop for stop, row in stops.items() if row["breakaway"]] == ["commuter0"]
    assert "Broken away" in ask("cointegration", form="table").out
    series = pl.DataFrame(ask("cointegration", "--stop", "shift0").json()["series"])
    assert series.height == 28 * 12
    assert 1 - series["residual"].var() / series["actual"].var() == pytest.approx(
        stops["shift0"]["r2"]
    )
    assert "no stop 'nowhere'" in ask("cointegration", "--stop", "nowhere").error


def test_a_stop_without_an_equation_still_shows_its_counts(tapshift, db, ask):
    load(tapshift, db, as_table(with_stops(TOWN, flat=np.full(len(TOWN.values), 4))))
    series = ask("cointegration", "--stop", "flat").json()["series"]
    assert {(point["actual"], point["fitted"]) for point in series} == {(4, None)}


def test_daily_counts_are_clustered_and_tested_by_day(tapshift, db, ask):
    hourly = town(days=70, each=2)
    days = hourly.calendar.service_days(pl.col("time"))
    load(tapshift, db, as_table(hourly).group_by("stop", time=days).agg(pl.sum("count")))
    found = ask("cointegration").json()
    assert (found["minutes"], found["hours"]) == (1440, None)
    assert "cointegrated" in {row["status"] for row in found["stops"]}


@pytest.mark.slow
def test_backtest_scores_six_models_three_combinations_and_three_methods(tapshift, db, ask):
    history = town(days=9, each=2, shapes=["commuter"])
    load(tapshift, db, as_table(history))
    found = ask("backtest", "--days", 2).json()
    assert found["days"] == [str(day(7)), str(day(8))]
    assert found["clustered_on"] == str(day(6))
    (cluster,) = found["clusters"]
    assert [row["kind"] for row in cluster["scores"]] == ["model"] * 6 + ["combination"] * 3
    assert {row["days"] for row in cluster["scores"]} == {2}
    assert datetime.fromisoformat(cluster["last_window"][0]["time"]).hour == 7
    network = {row["method"]: row["error_percent"] for row in found["network"]}
    actual, week_before = (history.values[on_days(history, n, n + 1)] for n in (7, 0))
    naive = 100 * np.abs(actual - week_before).sum() / actual.sum()
    assert network["seasonal naive"] == pytest.approx(naive)
    assert 0 < network["auto"] < network["paper"] < 40


@pytest.mark.parametrize("command", ["clusters", "cointegration", "backtest"])
def test_too_little_data_and_a_missing_stored_result_get_clear_messages(tapshift, db, ask, command):
    load(tapshift, db, as_table(town(days=1)))
    assert "whole days" in ask(command).error
    assert "no whole day" in ask(command, "--to", day(-5)).error
    assert "no clusters are stored yet" in ask(command, "--stored").error
    assert "cannot be used with --to" in ask(command, "--stored", "--to", day(0)).error
