"""Every front shows the same expectation for the same thing."""

from datetime import timedelta

import polars as pl
import pytest
from pytest import approx

from tapshift.service.incidents import lifecycle
from tapshift.service.jobs.demand import DemandJob
from tapshift.service.jobs.forecasts import ForecastJob
from tapshift.service.metrics.demand import read_demand
from tapshift.service.operations.alerts import IncidentOptions
from tapshift.service.operations.evidence import evidence
from tapshift.service.operations.forecast import ForecastOptions, forecast
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.served import ServedOptions, served
from tests.support.town import BUSES, DAY, HOUR, METRO, at, listed


def forecast_means(town, hour, by="stop", **options):
    """Each place's mean for an hour, in the forecast made as that day began."""
    options = ForecastOptions(start=f"{hour:%Y-%m-%d}T03:00", by=by, **options)
    rows = forecast(town.workspace, options).rows.filter(pl.col("time") == hour)
    return rows["mean"].item() if by == "network" else dict(rows.select(by, "mean").iter_rows())


def expected(frame):
    return dict(frame.select(frame.columns[0], "expected").iter_rows())


def test_alerts_now_evidence_metrics_and_forecasts_agree(town):
    hour = at(13, 10)
    town.change(["M02"], 0, at(12, 11), at(12, 15))  # An incident, for all to leave out alike.
    town.change(["M06"], 0, hour)
    _, closure = town.live(hour + HOUR, 13 * HOUR)
    stops, state = forecast_means(town, hour), town.snapshot()
    assert closure.expected == approx(stops["M06"], abs=0.51)
    assert expected(state.stops) == approx(stops, abs=0.06)
    for by, frame in ("mode", state.modes), ("line", state.lines):
        assert expected(frame) == approx(forecast_means(town, hour, by), abs=0.1)
    routes = forecast_means(town, hour, "route")
    assert expected(state.routes) == approx({one: routes[one] for one in ("701", "702")}, abs=0.1)

    during = pl.col("time").is_between(hour, hour + HOUR, "left")
    network = forecast_means(town, hour, "network")
    assert [sum(stops.values()), sum(routes.values())] == approx([network] * 2, abs=0.2)
    assert state.network.filter(during)["expected"].sum() == approx(network, abs=0.7)
    series = evidence(town.workspace, IncidentOptions(id=closure.id)).rows
    assert series.filter(during)["expected"].sum() == approx(stops["M06"], abs=0.7)

    DemandJob(town.workspace).run()
    ForecastJob(town.workspace).run()
    with town.workspace.database.read() as reader:
        assert read_demand(reader).network.expected == approx(network, abs=0.2)
    for stop, mean in ("M06", stops["M06"]), (None, network):
        rows = served(town.workspace, ServedOptions(stop=stop)).rows
        assert rows.filter(during)["mean"].item() == approx(mean, abs=0.02)


def test_an_accepted_drop_gives_one_figure(town):
    town.change(["M06"], 0.4, at(12, 10))
    (incident,) = town.live(at(12, 20), 11 * HOUR)
    lifecycle.accept(town.workspace, incident.id)
    town.live(at(13, 11), DAY)
    figure = expected(town.snapshot().stops)["M06"]
    assert figure == approx(forecast_means(town, at(13, 10))["M06"], abs=0.06)
    assert figure == approx(0.4 * 0.83 * 960, rel=0.12)


def test_a_forecast_follows_a_closure_that_alerts_still_hold_against_normal(town):
    town.change(["M06"], 0, at(12, 10))
    (incident,) = town.live(at(17, 11), 3 * DAY)
    now, ahead = expected(town.snapshot().stops), forecast_means(town, at(17, 10))
    assert (incident.resolved_at, ahead.pop("M06")) == (None, 0)
    assert now.pop("M06") == approx(0.83 * 960, rel=0.1)
    assert now == approx(ahead, abs=0.06)


def rewritten(town, monkeypatch, edit):
    taps = town.taps
    monkeypatch.setattr(town, "taps", lambda start, end: edit(taps(start, end)))


