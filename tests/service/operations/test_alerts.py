from datetime import UTC, datetime, timedelta

import pytest

from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.network import remember_network
from tapshift.store.opening import open_database
from tests.support.alerting import HOSTILE_NAMES, ended, incident, store
from tests.support.needs import eventually, free_port

JUNE = datetime(2025, 6, 2, 8, tzinfo=UTC)


def fill(db, *states, **settings):
    settings = Settings(timezone="Europe/Lisbon", **settings)
    with open_database(db) as database:
        with database.write() as transaction:
            remember_network(transaction, settings)
        store(Workspace(database, History(database), settings, serving=True), *states)


@pytest.fixture
def alerts(tapshift, db):
    first = incident(JUNE)
    shift = incident(JUNE + timedelta(days=7), HOSTILE_NAMES, id="shift-1", kind="shift")
    fill(db, first, ended(first, JUNE + timedelta(days=1)), shift)
    return lambda *arguments: tapshift("alerts", *arguments, "--db", db)


def test_the_json_is_a_plain_list_with_local_times(alerts):
    drop, shift = alerts("--format", "json").json()
    assert (drop["id"], drop["kind"]) == ("drop-1", "drop")
    assert drop["opened_at"] == drop["stops"][0]["detected_at"] == "2025-06-02T09:00:00+01:00"
    assert (drop["resolved_at"], shift["resolved_at"]) == ("2025-06-03T09:00:00+01:00", None)
    assert [stop["name"] for stop in shift["stops"]] == HOSTILE_NAMES


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--open", ["shift-1"]),
        ("--kind drop --kind feed", ["drop-1"]),
        ("--from 2025-06-03", ["drop-1", "shift-1"]),
        ("--from 2025-06-04", ["shift-1"]),
        ("--to 2025-06-08", ["drop-1"]),
        ("--from 2025-06-04 --to 2025-06-08", []),
        ("--stop S2", ["shift-1"]),
    ],
)
def test_filters(alerts, flags, expected):
    assert [each["id"] for each in alerts(*flags.split(), "--format", "json").json()] == expected


def test_the_table_and_the_csv(alerts):
    assert alerts().out.startswith("2 incidents, 1 still open.")
    assert alerts("--kind", "feed").out == "There are no incidents.\n"
    rows = alerts("--format", "csv").csv()
    assert rows.select("state", "stops").rows() == [("resolved", "S0"), ("open", "S0|S1|S2")]
    assert "'=1+1" in alerts("show", "shift-1", "--format", "csv").out


def test_acknowledging_and_accepting_show_in_the_history_once(alerts):
    for action in ("ack", "ack", "accept", "accept"):
        assert alerts(action, "shift-1").status == 0
    shown = alerts("show", "shift-1", "--format", "json").json()
    assert [event["change"] for event in shown["history"]] == ["opened", "acknowledged", "resolved"]
    assert shown["accepted"]
    assert "Accepted as the new normal." in alerts("show", "shift-1").out


def test_each_records_a_name_which_later_figures_leave_alone(alerts, db, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "ana")
    assert "user: " in alerts("ack", "shift-1", "--user", "a\nb").error
    assert "Acknowledged by ana." in alerts("ack", "shift-1").out
    fill(db, incident(JUNE + timedelta(days=8), HOSTILE_NAMES, id="shift-1", kind="shift"))
    alerts("accept", "shift-1", "--user", "Rui Sá")
    shown = alerts("show", "shift-1", "--format", "json").json()
    assert (shown["acknowledged_by"], shown["accepted_by"]) == ("ana", "Rui Sá")
    assert [event["by"] for event in shown["history"]] == [None, "ana", "Rui Sá"]


@pytest.mark.parametrize("action", ["ack", "accept"])
def test_only_an_open_incident_can_be_acted_on(alerts, action):
    assert "has already ended" in alerts(action, "drop-1").error
    assert "no incident 'nope'" in alerts(action, "nope").error


def test_a_trial_reaches_each_kind_of_target(alerts, receivers, alertmanager, monkeypatch):
    hook, chat = receivers(), receivers()
    monkeypatch.setenv("TAPSHIFT_WEBHOOK", hook.url)
    monkeypatch.setenv("TAPSHIFT_ALERTMANAGER", alertmanager.start().url)
    monkeypatch.setenv("TAPSHIFT_NOTIFY", f"json://{chat.address}")
    results = alerts("test", "--format", "csv").csv()
    assert results["target"].to_list() == ["webhook", "alertmanager", "json"]
    assert hook.changes == ["test"]
    assert chat.events[0]["title"] == "Tapshift test"
    assert alertmanager.firing()[0]["labels"]["alertname"] == "TapshiftTest"
    assert len(alerts("--format", "json").json()) == 2


def test_a_trial_fails_naming_the_target_and_not_its_address(alerts, receiver, monkeypatch):
    assert "there are no targets" in alerts("test").error
    monkeypatch.setenv("TAPSHIFT_WEBHOOK", f"{receiver.url} http://127.0.0.1:{free_port()}/hunter2")
    assert alerts("test").error.endswith("webhook-2 failed: cannot connect; webhook was reached\n")
    assert alerts("test", "--target", "webhook").status == 0
    assert "choose among webhook, webhook-2" in alerts("test", "--target", "slack").error


def test_the_service_sends_what_a_killed_one_left_and_takes_decisions(
    db, serve, tapshift, receiver
):
    fill(db, incident(datetime.now(UTC), kind="shift"), webhook=receiver.url)
    receiver.answering.clear()
    killed = serve("--webhook", receiver.url)
    eventually(lambda: receiver.requests)
    killed.kill()
    receiver.answering.set()

    service = serve("--webhook", receiver.url)
    assert tapshift("alerts", "ack", "drop-1", "--db", db).status == 0
    eventually(lambda: "acknowledged" in receiver.changes)
    assert receiver.changes[:3] == ["opened", "opened", "acknowledged"]
    assert len({request.headers["webhook-id"] for request in receiver.requests[:2]}) == 1
    assert "/hook" not in service.http.get("/v1/alerts/show?id=drop-1").text + service.log
