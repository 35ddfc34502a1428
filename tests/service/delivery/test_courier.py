import logging
from itertools import pairwise

import pytest

from tapshift.errors import StoreError
from tapshift.service.delivery import posting
from tapshift.service.delivery.courier import REFUSALS_BEFORE_DROPPING
from tapshift.store import outbox
from tests.support.alerting import Desk, ended, incident, later
from tests.support.needs import eventually, free_port


@pytest.fixture
def desk(workspace, receiver):
    return Desk(workspace, webhook=receiver.url)


def test_a_webhook_that_is_down_for_an_hour_gets_all_in_order_under_the_same_ids(desk, receiver):
    receiver.status = 503
    first = incident(desk.now)
    desk.record(first)
    for minute in range(60):
        if minute == 20:
            desk.record(later(first, desk.now, severity="major"), incident(desk.now, id="drop-2"))
        if minute == 40:
            desk.record(ended(first, desk.now))
            desk.restart()
        desk.deliver(minutes=1)
    receiver.status = 200
    desk.deliver(minutes=2)

    assert [(event["type"], event["data"]["id"]) for event in receiver.events] == [
        ("incident.opened", "drop-1"),
        ("incident.updated", "drop-1"),
        ("incident.opened", "drop-2"),
        ("incident.resolved", "drop-1"),
    ]
    attempts = [(request.headers["webhook-id"], request.body) for request in receiver.requests]
    assert len(attempts) > 30
    assert set(attempts[:-3]) == {attempts[0]}
    assert len({message_id for message_id, _ in attempts}) == 4


def test_attempts_back_off(desk, receiver):
    receiver.status = 500
    desk.record(incident(desk.now))
    tried = [step * 5 for step in range(85) if desk.deliver(seconds=5)]
    assert [after - before for before, after in pairwise(tried)] == [5, 10, 20, 40, 80, 120, 120]


def test_a_target_may_ask_for_a_longer_pause(desk, receiver):
    receiver.status, receiver.reply_headers = 429, {"Retry-After": "600"}
    desk.record(incident(desk.now))
    assert [desk.deliver(seconds=seconds) for seconds in (0, 599, 1)] == [True, False, True]


def test_a_hanging_target_and_a_dead_one_delay_no_other(workspace, receivers):
    hanging, healthy = receivers(), receivers()
    hanging.answering.clear()
    desk = Desk(workspace, webhook=[hanging.url, f"http://127.0.0.1:{free_port()}", healthy.url])
    first = incident(desk.now)
    desk.record(first)
    desk.job.run()
    eventually(lambda: hanging.requests and healthy.events)
    desk.record(ended(first, desk.now))
    eventually(lambda: (desk.job.run(), healthy.changes == ["opened", "resolved"])[1])
    assert len(hanging.requests) == 1

    hanging.answering.set()
    desk.job.wait()
    assert hanging.changes == ["opened", "resolved"]
    dead = desk.deliveries().filter(target="webhook-2")
    assert dead["error"].to_list() == ["cannot connect", None]


