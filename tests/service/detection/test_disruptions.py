from dataclasses import replace

import pytest
from pydantic import SecretStr

from tapshift.service.incidents import lifecycle
from tapshift.service.jobs.delivery import DeliveryJob
from tapshift.store.incidents import read_events
from tests.support.needs import eventually
from tests.support.receiver import Receiver
from tests.support.town import BUSES, DAY, HOUR, METRO, MINUTE, at, listed


def test_a_busy_station_that_closes_reaches_a_webhook_within_ten_minutes(town):
    receiver = Receiver()
    town.workspace = replace(town.workspace, serving=True)
    town.restart(webhook=(SecretStr(receiver.url),))
    town.change(["M06"], 0, at(12, 10))
    assert town.live(at(12, 10)) == []
    town.live(at(12, 10, 5))
    delivery = DeliveryJob(town.workspace)
    eventually(lambda: (delivery.run(), receiver.events)[1])
    delivery.close()
    receiver.close()
    assert town.workspace.clock.now() == at(12, 10, 6)
    assert receiver.changes == ["opened"]
    assert "Demand collapsed at Station M06 from 10:00" in receiver.requests[0].body.decode()


def test_five_neighbours_closing_across_a_restart_open_and_resolve_once(town):
    town.change(METRO[2:7], 0, at(12, 10), at(12, 12))
    town.live(at(12, 11))
    town.restart()
    (incident,) = town.live(at(12, 14))
    assert listed(incident) == dict.fromkeys(METRO[2:7], "down")
    assert (incident.since, incident.opened_at) == (at(12, 10), at(12, 10, 6))
    assert incident.resolution.startswith("Demand was back to normal by 12:0")
    assert incident.observed < 0.05 * incident.expected
    assert incident.riders_affected == pytest.approx(2 * 0.81 * (720 + 780 + 840 + 900 + 960), 0.1)
    with town.workspace.database.read() as reader:
        changes = read_events(reader, incident.id)["change"].to_list()
    assert [change for change in changes if change != "updated"] == ["opened", "resolved"]


@pytest.mark.parametrize("factor", [0, 0.5])
def test_seven_of_thirteen_stations_are_one_drop_and_the_other_six_no_surge(town, factor):
    town.change(METRO[::2], factor, at(12, 10))
    (incident,) = town.live(at(12, 12), 3 * HOUR)
    assert incident.kind == "drop"
    assert listed(incident) == dict.fromkeys(METRO[::2], "down")


def test_riders_who_went_next_door_are_named(town):
    town.change(["M06"], 0, at(12, 10))
    town.change(["M07"], 1.9, at(12, 10))
    (incident,) = town.live(at(12, 12), 3 * HOUR)
    assert listed(incident) == {"M06": "down", "M07": "up"}
    assert "Riders seem to have gone to Station M07" in incident.summary


def test_every_stop_falling_alike_is_one_network_incident_that_lists_no_stop(town):
    town.change(METRO + BUSES, 0.25, at(12, 10), at(12, 15))
    (incident,) = town.live(at(12, 19), 5 * HOUR)
    assert (incident.kind, incident.stops, incident.modes) == ("network", (), ("bus", "metro"))
    assert incident.observed / incident.expected == pytest.approx(0.25, abs=0.04)
    assert incident.resolved_at


def test_stops_too_quiet_to_judge_alone_are_watched_by_their_route(town):
    town.change(BUSES[:6], 0, at(12, 10))
    (incident,) = town.live(at(12, 11), 2 * HOUR)
    assert listed(incident) == {"route:701": "down"}
    assert incident.summary.startswith("Demand collapsed at Route 701")


def test_an_outage_last_monday_raises_nothing_this_monday(new_town):
    new_town.change(METRO[:3], 0, at(10, 7), at(10, 13))
    new_town.load(at(3, 3), at(17, 6))
    assert new_town.live(at(17, 20), 7 * HOUR) == []


def test_a_public_holiday_raises_only_what_is_unusual_for_one(new_town):
    new_town.change(["M03"], 0, at(1, 14, month=12))
    new_town.load(at(17, 3), at(1, 3, month=12))
    (incident,) = new_town.live(at(1, 22, month=12), 10 * HOUR)
    assert listed(incident) == {"M03": "down"}


@pytest.mark.parametrize("factor", [0, 2])
def test_a_lasting_change_is_one_incident_until_it_is_accepted_by_itself(town, factor):
    town.restart(accept_after_days=1.5)
    town.change(["M06"], factor, at(12, 10))
    (incident,) = town.live(at(13, 9), DAY)
    assert incident.resolved_at is None
    (incident,) = town.live(at(14, 12), 2 * DAY)
    assert (incident.accepted, incident.resolved_at) == (True, at(14, 3, 1))


def test_an_empty_night_does_not_end_a_lasting_rise(town):
    town.change(["B00"], 4, at(12, 10))
    (incident,) = town.live(at(13, 12), DAY)
    assert (listed(incident)["B00"], incident.resolved_at) == ("up", None)


@pytest.mark.parametrize("stops", [["M06"], METRO], ids=["a station", "one mode"])
def test_a_change_that_a_user_accepts_does_not_reopen(town, stops):
    town.change(stops, 0.5, at(12, 10))
    (incident,) = town.live(at(12, 13), 4 * HOUR)
    lifecycle.accept(town.workspace, incident.id)
    assert [one.id for one in town.live(at(13, 10), DAY)] == [incident.id]


def test_accepting_a_closure_leaves_alone_the_stations_that_have_reopened(town):
    town.change(["M05"], 0, at(12, 10), at(12, 11))
    town.change(["M06"], 0, at(12, 10))
    (incident,) = town.live(at(12, 13), 4 * HOUR)
    assert [one.stop for one in incident.stops if one.back_at] == ["M05"]
    lifecycle.accept(town.workspace, incident.id)
    assert [one.id for one in town.live(at(12, 15), 2 * HOUR)] == [incident.id]


@pytest.mark.parametrize(("sensitivity", "found"), [(0.25, False), (4, True)])
def test_sensitivity_decides_whether_a_modest_fall_is_an_incident(town, sensitivity, found):
    town.restart(sensitivity=sensitivity)
    town.change(["M12"], 0.7, at(12, 9, 30))
    assert any("M12" in listed(one) for one in town.live(at(12, 10, 30), 2 * HOUR)) == found


@pytest.mark.parametrize("minutes", [15, 60, 1440])
def test_interval_counts_are_judged_as_their_files_come_in(new_town, minutes):
    new_town.change(["M06"], 0, at(12, 3))
    new_town.load(at(1, 3), at(12, 3), minutes)
    assert new_town.run(at(12, 7)) == []
    end = at(13, 3) if minutes == 1440 else at(12, 8)
    new_town.load(at(12, 3), end, minutes)
    (incident,) = new_town.run(end + 30 * MINUTE)
    assert listed(incident) == {"M06": "down"}


def test_live_taps_are_judged_at_once_after_an_hourly_history(new_town):
    new_town.change(["M06"], 0, at(12, 12))
    new_town.load(at(3, 3), at(12, 3), 60)
    (incident,) = new_town.live(at(12, 13), 5 * HOUR)
    assert incident.opened_at == at(12, 12, 6)


def test_the_day_that_summer_time_ends_raises_nothing(new_town):
    new_town.load(at(11, 3, month=10), at(25, 20, month=10))
    assert new_town.live(at(27, 12, month=10), 20 * HOUR) == []
