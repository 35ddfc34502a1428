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
from tapshift.service.operations.loads import UnloadOptions, remove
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
    assert found(town, last=at(10, 3).date()) == []
    assert hindsight.unsearched_days(town.workspace) == [at(11, 3).date()]
    past, _ = found(town)
    mark(town.workspace, MarkOptions(id=past.id, verdict="data-fault", note="Gates"))
    assert list(hindsight.search(town.workspace)) == []
    town.load(at(12, 3), at(13, 3), 60)
    marked, closure = found(town)
    assert (marked.id, marked.verdict) == (past.id, "data-fault")
    assert closure.resolution == "Demand was back to normal by 12:00 on 12 November 2025."
    for load in "21":
        remove(town.workspace, UnloadOptions(load=load))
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
