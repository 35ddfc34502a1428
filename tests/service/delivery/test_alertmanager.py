from datetime import UTC, datetime, timedelta

import pytest

from tests.support.alerting import HOSTILE_NAMES, Desk, ended, incident, later
from tests.support.needs import eventually


@pytest.mark.parametrize("year", [2016, 2099])
def test_one_alert_fires_through_a_change_and_a_restart_then_resolves(
    workspace, alertmanager, receiver, year
):
    workspace.clock.time = workspace.clock.time.replace(year=year)
    alertmanager.start(webhook=receiver.url)
    desk = Desk(workspace, alertmanager=alertmanager.url, alertmanager_labels="network=lisbon")
    first = incident(desk.now, HOSTILE_NAMES)
    desk.record(first)
    desk.deliver()
    (opened,) = alertmanager.firing()
    assert opened["labels"] == {
        "alertname": "TapshiftIncident",
        "incident": "drop-1",
        "kind": "drop",
        "network": "lisbon",
    }
    assert all(name in opened["annotations"]["stops"] for name in HOSTILE_NAMES)
    assert datetime.fromisoformat(opened["endsAt"]) > datetime.now(UTC) + timedelta(hours=1)
    eventually(lambda: receiver.events)

    desk.record(later(first, desk.now, severity="critical"))
    desk.restart()
    desk.deliver(minutes=5)
    (worse,) = alertmanager.firing()
    assert worse["fingerprint"] == opened["fingerprint"]
    assert worse["annotations"]["severity"] == "critical"

    desk.record(ended(first, desk.now))
    desk.deliver()
    assert alertmanager.firing() == []
    eventually(lambda: receiver.events[-1]["status"] == "resolved")
    desk.deliver(minutes=1)
    assert alertmanager.firing() == []
    assert [event["status"] for event in receiver.events] == ["firing", "resolved"]


def test_a_restarted_alertmanager_is_reminded_with_the_newest_figures(workspace, alertmanager):
    desk = Desk(
        workspace,
        alertmanager=f"{alertmanager.start().url}/api/v2/alerts",
        public_url="http://localhost:8470",
    )
    first = incident(desk.now)
    desk.record(first)
    desk.deliver()
    alertmanager.stop()
    desk.deliver(minutes=1)
    assert alertmanager.start().firing() == []

    desk.record(later(first, desk.now, riders_affected=1234))
    desk.deliver(minutes=1)
    (alert,) = alertmanager.firing()
    assert alert["annotations"]["riders_affected"] == "1234"
    assert alert["generatorURL"] == "http://localhost:8470/#/incident/drop-1"


def test_an_end_is_repeated_for_five_minutes_and_the_past_is_never_mentioned(workspace, receiver):
    desk = Desk(workspace, alertmanager=receiver.url)
    first = incident(desk.now)
    desk.record(first, ended(first, desk.now), incident(desk.now - timedelta(days=9), id="old"))
    for _ in range(10):
        desk.deliver(minutes=1)
    sent = [alert for alerts in receiver.events for alert in alerts]
    assert {alert["labels"]["incident"] for alert in sent} == {"drop-1"}
    assert ["resolution" in alert["annotations"] for alert in sent] == [False] + [True] * 6
