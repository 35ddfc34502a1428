"""What a target is handed, and how it says that it failed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Protocol, runtime_checkable
from urllib.parse import quote

from tapshift.incidents import Change, Incident, Severity
from tapshift.service.workspace import Workspace

TIMEOUT_SECONDS = 15
_MOST_STOPS_NAMED = 20


@dataclass(frozen=True)
class Message:
    id: str
    change: Change | Literal["test"]
    incident: Incident
    timezone: str
    link: str | None
    last_severity: Severity | None = None  # In the last message that reached this target.

    def stop_names(self) -> str:
        """The stops in a line, short enough for a chat or an annotation."""
        stops = self.incident.stops
        names = ", ".join(f"{stop.name} ({stop.direction})" for stop in stops[:_MOST_STOPS_NAMED])
        others = len(stops) - _MOST_STOPS_NAMED
        return f"{names} and {others} more" if others > 0 else names


def compose(
    workspace: Workspace, message_id: str, change: Change | Literal["test"], incident: Incident
) -> Message:
    page = workspace.settings.public_url
    view = "" if change == "test" else f"#/incident/{quote(incident.id, safe='')}"
    link = f"{page.rstrip('/')}/{view}" if page else None
    return Message(message_id, change, incident, workspace.history.calendar().timezone, link)


class DeliveryError(Exception):
    """A failed attempt. Its text is stored and shown, so it never quotes an address or a reply.

    `refused` says that the target is up, but objects to this very message.
    """

    def __init__(
        self, cause: str, *, refused: bool = False, retry_after: timedelta = timedelta()
    ) -> None:
        super().__init__(cause)
        self.refused = refused
        self.retry_after = retry_after


class Target(Protocol):
    def send(self, message: Message) -> None:
        """Deliver the message, or raise `DeliveryError`."""


@runtime_checkable
class ForgetfulTarget(Protocol):
    def remind(self, messages: Sequence[Message]) -> None:
        """Repeat the newest state of incidents that the target has been sent."""
