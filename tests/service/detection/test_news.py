"""Incidents tell of what is new, once, and in words that agree with their figures."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from tapshift.errors import InputError
from tapshift.service.incidents import lifecycle
from tapshift.service.operations.alerts import IncidentOptions, MarkOptions, mark
from tapshift.service.operations.evidence import evidence
from tapshift.service.operations.now import NowOptions, now
from tapshift.store.incidents import read_events, read_incidents
from tapshift.store.readings import take_readings
from tests.support import alerting
from tests.support.town import BUSES, DAY, HOUR, METRO, MINUTE, Town, at, listed


@pytest.mark.parametrize("closed", [("M05", "M06", "M07"), ("M04",)], ids=["nearby", "itself"])
def test_a_closure_is_news_beside_an_older_drop_that_was_acknowledged(town, closed):
    town.change(["M04"], 0.5, at(12, 9, 30))
    town.change(closed, 0, at(12, 11))
    (drop,) = town.live(at(12, 10, 30), 2 * HOUR)
    lifecycle.acknowledge(town.workspace, drop.id)
    drop, closure = town.live(at(12, 12), 2 * HOUR)
    assert (closure.since, closure.acknowledged_at) == (at(12, 11), None)
    assert (listed(closure), listed(drop)) == (dict.fromkeys(closed, "down"), {"M04": "down"})
    assert drop.observed == approx(0.5 * drop.expected, rel=0.15)


def test_a_closed_stop_is_never_minor_however_quiet(town):
    town.change(["B00"], 0, at(12, 9))
    (incident,) = town.live(at(12, 15), 6 * HOUR)
    assert (incident.riders_affected < 100, incident.severity) == (True, "major")


def test_a_quiet_stop_that_keeps_a_tenth_of_its_riders_for_hours_is_not_minor(town):
    town.change(["B00"], 0.1, at(12, 9))
    (incident,) = town.live(at(12, 19), 10 * HOUR)
    assert ("collapsed" in incident.summary, incident.severity) == (True, "major")


def test_an_incident_keeps_the_highest_severity_that_it_was_told_with(workspace):
    grave = alerting.incident(at(12, 9)).model_copy(update={"severity": "critical"})
    alerting.store(workspace, grave, alerting.later(grave, at(12, 10), severity="minor"))
    with workspace.database.read() as reader:
        (stored,), changes = read_incidents(reader), read_events(reader, grave.id)["change"]
    assert (stored.severity, stored.updated_at, list(changes)) == (
        "critical",
        at(12, 10),
        ["opened"],
    )


def test_a_replay_has_the_severity_that_was_sent_at_the_worst_moment(new_town):
    new_town.change(["B04"], 0.11, at(12, 6), at(12, 11))
    new_town.change(["B04"], 0.35, at(12, 11))
    new_town.load(at(3, 3), at(13, 3))
    (incident,) = new_town.replay(at(12, 3), at(12, 3))
    assert (incident.summary.startswith("Demand fell"), incident.severity) == (True, "major")


def test_accepting_takes_the_present_level_and_the_past_keeps_its_expectation(town):
    town.change(["M06"], 0.4, at(12, 10))
    town.change(["M06"], 0, at(12, 10, 20))
    (incident,) = town.live(at(12, 10, 40), 2 * HOUR)
    chart = evidence(town.workspace, IncidentOptions(id=incident.id)).rows
    lifecycle.accept(town.workspace, incident.id)
    assert [one.id for one in town.live(at(12, 13), 3 * HOUR)] == [incident.id]
    assert town.snapshot().stops.filter(stop="M06")["expected"].item() < 1
    assert evidence(town.workspace, IncidentOptions(id=incident.id)).rows.equals(chart)
    morning = town.snapshot().network.filter(pl.col("time") < at(12, 9))
    assert morning["expected"].sum() == approx(morning["observed"].sum(), rel=0.04)


def test_accepting_a_shift_ends_the_surges_at_its_stops(town):
    town.change(["M06"], 2.2, at(12, 10))
    town.change(["M12"], 0, at(12, 10))
    incidents = {one.kind: one for one in town.live(at(12, 12), 3 * HOUR)}
    shift = alerting.incident(at(12, 12), id="shift-1", kind="shift")
    alerting.store(town.workspace, shift.model_copy(update={"stops": incidents["surge"].stops}))
    lifecycle.accept(town.workspace, shift.id)
    assert [one.kind for one in town.live(at(12, 15), 3 * HOUR) if not one.accepted] == ["drop"]


def test_a_dead_feed_cannot_be_accepted(town):
    town.change(METRO + BUSES, 0, at(12, 10))
    town.live(at(12, 10))
    (incident,) = town.live(at(12, 11))
    with pytest.raises(InputError, match="cannot become normal"):
        lifecycle.accept(town.workspace, incident.id)


def test_a_backlog_that_makes_up_a_pause_is_judged_and_affects_no_riders(town):
    town.change(["M06"], 0, at(12, 9, 30))
    town.live(at(12, 10), 30 * MINUTE)
    town.live(at(12, 11, 10), 10 * MINUTE, edit=pl.DataFrame.clear)
    town.send(town.taps(at(12, 10), at(12, 11, 10)))
    closure, pause = town.live(at(12, 11, 30), 10 * MINUTE)
    assert (pause.kind, pause.riders_affected, bool(pause.resolved_at)) == ("feed", 0, True)
    chart = evidence(town.workspace, IncidentOptions(id=closure.id)).rows
    assert closure.expected == approx(
        chart.filter(pl.col("time") >= closure.since)["expected"].sum(), abs=2
    )


def test_a_restart_before_senders_have_retried_pages_nobody(town):
    town.live(at(12, 10))
    town.workspace.clock.time = at(13, 10)
    town.restart()
    assert town.run(at(13, 10)) == town.run(at(13, 10, 3)) == []
    town.send(town.taps(at(12, 10), at(13, 10, 5)).filter(pl.col("time") < at(13, 10)))
    assert town.run(at(13, 10, 4)) == []


def test_a_network_that_sags_all_day_is_one_incident_without_a_closure_inside_it(town):
    town.change(METRO + BUSES, 0.85, at(13, 3), at(14, 3))
    town.change(["M12"], 0, at(13, 15), at(13, 18))
    network, closure = town.live(at(14, 12), DAY)
    usual = Town(town.workspace, town.folder).taps(at(13, 3), at(14, 3))["riders"].sum()
    lost = usual - town.taps(at(13, 3), at(14, 3))["riders"].sum()
    assert (network.kind, listed(closure)) == ("network", {"M12": "down"})
    assert network.riders_affected + closure.riders_affected == approx(lost, rel=0.15)


def test_a_rise_that_makes_up_yesterdays_drop_is_told_as_a_late_upload(town):
    town.change(["M06"], 0, at(12, 11), at(12, 14))
    town.change(["M06"], 2, at(13, 11), at(13, 14))
    drop, surge = town.live(at(13, 16), DAY)
    assert surge.stops[0].late_since == drop.since
    assert "short from 11:00 on 12 November 2025, which was probably a late upload" in surge.summary


def test_a_stadium_raises_nothing_with_or_without_a_game_until_it_closes(new_town):
    games = np.flatnonzero(np.random.default_rng(1).random(26) < 0.45) + 1
    for day in games.tolist():
        new_town.change(["M00"], 8, at(day, 21), at(day, 23))
    quiet = next(day for day in range(26, 0, -1) if day not in games and at(day, 0).weekday() < 5)
    new_town.change(["M00"], 0, at(quiet, 21), at(quiet, 23))
    new_town.load(at(13, 3, month=10), at(27, 3), 60)
    (closure,) = [one for one in new_town.replay(at(17, 3), at(26, 3)) if one.kind != "shift"]
    assert (closure.since, listed(closure)) == (at(quiet, 21), {"M00": "down"})


def test_a_stop_that_has_opened_at_midday_for_weeks_is_missed_when_it_closes_then(new_town):
    for day in range(1, 12):
        new_town.change(["M00"], 0, at(day, 10), at(day, 14))
    new_town.change(["M00"], 0, at(27, 11), at(27, 13))
    new_town.load(at(1, 3), at(28, 3), 60)
    found = [one for one in new_town.replay(at(27, 3), at(27, 3)) if one.kind == "drop"]
    assert [(one.since, listed(one)) for one in found] == [(at(27, 11), {"M00": "down"})]


def test_a_quiet_mode_neither_lowers_a_networks_severity_nor_hides_the_next_days_fall(new_town):
    new_town.change(METRO + BUSES, 0.7, at(12, 15), at(12, 20))
    new_town.change(["M09"], 0.4, at(13, 7), at(13, 13))
    new_town.load(at(3, 3), at(14, 3))
    network, drop = new_town.replay(at(12, 3), at(13, 3))
    assert (network.modes, network.severity, network.stops) == (("bus", "metro"), "critical", ())
    assert (drop.since, listed(drop)) == (at(13, 7), {"M09": "down"})


@pytest.mark.parametrize(("verdict", "factor"), [("false-alarm", 0.3), ("data-fault", 1)])
def test_the_baseline_learns_from_a_false_alarm_and_not_from_a_data_fault(town, verdict, factor):
    town.restart(accept_after_days=1 if verdict == "data-fault" else 28)
    town.change(["M06"], 0.3, at(12, 9))
    (incident,) = town.live(at(12, 12), 3 * HOUR)
    mark(town.workspace, MarkOptions(id=incident.id, verdict=verdict, note="Gates", user="Ana"))
    (incident,) = town.live(at(15, 11), 3 * DAY)
    assert incident.signatures == [f"Marked as a {verdict.replace('-', ' ')} by Ana: Gates"]
    expected = town.snapshot().stops.filter(stop="M06")["expected"].item()
    assert expected == approx(factor * 0.5 * 960, abs=60)
    with town.workspace.database.read() as reader:
        assert take_readings(reader, ()).marks == [{"verdict": verdict, "share": 1}]


def test_now_at_a_past_time_shows_what_it_showed_then(town):
    town.change(["M06"], 0, at(12, 10), at(12, 11))
    town.live(at(12, 11), 2 * HOUR)
    then = town.snapshot().stops
    town.live(at(13, 9), DAY)
    assert now(town.workspace, NowOptions(at="2025-11-12T11:00")).rows.equals(then)


def test_a_match_day_service_that_runs_once_midweek_is_not_left_open(new_town):
    for day in (at(1, 3, month=9) + number * DAY for number in range(82)):
        if day.weekday() != 6 and day != at(17, 3):
            new_town.change(["M00"], 0, day, day + DAY)
    new_town.load(at(1, 3, month=9), at(22, 3), 1440)
    (surge,) = new_town.replay(at(17, 3), at(21, 3))
    assert (listed(surge), surge.resolved_at) == ({"M00": "up"}, at(22, 3, 1))
