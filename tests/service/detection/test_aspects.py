"""Exits, categories of rider and new stops are judged too, and one disruption is one incident."""

from datetime import date

import polars as pl
import pytest
from pytest import approx

from tapshift.service.incidents import lifecycle
from tapshift.service.operations.alerts import IncidentOptions
from tapshift.service.operations.evidence import evidence
from tests.support.town import BUSES, DAY, HOUR, METRO, Town, at, listed

RIDERS, TIME, STOP = pl.col("riders"), pl.col("time"), pl.col("stop")
CAMPUS = "M12"


class GatedTown(Town):
    """Metro riders also tap out. A third hold a student pass, and at the campus nearly all do."""

    gone = pl.lit(False)

    def taps(self, start, end):
        taps = super().taps(start, end).with_columns(action=pl.lit("entry"))
        exits = taps.filter(mode="metro").with_columns(action=pl.lit("exit"))
        students = (RIDERS * pl.when(STOP == CAMPUS).then(0.9).otherwise(0.35) + 0.5).cast(int)
        both = pl.concat([taps, exits])
        parts = [
            both.with_columns(riders=riders, category=pl.lit(name))
            for name, riders in {"student": students, "adult": RIDERS - students}.items()
        ]
        return pl.concat(parts).filter(RIDERS > 0, ~self.gone)


@pytest.fixture
def town(workspace, tmp_path):
    town = GatedTown(workspace, tmp_path)
    town.load(at(4, 3), at(12, 9))
    return town


def charted(town, incident):
    rows = evidence(town.workspace, IncidentOptions(id=incident.id)).rows
    during = rows.filter(TIME.is_between(incident.since, incident.updated_at - HOUR / 20))
    return during["observed"].sum(), during["expected"].sum()


@pytest.mark.parametrize(
    "modes", [["metro", "bus"], pytest.param(["metro"], marks=pytest.mark.slow)]
)
def test_a_failing_pass_reads_as_that_and_hides_no_closure(town, modes):
    student = (pl.col("category") == "student") & pl.col("mode").is_in(modes)
    town.gone = student & (at(12, 10) <= TIME)
    town.change(["M03"], 0, at(12, 13))
    failure, closure = town.live(at(12, 15), 3 * HOUR)
    assert failure.summary.startswith("Demand collapsed in Category student from 10:00")
    assert (listed(failure), listed(closure)) == ({"category:student": "down"}, {"M03": "down"})
    assert charted(town, failure) == approx((failure.observed, failure.expected), rel=0.03)
    lifecycle.accept(town.workspace, failure.id)
    assert [one.summary for one in town.live(at(12, 20), 5 * HOUR)[2:]] == []


def test_a_fall_of_the_network_does_not_count_a_failing_pass_again(town):
    town.gone = (pl.col("category") == "student") & (at(12, 10) <= TIME)
    town.change(METRO + BUSES, 0.5, at(12, 12))
    failure, fall = town.live(at(12, 15), 3 * HOUR)
    assert (failure.kind, fall.kind) == ("drop", "network")
    assert fall.summary.endswith("That leaves out the riders of other incidents.")
    assert fall.observed == approx(0.5 * fall.expected, rel=0.1)


def test_closed_stations_are_one_incident_of_their_entries_and_none_of_a_category(town):
    town.change(METRO[6:], 0, at(12, 10))
    (closure,) = town.live(at(12, 14), 3 * HOUR)
    assert {stop.stop: stop.measure for stop in closure.stops} == dict.fromkeys(METRO[6:], "both")
    usual = Town(town.workspace, town.folder).taps(at(12, 10), at(12, 14))
    assert closure.expected == approx(usual.filter(STOP.is_in(METRO[6:]))["riders"].sum(), rel=0.05)


def test_a_station_that_nobody_leaves_is_told_by_its_exits(town):
    town.gone = (STOP == "M06") & (pl.col("action") == "exit") & (at(12, 10) <= TIME)
    (incident,) = town.live(at(12, 12), 3 * HOUR)
    assert incident.summary.startswith("Exits collapsed at Station M06 from 10:00")
    assert (incident.measure, incident.severity) == ("exits", "major")
    assert charted(town, incident) == approx((0, incident.expected), rel=0.05)
    lifecycle.accept(town.workspace, incident.id)
    assert len(town.live(at(12, 16), 4 * HOUR)) == 1


def test_entries_that_follow_exits_are_counted_from_their_own_start(town):
    town.gone = (STOP == "M06") & (pl.col("action") == "exit") & (at(12, 10) <= TIME)
    town.change(["M06"], 0, at(12, 11))
    (incident,) = town.live(at(12, 12), 3 * HOUR)
    assert incident.summary.startswith("Demand collapsed at Station M06 from 11:00")
    assert "Exits had moved from 10:00" in incident.summary


def test_a_feed_that_loses_its_exits_is_told_from_a_dead_one(town):
    town.change(METRO + BUSES, 0, at(12, 10), at(12, 11))
    town.gone = (pl.col("action") == "exit") & (at(12, 13) <= TIME)
    dead, no_exits = town.live(at(12, 14))
    assert (dead.measure, "exits" in dead.summary) == ("entries", False)
    assert no_exits.summary.startswith("The metro feed has had entries but hardly any exits")


class GrowingTown(Town):
    """Three more stations, where only staff tap until the 12th."""

    def taps(self, start, end):
        taps = super().taps(start, end)
        trial = (TIME.dt.date() == date(2025, 11, 11)) & (TIME.dt.hour() == 11)
        trial &= TIME.dt.minute() < 5
        new = taps.filter(STOP.is_in(METRO[:3]), trial | (at(12, 3) <= TIME))
        riders = pl.when(trial).then(18).otherwise(RIDERS)
        return pl.concat([taps, new.with_columns(stop="N" + STOP, riders=riders)])


class SlowTown(Town):
    """A new stop takes 80 riders on the 11th, and 80 more on each day after."""

    def taps(self, start, end):
        taps = super().taps(start, end)
        noons = taps.filter(at(11, 3) <= TIME, METRO[0] == STOP).sort("time")
        noons = noons.filter(TIME.dt.hour() == 12).unique(TIME.dt.date())
        riders = (80 * (TIME.dt.day().cast(int) - 10)).cast(taps["riders"].dtype)
        return pl.concat([taps, noons.with_columns(stop=pl.lit("NEW"), riders=riders)])


def test_a_stop_that_builds_up_slowly_is_an_opening_from_its_first_day(workspace, tmp_path):
    town = SlowTown(workspace, tmp_path)
    town.load(at(3, 3), at(19, 3), 60)
    (opening,) = (one for one in town.replay(at(11, 3), at(17, 3)) if one.kind == "opening")
    assert opening.summary == "NEW opened on 11 November 2025: 2,240 riders by 17 November 2025."


def test_new_stations_are_one_opening_with_all_their_riders(workspace, tmp_path):
    town = GrowingTown(workspace, tmp_path)
    town.load(at(3, 3), at(12, 3), 60)
    (opening,) = town.live(at(14, 6), DAY)
    riders = town.taps(at(12, 3), at(14, 3)).filter(STOP.str.starts_with("N"))["riders"].sum()
    assert (opening.kind, opening.observed) == ("opening", riders)
    assert opening.summary.endswith(f"on 12 November 2025: {riders:,} riders by 13 November 2025.")
    assert charted(town, opening)[0] == riders