def test_riders_without_a_stop_are_expected_once(new_town, monkeypatch):
    def lose_stops(taps):
        lost = (pl.col("mode") == "bus") & (pl.struct("time", "stop").hash() % 10 < 7)
        riders = pl.col("riders") * pl.when(pl.col("mode") == "bus").then(10).otherwise(1)
        return taps.with_columns(stop=pl.when(~lost).then("stop"), riders=riders)

    town = new_town
    rewritten(town, monkeypatch, lose_stops)
    town.load(at(3, 3), at(12, 3))
    assert town.live(at(12, 19), 16 * HOUR) == []
    state, taps = town.snapshot(), town.taps(at(12, 18), at(12, 19))
    so_far = state.network.drop_nulls("observed")
    assert so_far["expected"].sum() == approx(so_far["observed"].sum(), rel=0.03)
    assert state.stops["observed"].sum() == state.modes["observed"].sum() == taps["riders"].sum()
    assert state.modes["deviation"].abs().max() < 0.12
    stops = forecast_means(town, at(12, 18))
    assert expected(state.stops) == approx(stops, abs=0.06)
    assert stops["unlocated"] == approx(0.7 * 12 * 120 * 1.7, rel=0.15)


def test_a_night_bus_is_expected_at_night_at_the_stops_that_it_shares(new_town, monkeypatch):
    late = (pl.col("mode") == "bus") & ~pl.col("time").dt.hour().is_between(3, 22)
    route = pl.when(late).then(pl.lit("N1")).otherwise("route")
    rewritten(new_town, monkeypatch, lambda taps: taps.with_columns(route=route))
    new_town.load(at(3, 3), at(12, 3))
    by_day, by_night = (forecast_means(new_town, at(12, hour), "route") for hour in (12, 23))
    assert by_day["N1"] < 2 and by_night["701"] < 8
    assert by_night["N1"] == approx(0.8 * 12 * len(BUSES), rel=0.25)
    assert new_town.live(at(13, 2), DAY) == []


def test_exits_are_forecast_as_entries_are_and_change_no_severity(new_town, monkeypatch):
    def with_exits(taps):
        exits = taps.with_columns(riders=pl.col("riders") * 20, action=pl.lit("exit"))
        return pl.concat([taps.with_columns(action=pl.lit("entry")), exits])

    rewritten(new_town, monkeypatch, with_exits)
    new_town.change(["M12"], 0, at(12, 10))
    new_town.load(at(3, 3), at(12, 9))
    (incident,) = new_town.live(at(12, 11), 2 * HOUR)
    assert incident.severity == "critical"  # 3,300 riders at stake, of 230,000 entries a day.
    entries, exits = (forecast_means(new_town, at(12, 10), measure=m) for m in ("entries", "exits"))
    assert exits["M12"] == approx(20 * entries["M12"], rel=0.1)


def load_counts(town, rows):
    rows.write_parquet(file := town.folder / f"{rows.height}.parquet")
    load(town.workspace, LoadOptions(files=(file,)))


def identical_weeks(start, end):
    """Round the clock, so that even the first three hours are a day with riders."""
    times = pl.datetime_range(start, end, "1h", closed="left", eager=True).to_frame("time")
    hour = pl.col("time").dt.hour().cast(pl.Int64)
    rows = times.join(pl.DataFrame({"stop": METRO[:4]}), how="cross")
    return rows.with_columns(count=100 + 40 * (12 - (hour - 14).abs()).clip(0))


@pytest.mark.parametrize("hour", [0, 14])
def test_a_first_day_that_is_partly_covered_is_not_taken_for_a_whole_one(new_town, hour):
    new_town.workspace.clock.time = at(25, 3)
    load_counts(new_town, identical_weeks(at(3, hour), at(25, 3)))
    assert new_town.replay(at(3, 3), at(24, 3)) == []
    whole = new_town.workspace.whole_days().frame["day"]
    assert whole[0] == at(3 + (hour > 3), 0).date() and len(whole) == 21 - (hour > 3)


