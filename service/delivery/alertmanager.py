"""Prometheus Alertmanager, through its v2 API.

Labels are an alert's identity, and receivers hear only of new identities. So severity is a label,
and a change of it replaces the alert. All else that can change is an annotation.
Alertmanager judges `endsAt` by its own clock, so times here are the wall clock's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import SecretStr

from tapshift.clock import WallClock
from tapshift.service.delivery.message import Message
from tapshift.service.delivery.posting import post_json
from tapshift.service.rendering import to_json

_ALERTS_PATH = "/api/v2/alerts"
# How long an alert fires without a word from us: through a restart, an upgrade or a short outage.
_LEASE = timedelta(hours=6)
_TEST_LEASE = timedelta(minutes=2)
# An end that is still in Alertmanager's future would not shorten the lease.
_CLOCK_SKEW = timedelta(seconds=30)


@dataclass(frozen=True)
class AlertmanagerTarget:
    url: SecretStr
    labels: Sequence[str] = ()  # Each NAME=VALUE.

    def send(self, message: Message) -> None:
        self.remind([message])

    def remind(self, messages: Sequence[Message]) -> None:
        address = urlsplit(self.url.get_secret_value())
        path = address.path.rstrip("/").removesuffix(_ALERTS_PATH) + _ALERTS_PATH
        alerts = [self._alert(each) for message in messages for each in _with_replaced(message)]
        post_json(SecretStr(address._replace(path=path).geturl()), to_json(alerts, "UTC"))

    def _alert(self, message: Message) -> dict[str, object]:
        incident, now = message.incident, WallClock().now()
        testing = message.change == "test"
        lease = _TEST_LEASE if testing else _LEASE
        return {
            "labels": {
                **dict(label.split("=", 1) for label in self.labels),
                "alertname": "TapshiftTest" if testing else "TapshiftIncident",
                "incident": incident.id,
                "kind": incident.kind,
                "severity": incident.severity,
            },
            "annotations": _annotations(message),
            "startsAt": min(incident.opened_at, now - _CLOCK_SKEW),
            "endsAt": now - _CLOCK_SKEW if incident.resolved_at else now + lease,
            **({"generatorURL": message.link} if message.link else {}),
        }


def _with_replaced(message: Message) -> list[Message]:
    """The message, then the end of the alert that fired under the last severity."""
    incident = message.incident
    if message.last_severity in (None, incident.severity):
        return [message]
    end = {
        "severity": message.last_severity,
        "resolved_at": incident.updated_at,
        "resolution": incident.resolution or f"It goes on, and is now {incident.severity}.",
    }
    return [message, replace(message, incident=incident.model_copy(update=end))]


def _annotations(message: Message) -> dict[str, str]:
    incident = message.incident
    notes = {
        "summary": incident.summary,
        "severity": incident.severity,
        "since": incident.since.astimezone(ZoneInfo(message.timezone)).isoformat(),
        "stops": message.stop_names(),
        "observed": f"{incident.observed:.0f}",
        "expected": f"{incident.expected:.0f}",
        "riders_affected": f"{incident.riders_affected:.0f}",
        "acknowledged": "true" if incident.acknowledged_at else "false",
        "acknowledged_by": incident.acknowledged_by,
        "accepted_by": incident.accepted_by,
        "resolution": incident.resolution,
    }
    return {name: text for name, text in notes.items() if text}
