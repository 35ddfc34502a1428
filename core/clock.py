"""The time of day, injected so that replays and tests can set it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol


class Clock(Protocol):
    def now(self) -> datetime:
        """The current instant, with a time zone."""


class WallClock:
    def now(self) -> datetime:
        return datetime.now(UTC)


@dataclass
class ManualClock:
    """Stands at `time` until that is changed."""

    time: datetime

    def now(self) -> datetime:
        return self.time.astimezone(UTC)
