"""What the agency has told its riders: the alerts of its GTFS-Realtime feed.

They are called notices here, since an alert is what Tapshift sends.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from tapshift.modes import may_be_of_type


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
    """`places` are the texts of all that it is about, and `named` those of the stops that it
    gives itself. It may also be about the `whole_network`, or some `route_types` of it.

    No service at all is left on the `closed_routes` and at the `closed_stops`, each of which has
    the routes and lines that call there.
    """

    told: Cause
    spans: tuple[Span, ...]
    places: frozenset[str]
    named: frozenset[str]
    whole_network: bool
    route_types: frozenset[int]
    closed_stops: Mapping[str, frozenset[str]]
    closed_routes: frozenset[str]

    def is_about_mode(self, mode: str) -> bool:
        return self.whole_network or any(may_be_of_type(mode, one) for one in self.route_types)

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
