"""What the agency has told its riders: the alerts of its GTFS-Realtime feed.

They are called notices here, since an alert is what Tapshift sends.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict


class Cause(BaseModel):
    """A notice as an incident shows it. `cause` and `effect` are GTFS-Realtime's, in lower case."""

    model_config = ConfigDict(frozen=True)

    id: str
    header: str
    description: str = ""
    cause: str = ""
    effect: str = ""
    url: str = ""


class Span(NamedTuple):
    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True)
class Notice:
    """`places` are the texts of all that it is about, unless that is a `whole_network` or mode.
    No service at all is left at the `closed_stops` and on the `closed_routes`."""

    told: Cause
    spans: tuple[Span, ...]
    places: frozenset[str]
    whole_network: bool
    closed_stops: frozenset[str]
    closed_routes: frozenset[str]

    def holds_during(self, start: datetime, end: datetime) -> bool:
        return any(
            (one.start or start) <= end and start < (one.end or datetime.max.replace(tzinfo=UTC))
            for one in self.spans
        )


@dataclass
class Noticeboard:
    """The feed's last sound answer. One thread posts it, and others read."""

    _posted: tuple[Collection[Notice], datetime] | None = None

    def post(self, notices: Collection[Notice], until: datetime) -> None:
        self._posted = notices, until

    def at(self, now: datetime) -> Collection[Notice] | None:
        """None if it is not known what riders are being told."""
        posted = self._posted
        return posted[0] if posted and now < posted[1] else None