def test_one_wild_count_changes_no_day_and_no_other_place(new_town):
    town, wild = new_town, (pl.col("stop") == "M01") & (pl.col("time") == at(11, 1))
    town.change(["M06"], 0, at(12, 10))
    town.load(at(3, 3), at(12, 3), 60)
    days, before = town.workspace.history.days().frame["day"], forecast_means(town, at(12, 10))
    night = identical_weeks(at(11, 1), at(11, 2)).filter(wild)
    load_counts(town, night.with_columns(count=99_999_999))
    assert town.workspace.history.days().frame["day"].equals(days)
    assert forecast_means(town, at(12, 10)) == approx(before, rel=0.002)
    assert [listed(one) for one in town.live(at(12, 11), 8 * HOUR)] == [{"M06": "down"}]


@pytest.mark.parametrize("ahead", [DAY, 40 * DAY])
def test_detection_goes_on_after_a_clock_that_was_ahead_is_corrected(town, ahead):
    town.change(["M06"], 0, at(12, 11))
    town.live(at(12, 10))
    town.run(at(12, 10) + ahead)
    town.workspace.clock.time = at(12, 10) + timedelta(minutes=2)
    still_open = [one for one in town.live(at(12, 12)) if not one.resolved_at]
    assert [listed(one) for one in still_open] == [{"M06": "down"}]


def test_modes_that_share_a_stop_are_split_by_the_hour_whatever_one_wild_count_says(new_town):
    rows = identical_weeks(at(3, 3), at(20, 13)).with_columns(mode=pl.lit("metro"))
    wild = (pl.col("time") == at(8, 12)) & (pl.col("mode") == "ferry")
    ferry = rows.filter(pl.col("time").dt.offset_by("-3h").dt.weekday() > 5, stop="M00")
    rows = pl.concat([rows, ferry.with_columns(mode=pl.lit("ferry"))])
    new_town.workspace.clock.time = at(20, 13, 5)
    load_counts(
        new_town, rows.with_columns(count=pl.when(wild).then(99_999_999).otherwise("count"))
    )
    modes = forecast_means(new_town, at(20, 12), "mode")
    assert modes == approx({"metro": 4 * 500, "ferry": 0}, abs=60)
    assert expected(new_town.snapshot().modes) == approx(modes, abs=0.1)


def test_a_route_is_not_handed_the_riders_of_another_that_has_left_their_stop(new_town):
    rows = identical_weeks(at(3, 3), at(22, 3)).with_columns(route=pl.lit("R2"))
    shared = rows.filter(stop="M00")
    gone = shared.filter(pl.col("time") < at(18, 3)).with_columns(
        pl.col("count") * 3, route=pl.lit("GONE")
    )
    r1 = pl.concat([shared, shared.with_columns(stop=None)]).with_columns(route=pl.lit("R1"))
    new_town.workspace.clock.time = at(22, 4)
    load_counts(new_town, pl.concat([rows.filter(pl.col("stop") != "M00"), gone, r1]))
    incidents = new_town.replay(at(18, 3), at(21, 3))
    assert [listed(one) for one in incidents if one.kind != "shift"] == [{"M00": "down"}]


def test_a_network_that_rests_at_weekends_is_no_silent_feed(new_town):
    rows = identical_weeks(at(3, 3), at(25, 3))
    new_town.workspace.clock.time = at(25, 4)
    load_counts(new_town, rows.filter(pl.col("time").dt.offset_by("-3h").dt.weekday() < 6))
    assert new_town.replay(at(12, 3), at(24, 3)) == []
    assert forecast_means(new_town, at(29, 12), "network") == 0


def test_nights_that_are_always_unknown_are_not_expected_to_be_days(new_town):
    night = pl.col("time").dt.hour() < 2
    rows = identical_weeks(at(3, 3), at(20, 3))
    rows = rows.with_columns(
        count=pl.when(night).then(pl.lit("<5")).otherwise(pl.col("count").cast(str))
    )
    new_town.workspace.clock.time = at(21, 12)
    load_counts(new_town, rows)
    assert forecast_means(new_town, at(20, 12), "network") == approx(4 * 500, rel=0.02)
    options = ForecastOptions(start="2025-11-21T00:00", hours=2, by="network")
    assert forecast(new_town.workspace, options).rows["mean"].max() < 4 * 105
    assert new_town.snapshot().modes["deviation"].to_list() == approx([0], abs=0.02)
