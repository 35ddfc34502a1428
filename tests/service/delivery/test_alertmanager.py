from datetime import UTC, datetime, timedelta

import pytest

from tests.support.alerting import HOSTILE_NAMES, Desk, ended, incident, later
from tests.support.needs import eventually


@pytest.mark.parametrize("year", [2016, 2099])
def test_receivers_hear_of_an_opening_a_rise_across_a_restart_and_an_end(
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
        "severity": "minor",
    }
    assert all(name in opened["annotations"]["stops"] for name in HOSTILE_NAMES)
    assert datetime.fromisoformat(opened["endsAt"]) > datetime.now(UTC) + timedelta(hours=1)
    eventually(lambda: receiver.events)

    desk.record(later(first, desk.now, severity="critical"))
    desk.restart()
    desk.deliver(minutes=5)
    (worse,) = alertmanager.firing()
    assert worse["labels"] == opened["labels"] | {"severity": "critical"}
    eventually(lambda: len(receiver.events) == 3)

    desk.record(ended(first, desk.now))
    desk.deliver()
    assert alertmanager.firing() == []
    eventually(lambda: len(receiver.events) == 4)
    desk.deliver(minutes=1)
    assert alertmanager.firing() == []
    heard = [(event["commonLabels"]["severity"], event["status"]) for event in receiver.events]
    assert (heard[0], heard[-1]) == (("minor", "firing"), ("critical", "resolved"))
    assert sorted(heard[1:-1]) == [("critical", "firing"), ("minor", "resolved")]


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
