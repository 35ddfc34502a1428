import random
from dataclasses import replace
from datetime import timedelta

import pytest

from tapshift.service.incidents import lifecycle
from tapshift.store.incidents import read_incidents
from tests.support.alerting import Desk, ended, incident, later, store

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


@pytest.fixture
def desk(workspace, receiver):
    return Desk(workspace, webhook=receiver.url)


def test_each_piece_of_news_is_sent_once_and_growing_figures_are_not(desk, receiver):
    first = incident(desk.now)
    worse = later(first, desk.now, severity="major")
    desk.record(first, later(first, desk.now, riders_affected=900), worse, worse)
    lifecycle.acknowledge(desk.workspace, first.id)
    desk.record(worse, ended(worse, desk.now), ended(worse, desk.now))
    desk.deliver()
    assert receiver.changes == ["opened", "updated", "acknowledged", "resolved"]


def test_a_message_is_queued_only_if_its_incident_is_stored(desk):
    with pytest.raises(ZeroDivisionError), desk.workspace.database.write() as transaction:
        lifecycle.record(desk.workspace, transaction, incident(desk.now))
        raise ZeroDivisionError
    assert desk.deliveries().is_empty()
    with desk.workspace.database.read() as reader:
        assert read_incidents(reader) == []


def test_only_the_running_service_opens_a_conversation(desk):
    store(replace(desk.workspace, serving=False), incident(desk.now))
    assert desk.deliveries().is_empty()


@pytest.mark.parametrize("ago", [20 * MINUTE, 90 * MINUTE, 5 * HOUR, 400 * DAY])
def test_a_backlog_pages_nobody_about_an_incident_that_is_over(desk, receiver, ago):
    past = incident(desk.now - ago)
    for state in (past, later(past, past.opened_at + 5 * MINUTE, severity="major")):
        desk.record(state)
        desk.deliver(seconds=40)
    desk.record(ended(past, past.opened_at + 10 * MINUTE))
    desk.deliver(hours=1)
    assert receiver.requests == []


def test_old_history_that_ends_inside_an_incident_pages_nobody(desk, receiver):
    desk.record(incident(desk.now - 3 * HOUR), incident(desk.now - 9 * DAY, id="s", kind="shift"))
    desk.deliver(hours=1)
    assert receiver.requests == []


def test_an_incident_that_outlasts_the_backlog_is_opened_as_it_now_stands(desk, receiver):
    past = incident(desk.now - 6 * HOUR)
    desk.record(past, later(past, desk.now - HOUR, severity="major"))
    desk.record(later(past, desk.now - MINUTE, severity="critical"))
    desk.deliver()
    assert receiver.changes == ["opened"]
    assert receiver.events[0]["data"]["severity"] == "critical"


def test_a_feed_that_is_always_late_is_still_sent(desk, receiver):
    desk.record(incident(desk.now - 40 * MINUTE))
    desk.deliver(minutes=1)
    assert receiver.changes == ["opened"]


def test_what_was_held_at_a_restart_waits_for_the_jobs_to_catch_up(desk, receiver):
    late = incident(desk.now - 40 * MINUTE)
    desk.record(late)
    desk.workspace.clock.time += DAY
    desk.restart()
    desk.deliver()
    desk.record(ended(late, late.opened_at + HOUR))
    desk.deliver(hours=1)
    assert receiver.requests == []


def test_a_shift_found_this_morning_about_yesterday_is_sent_at_once(desk, receiver):
    desk.record(incident(desk.now - 9 * HOUR, kind="shift"))
    desk.deliver()
    assert receiver.changes == ["opened"]


def test_whoever_heard_of_an_opening_hears_of_its_end_however_late(desk, receiver):
    first = incident(desk.now)
    desk.record(first)
    desk.deliver()
    desk.workspace.clock.time += 30 * DAY
    desk.record(later(first, first.opened_at + HOUR, severity="major"))
    desk.record(ended(first, first.opened_at + 2 * HOUR))
    desk.deliver()
    assert receiver.changes == ["opened", "resolved"]


def test_a_decision_made_while_the_service_is_stopped_is_sent_later(desk, workspace, receiver):
    desk.record(incident(desk.now))
    lifecycle.acknowledge(workspace, "drop-1")
    lifecycle.accept(workspace, "drop-1")
    desk.deliver()
    assert receiver.changes == ["opened", "acknowledged", "resolved"]
    assert receiver.events[-1]["data"]["accepted"]


def test_a_chat_hears_from_its_least_severity_on_and_then_to_the_end(workspace):
    desk = Desk(workspace, notify="json://127.0.0.1:1", notify_severity="major")
    first = incident(desk.now)
    desk.record(first)
    assert desk.deliveries().is_empty()
    desk.record(later(first, desk.now, severity="major"), ended(first, desk.now))
    assert desk.deliveries()["change"].to_list() == ["opened", "resolved"]


def test_a_new_target_hears_of_what_is_still_going_on(desk, receiver, receivers):
    first, added = incident(desk.now), receivers()
    desk.record(first)
    desk = Desk(desk.workspace, webhook=[receiver.url, added.url])
    desk.record(first)
    desk.deliver()
    assert receiver.changes == added.changes == ["opened"]


@pytest.mark.parametrize("seed", range(8))
def test_a_target_hears_a_whole_story_or_none(desk, receiver, seed):
    chance = random.Random(seed)
    state = incident(desk.now - chance.choice([0, 30, 600]) * MINUTE)
    for _ in range(12):
        desk.record(state)
        receiver.status = chance.choice([200, 503])
        desk.deliver(seconds=chance.choice([1, 70, 4000]))
        reached = min(desk.now, state.updated_at + chance.choice([5, 300]) * MINUTE)
        state = later(state, reached, severity=chance.choice(["minor", "major"]))
    desk.record(ended(state, state.updated_at))
    receiver.status = 200
    desk.deliver(minutes=5)
    told = receiver.changes
    assert told in ([], ["opened", *["updated"] * (len(told) - 2), "resolved"])
