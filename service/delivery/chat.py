"""Slack, Teams, email and the other services that Apprise reaches."""

import logging
import re
from typing import Any

import apprise
from apprise.attachment.memory import AttachMemory
from pydantic import SecretStr

from tapshift.errors import InputError
from tapshift.incidents import Severity
from tapshift.service.delivery.bulletin import Bulletin
from tapshift.service.delivery.message import DeliveryError, Message

_TONE: dict[Severity, apprise.NotifyType] = {
    "minor": apprise.NotifyType.INFO,
    "major": apprise.NotifyType.WARNING,
    "critical": apprise.NotifyType.FAILURE,
}

# These log addresses, tokens and replies, some of them as warnings.
for _name in ("apprise", "urllib3"):
    logging.getLogger(_name).setLevel(logging.CRITICAL)


class _Progress:
    """The rooms or phones of one URL that have taken a message. Apprise asks before it sends to
    each, but by itself would forget between our attempts, and repeat the message to them."""

    def __init__(self) -> None:
        self._message_id: str | None = None
        self.reached: set[str] = set()

    def turn_to(self, message_id: str) -> None:
        if message_id != self._message_id:
            self._message_id, self.reached = message_id, set()

    def is_delivered(self, key: object, per_message: bool = False) -> bool:
        return repr(key) in self.reached

    def mark_delivered(self, key: object, per_message: bool = False) -> None:
        if not per_message:  # Such as an icon, which reaches nobody.
            self.reached.add(repr(key))


class ChatTarget:
    def __init__(self, name: str, url: SecretStr, mailbox: str | None = None) -> None:
        # No logo, which each reader's client would fetch from a third party.
        asset = apprise.AppriseAsset(
            app_id="Tapshift",
            app_desc="Tapshift",
            image_url_mask="",
            image_url_logo="",
            async_mode=False,
        )
        service: Any = apprise.Apprise.instantiate(url.get_secret_value(), asset)
        if service is None:
            raise InputError(f"notify: Apprise cannot use the URL for {name}; check its form")
        if mailbox:
            service.targets, service.cc, service.bcc = [(False, mailbox)], set(), set()
        self._progress = _Progress()
        if service.overflow_mode != apprise.OverflowMode.SPLIT:  # Its pieces would look alike.
            service.is_delivered = self._progress.is_delivered
            service.mark_delivered = self._progress.mark_delivered
        self._takes_files = bool(mailbox)  # Chats differ in which files they accept, if any.
        self._services = apprise.Apprise(service, asset)

    def send(self, message: Message) -> None:
        ended = message.change == "resolved"
        tone = apprise.NotifyType.SUCCESS if ended else _TONE[message.incident.severity]
        self._notify(message.id, title=_title(message), body=_body(message), notify_type=tone)

    def send_bulletin(self, bulletin: Bulletin) -> None:
        body = "\n".join(filter(None, [*map(inert, bulletin.sentences), bulletin.link]))
        files = [
            AttachMemory(content=one.content, name=one.name, mimetype=one.media_type)
            for one in bulletin.attachments
            if self._takes_files
        ]
        self._notify(bulletin.id, title=bulletin.title, body=body, attach=files or None)

    def _notify(self, message_id: str, **parts: Any) -> None:
        self._progress.turn_to(message_id)
        if self._services.notify(body_format=apprise.NotifyFormat.TEXT, **parts):
            return
        advice = "`apprise -vv -b test URL` says why"
        if self._progress.reached:
            raise DeliveryError(f"it reached only some of its recipients; {advice}", refused=True)
        raise DeliveryError(f"Apprise could not send it; {advice}")


def _title(message: Message) -> str:
    if message.change == "test":
        return "Tapshift test"
    incident = message.incident
    return f"{message.change.capitalize()}: {incident.severity} {incident.kind} ({incident.id})"


def _body(message: Message) -> str:
    incident = message.incident
    stops = f"Stops: {message.stop_names()}." if len(incident.stops) > 1 else None
    told = (*incident.signatures, incident.resolution, incident.summary, stops)
    lines = [inert(line) for line in told if line]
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
