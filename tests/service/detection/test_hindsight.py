"""Loaded history has incidents, which are found when they are first asked for and never sent."""

from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
from pytest import approx

from tapshift.service.incidents import hindsight
from tapshift.service.jobs.hindsight import HindsightJob
from tapshift.service.operations.alerts import (
    AlertsOptions,
    IncidentOptions,
    MarkOptions,
    alerts,
    mark,
)
from tapshift.service.operations.evidence import evidence
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.loads import UnloadOptions, remove
from tapshift.store.incidents import read_incidents
from tests.support.town import HOUR, METRO, at, listed


def found(town, **options):
    return alerts(town.workspace, AlertsOptions(**options)).document


@pytest.fixture
def town(new_town):
    """Its hourly counts end on the 12th, at a station that has been closed since the evening."""
    new_town.change(["M06"], 0, at(11, 10), at(11, 12))
    new_town.change(["M12"], 0, at(11, 18), at(12, 12))
    new_town.load(at(3, 3), at(12, 3), 60)
    return new_town


def test_history_has_the_incidents_of_its_replay_with_their_evidence(town):
    expected = town.snapshot().stops
    past, cut_off = found(town)
    replayed = town.replay(at(3, 3), at(11, 3))
    assert past == replayed[0].model_copy(update={"found_afterwards": True})
    assert cut_off.resolution == "It was still going on where the loaded counts end."
    assert found(town, open=True) == town.incidents() == []
    assert town.snapshot().stops.equals(expected)
    chart = evidence(town.workspace, IncidentOptions(id=past.id)).rows
    during = chart.filter(pl.col("time").is_between(at(11, 10), at(11, 12), "left"))
    assert (during["observed"].sum(), during["expected"].sum()) == approx((0, past.expected), abs=1)


def test_a_further_load_carries_on_and_an_unload_takes_back_all_but_marks(town):
    assert found(town, last=at(8, 3).date()) == []
    assert hindsight.unsearched_days(town.workspace) == [at(11, 3).date()]
    past, _ = found(town)
    mark(town.workspace, MarkOptions(id=past.id, verdict="data-fault", note="Gates"))
    assert list(hindsight.search(town.workspace)) == []
    town.load(at(12, 3), at(13, 3), 60)
    marked, closure = found(town)
    assert (marked.id, marked.verdict) == (past.id, "data-fault")
    assert closure.resolution == "Demand was back to normal by 12:00 on 12 November 2025."
    for number in "21":
        remove(town.workspace, UnloadOptions(load=number))
    assert [one.id for one in found(town)] == [past.id]


def test_the_service_searches_when_asked_and_keeps_the_past_apart(town, monkeypatch):
    monkeypatch.setattr(hindsight, "_PATIENCE_SECONDS", 0)
    town.workspace = replace(town.workspace, serving=True)
    town.restart()
    (live,) = town.live(at(12, 9), 3 * HOUR)
    job = HindsightJob(town.workspace)
    assert not job.run()
    assert "still being searched" in alerts(town.workspace, AlertsOptions()).notes[0]
    while job.run():
        pass
    report = alerts(town.workspace, AlertsOptions())
    assert (report.notes, report.document[-1], listed(report.document[0])) == (
        [],
        live,
        {"M06": "down"},
    )
    assert town.incidents() == [live]


def test_a_plain_load_then_alerts_shows_them(tapshift, db, tmp_path):
    days = pl.date_range(
        datetime(2025, 3, 1, tzinfo=UTC), datetime(2025, 3, 12, tzinfo=UTC), eager=True
    )
    rows = days.to_frame("time").join(pl.DataFrame({"stop": METRO}), how="cross")
    closed = (pl.col("stop") == "M03") & (pl.col("time").dt.day() == 11)
    rows.with_columns(count=~closed * 5000).write_parquet(tmp_path / "days.parquet")
    tapshift("load", tmp_path / "days.parquet", "--db", db, "--timezone", "Europe/Lisbon")
    (incident,) = tapshift("alerts", "--db", db, "--format", "json").json()
    assert (incident["stops"][0]["stop"], incident["found_afterwards"]) == ("M03", True)
    assert "nobody was told" in tapshift("alerts", "show", incident["id"], "--db", db).out


def test_daily_closures_are_their_own_listed_by_their_day_and_follow_a_correction(new_town):
    def put(first, last, **factors):
        days = pl.date_range(at(first, 3).date(), at(last, 3).date(), eager=True).to_frame("time")
        rows = days.join(pl.DataFrame({"stop": METRO}).with_row_index(), how="cross")
        usual = 5000 + (pl.col("time").dt.day() * 7 + pl.col("index") * 13) % 11 * 20
        count = usual + pl.col("stop").replace_strict(factors, default=0, return_dtype=pl.Int64)
        rows.select("time", "stop", count=count.clip(0)).write_parquet(
            new_town.folder / "d.parquet"
        )
        new_town.workspace.clock.time = at(30, 12)
        load(new_town.workspace, LoadOptions(files=(new_town.folder / "d.parquet",)))

    put(3, 11)
    put(12, 12, M02=-2500)
    put(13, 13, M02=-2500, M09=-5000, M05=5000)
    on_the_day = found(new_town, first=at(13, 3).date(), last=at(13, 3).date(), kind=["drop"])
    assert [listed(one) for one in on_the_day] == [{"M02": "down"}, {"M09": "down"}]
    remove(new_town.workspace, UnloadOptions(load="3"))
    put(13, 13, M02=-2500)
    assert [listed(one) for one in found(new_town)] == [{"M02": "down"}]


def test_going_live_keeps_the_days_of_a_closure_that_came_before_and_their_marks(new_town):
    new_town.change(["M06"], 0, at(11, 10), at(13, 3))
    new_town.change(["M00"], 0, at(12, 7), at(12, 8))
    new_town.load(at(3, 3), at(12, 9), 15)
    long, brief = found(new_town)
    mark(new_town.workspace, MarkOptions(id=brief.id, verdict="false-alarm"))
    new_town.workspace = replace(new_town.workspace, serving=True)
    new_town.restart()
    new_town.live(at(12, 9, 15))
    with new_town.workspace.database.read() as reader:
        known = read_incidents(reader, hindsight=True)
    assert long in known
    assert [one.verdict for one in known if one.id == brief.id] == ["false-alarm"]