def test_a_target_that_never_answers_is_tried_again(desk, receiver, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(posting, "TIMEOUT_SECONDS", 0.2)
        receiver.answering.clear()
        desk.record(incident(desk.now))
        desk.deliver()
    assert desk.deliveries()["error"].item().startswith("no answer")
    receiver.answering.set()
    desk.deliver(seconds=5)
    assert desk.deliveries().select("state", "attempts", "error").row(0) == ("delivered", 2, None)


def test_a_redirect_is_a_failure_and_is_not_followed(desk, receiver, receivers):
    elsewhere = receivers()
    receiver.status, receiver.reply_headers = 307, {"Location": elsewhere.url}
    desk.record(incident(desk.now))
    desk.deliver()
    assert desk.deliveries()["error"].item() == "HTTP 307 Temporary Redirect"
    assert elsewhere.requests == []


def test_a_failed_handshake_is_named(workspace, receiver):
    desk = Desk(workspace, webhook=f"https://{receiver.address}")
    desk.record(incident(desk.now))
    desk.deliver()
    assert desk.deliveries()["error"].item() == "TLS failed"


def test_a_message_that_is_always_refused_makes_way_but_not_after_an_outage(desk, receiver):
    desk.record(incident(desk.now))
    for status in [503] * REFUSALS_BEFORE_DROPPING + [422] * REFUSALS_BEFORE_DROPPING:
        assert desk.deliveries()["state"].item() == "pending"
        receiver.status = status
        desk.deliver(minutes=2)
    assert desk.deliveries()["state"].item() == "dropped"
    receiver.status = 200
    desk.record(incident(desk.now, id="drop-2"))
    desk.deliver()
    assert [event["data"]["id"] for event in receiver.events] == ["drop-2"]


def test_waiting_messages_follow_a_corrected_address(workspace, receiver):
    mistyped = Desk(workspace, webhook=f"http://127.0.0.1:{free_port()}")
    mistyped.record(incident(mistyped.now))
    mistyped.deliver()
    Desk(workspace, webhook=receiver.url).deliver(seconds=5)
    assert receiver.changes == ["opened"]


def test_the_outbox_stays_bounded_yet_keeps_an_end_that_is_owed(desk, receiver):
    told, untold = incident(desk.now), incident(desk.now, id="drop-2")
    desk.record(told)
    desk.deliver()
    receiver.status = 503
    desk.record(untold, ended(untold, desk.now), ended(told, desk.now))
    desk.deliver(days=8)
    assert desk.deliveries("drop-2")["state"].to_list() == ["dropped", "dropped"]
    assert desk.deliveries()["state"].to_list() == ["delivered", "pending"]
    desk.deliver(days=90)
    assert desk.deliveries().is_empty()
    assert desk.deliveries("drop-2").is_empty()


@pytest.mark.parametrize(("status", "attempts"), [(200, 1), (503, 2)])
def test_a_full_disk_fails_the_job_but_floods_no_target(
    desk, receiver, monkeypatch, status, attempts
):
    def refuse(*_):
        raise StoreError("no space left on device")

    receiver.status, failed_runs = status, 0
    desk.record(incident(desk.now))
    with monkeypatch.context() as patch:
        patch.setattr(outbox, "write_attempt", refuse)
        for _ in range(10):
            try:
                desk.deliver(seconds=5)
            except StoreError:
                failed_runs += 1
                desk.job.wait()
    assert (failed_runs, len(receiver.requests)) == (2, attempts)
    receiver.status = 200
    desk.deliver(minutes=1)
    assert receiver.changes == ["opened"]
    assert desk.deliveries()["state"].item() == "delivered"


@pytest.mark.parametrize("status", [200, 500])
def test_addresses_and_secrets_reach_neither_logs_nor_the_store(
    workspace, receiver, caplog, status
):
    caplog.set_level(logging.DEBUG)
    receiver.status, closed = status, f"127.0.0.1:{free_port()}"
    hosts = [f"user:hunter2@{host}/hunter2?key=hunter2" for host in (receiver.address, closed)]
    desk = Desk(
        workspace,
        webhook=[f"http://{host}" for host in hosts],
        webhook_secret="whsec_hunter22",
        alertmanager=[f"http://{host}" for host in hosts],
        notify=[f"json://{host}" for host in hosts],
    )
    desk.record(incident(desk.now))
    desk.deliver()
    assert len(receiver.requests) >= 3
    assert "cannot deliver to json-2" in caplog.text
    with workspace.database.read() as reader:
        tables = [name for (name,) in reader.rows("SHOW TABLES")]
        stored = str([reader.frame(f"FROM {table}").rows() for table in tables])
    for text in (caplog.text, stored, repr(desk.workspace.settings)):
        assert "hunter2" not in text
        assert closed not in text
