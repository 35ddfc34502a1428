from datetime import date, datetime, timedelta

import polars as pl
import pytest

from benchmarks.cities import BOGOTA, CHICAGO
from tapshift.errors import NotEnoughDataError
from tapshift.service.operations.replay import ReplayOptions, replay
from tests.support.needs import real_data
from tests.support.town import METRO, at


def replayed(town, first, last):
    options = ReplayOptions(first=date(2025, 11, first), last=date(2025, 11, last))
    return replay(town.workspace, options)


def test_a_replay_sees_nothing_of_its_future(new_town):
    new_town.change(["M06"], 0, at(11, 10), at(11, 12))
    new_town.change(METRO[3:9], 3, at(12, 3))
    new_town.load(at(3, 3), at(12, 3))
    before = replayed(new_town, 11, 11).document
    new_town.load(at(12, 3), at(15, 3))
    assert replayed(new_town, 11, 11).document == before
    assert len(before) == 1


def test_a_replay_stops_where_the_counts_do_and_says_when_it_was_learning(town):
    report = replayed(town, 1, 30)
    assert report.document == []
    assert "Replayed 2025-11-03..2025-11-12" in report.notes[0]
    assert "Still learning on 7 of the days" in report.notes[1]
    with pytest.raises(NotEnoughDataError, match=r"has 2025-11-03\.\.2025-11-12"):
        replayed(town, 20, 30)


def test_days_without_data_are_one_feed_incident(new_town):
    new_town.load(at(1, 3), at(10, 3), 60)
    new_town.load(at(13, 3), at(15, 3), 60)
    assert [one.kind for one in replayed(new_town, 9, 14).document] == ["feed"]


@pytest.fixture
def replay_city(tapshift, db, tmp_path):
    def run(city, loaded_from, first, last):
        real_data(city.name)
        recent = city.counts().filter(pl.col("time").dt.date().is_between(loaded_from, last))
        recent.write_parquet(tmp_path / "counts.parquet")
        tapshift("load", tmp_path / "counts.parquet", *city.load_arguments()[1:], "--db", db)
        period = "--from", first, "--to", last
        return tapshift("replay", "--db", db, *period, "--format", "json").json()

    return run


def listing(incidents, stops, day):
    return [
        incident
        for incident in incidents
        if incident["opened_at"].startswith(day)
        if any(one["stop"] in stops and one["direction"] == "down" for one in incident["stops"])
    ]


def test_each_of_bogotas_closures_opens_as_one_incident_within_half_an_hour(replay_city):
    incidents = replay_city(BOGOTA, date(2016, 1, 18), date(2016, 2, 10), date(2016, 2, 12))
    for stops, collapse in [
        ({"05002", "05001", "05000"}, "2016-02-10T07:15-05:00"),
        ({"07503", "07506", "07504"}, "2016-02-12T06:30-05:00"),
    ]:
        (incident,) = listing(incidents, stops, collapse[:10])
        assert stops <= {stop["stop"] for stop in incident["stops"]}
        delay = datetime.fromisoformat(incident["opened_at"]) - datetime.fromisoformat(collapse)
        assert 0 <= delay.total_seconds() <= 30 * 60


@pytest.mark.parametrize(
    ("stop", "loaded_from", "day"),
    [
        ("41290", date(2019, 8, 1), date(2020, 10, 17)),
        ("40760", date(2020, 4, 1), date(2020, 7, 18)),
    ],
    ids=["it closed a year before too", "it had been erratic"],
)
def test_a_weekend_closure_in_chicago_is_a_page(replay_city, stop, loaded_from, day):
    incidents = replay_city(CHICAGO, loaded_from, day, day)
    (incident,) = listing(incidents, {stop}, str(day + timedelta(days=1)))
    assert incident["summary"].startswith("Demand collapsed") and incident["severity"] != "minor"


def test_ohares_closure_shows_on_its_first_day_with_where_riders_went(replay_city):
    incidents = replay_city(CHICAGO, date(2019, 8, 26), date(2019, 9, 28), date(2019, 9, 28))
    (incident,) = listing(incidents, {"40890"}, "2019-09-29T03:01")
    assert "Riders seem to have gone to Rosemont" in incident["summary"]
