"""A message that is about no incident: a report, with its files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Bulletin:
    id: str  # The same on every attempt.
    title: str
    sentences: Sequence[str]
    figures: Mapping[str, Any]
    attachments: Sequence[Attachment]
    timezone: str
    link: str | None


@runtime_checkable
class BulletinTarget(Protocol):
    def send_bulletin(self, bulletin: Bulletin) -> None:
        """Deliver it, or raise `DeliveryError`."""
