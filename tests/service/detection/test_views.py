import polars as pl
import pytest

from tapshift.service.operations.alerts import IncidentOptions
from tapshift.service.operations.evidence import evidence
from tapshift.service.operations.now import NowOptions, now
from tests.support.town import DAY, HOUR, METRO, at


def test_now_sets_the_last_hour_beside_what_was_expected(town):
    town.change(["M06"], 0, at(12, 10))
    town.live(at(12, 11), 2 * HOUR)
    state = town.snapshot()
    assert (state.live, state.as_of, state.learning) == (True, at(12, 11), None)
    closed = state.stops.sort("score").row(0, named=True)
    assert (closed["name"], closed["observed"], closed["deviation"]) == ("Station M06", 0, -1)
    assert closed["expected"] == pytest.approx(0.83 * 960, rel=0.1)
    assert state.modes["observed"].sum() == town.taps(at(12, 10), at(12, 11))["riders"].sum()
    assert state.lines["line"].to_list() == ["701", "702", "Blue"]
    assert (state.network.height, state.network["observed"].count()) == (288, 96)
    morning = state.network.filter(pl.col("time").is_between(at(12, 6), at(12, 9, 55)))
    assert morning["observed"].is_between(morning["lower"], morning["upper"]).mean() > 0.75


def test_now_shows_old_data_as_its_newest_day(town):
    town.workspace.clock.time += 400 * DAY
    report = now(town.workspace, NowOptions())
    assert report.blocks[0].title == "2025-11-12, the newest day with counts"
    assert report.rows["observed"].sum() == town.taps(at(12, 3), at(12, 9))["riders"].sum()


def test_now_at_a_past_time_shows_only_whole_intervals_and_at_a_day_all_of_it(new_town):
    new_town.change(["M06"], 0, at(11, 10), at(11, 16))
    new_town.load(at(3, 3), at(13, 3), 60)
    day, hour, early = (
        now(new_town.workspace, NowOptions(at=text))
        for text in ("2025-11-11", "2025-11-11T10:30", "2025-10-01")
    )
    assert [block.title for block in day.blocks[:2]] == ["2025-11-11", "Modes, over the day"]
    assert day.rows["observed"].sum() == new_town.taps(at(11, 3), at(12, 3))["riders"].sum()
    assert day.rows.sort("score")["stop"][0] == "M06"
    assert hour.document["riders"] == new_town.taps(at(11, 3), at(11, 10))["riders"].sum()
    assert hour.blocks[0].sentences[-1].endswith("up to 10:00.")
    assert early.blocks[0].sentences[0].endswith("They begin on 2025-11-03.")


def test_now_at_a_time_in_daily_counts_says_why_it_shows_the_day_before(new_town):
    new_town.load(at(3, 3), at(13, 3), 1440)
    block = now(new_town.workspace, NowOptions(at="2025-11-12T12:00")).blocks[0]
    assert (block.title, "so far" in block.sentences[0]) == ("2025-11-11", False)
    assert block.sentences[-1].startswith("The counts are daily")


def test_now_says_when_it_is_still_learning(new_town):
    assert new_town.snapshot().day is None
    new_town.load(at(10, 3), at(12, 9))
    new_town.live(at(12, 10))
    state = new_town.snapshot()
    assert state.learning.endswith("7 recent days of counts, and there are 2.")
    assert state.stops["expected"].count() == 0
    assert state.stops["observed"].sum() == new_town.taps(at(12, 9), at(12, 10))["riders"].sum()


@pytest.mark.parametrize(("stops", "factor"), [(METRO[:2], 0), (METRO, 0.25), (METRO, 0)])
def test_evidence_adds_up_to_the_figures_of_its_incident(town, stops, factor):
    town.change(stops, factor, at(12, 10), at(12, 11))
    town.live(at(12, 9, 30))
    (incident,) = town.live(at(12, 13), 4 * HOUR)
    series = evidence(town.workspace, IncidentOptions(id=incident.id)).document["series"]
    during = series.filter(pl.col("time").is_between(at(12, 10), at(12, 11), "left"))
    assert series.height > during.height == 12
    assert during["observed"].sum() == incident.observed
    assert during["expected"].sum() == pytest.approx(incident.expected, abs=2)


def test_evidence_of_a_long_incident_comes_by_the_day(town):
    town.change(["M06"], 0, at(12, 10))
    (incident,) = town.live(at(15, 9), 3 * DAY)
    document = evidence(town.workspace, IncidentOptions(id=incident.id)).document
    _, observed, expected = document["stops"][0]["series"].row(-1)
    assert (document["minutes"], observed) == (1440, 0)
    assert expected == pytest.approx(960 * (18 * 0.8 + 3.5), rel=0.1)
