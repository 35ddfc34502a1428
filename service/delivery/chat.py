"""Slack, Teams, email and the other services that Apprise reaches."""

import logging
import re

import apprise
from pydantic import SecretStr

from tapshift.errors import InputError
from tapshift.incidents import Severity
from tapshift.service.delivery.message import DeliveryError, Message

_TONE: dict[Severity, apprise.NotifyType] = {
    "minor": apprise.NotifyType.INFO,
    "major": apprise.NotifyType.WARNING,
    "critical": apprise.NotifyType.FAILURE,
}

# These log addresses, tokens and replies, some of them as warnings.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class ChatTarget:
    def __init__(self, name: str, url: SecretStr) -> None:
        # No logo, which each reader's client would fetch from a third party.
        asset = apprise.AppriseAsset(
            app_id="Tapshift",
            app_desc="Tapshift",
            image_url_mask="",
            image_url_logo="",
            async_mode=False,
        )
        service = apprise.Apprise.instantiate(url.get_secret_value(), asset)
        if service is None:
            raise InputError(f"notify: Apprise cannot use the URL for {name}; check its form")
        self._services = apprise.Apprise(service, asset)

    def send(self, message: Message) -> None:
        ended = message.change == "resolved"
        sent = self._services.notify(
            title=_title(message),
            body=_body(message),
            body_format=apprise.NotifyFormat.TEXT,
            notify_type=apprise.NotifyType.SUCCESS if ended else _TONE[message.incident.severity],
        )
        if not sent:
            raise DeliveryError("Apprise could not send it; `apprise -vv -b test URL` says why")


def _title(message: Message) -> str:
    if message.change == "test":
        return "Tapshift test"
    incident = message.incident
    return f"{message.change.capitalize()}: {incident.severity} {incident.kind} ({incident.id})"


def _body(message: Message) -> str:
    incident = message.incident
    stops = f"Stops: {message.stop_names()}." if len(incident.stops) > 1 else None
    lines = [inert(line) for line in (incident.resolution, incident.summary, stops) if line]
    return "\n".join(filter(None, [*lines, message.link]))


def inert(text: str) -> str:
    """Text that reads the same, but that no chat takes for a mention, a tag or a masked link.

    Slack and Discord act on these even in plain text, and Apprise passes them through.

    >>> inert("<!channel> [pay](example.org)")
    '‹!channel› [pay] (example.org)'
    """  # noqa: RUF002
    text = text.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}")
    text = text.replace(">", "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}")
    text = re.sub(r"@(?=\w)", "@\N{ZERO WIDTH SPACE}", text)
    return " ".join(text.replace("](", "] (").split())
