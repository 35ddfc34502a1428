"""From the feed's alerts, which name GTFS ids, to notices about the places that Tapshift counts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

import polars as pl
from google.transit.gtfs_realtime_pb2 import Alert, EntitySelector, FeedMessage, TranslatedString

from tapshift.notices import Cause, Notice, Span
from tapshift.places import Place
from tapshift.stops import Stops

# A lift that is out of order explains no empty station, and warns nobody of one.
_HARMLESS = Alert.NO_EFFECT, Alert.ACCESSIBILITY_ISSUE
# An alert about everything is mostly a campaign or a fare change, unless it has one of these.
_DISRUPTIVE = Alert.NO_SERVICE, Alert.REDUCED_SERVICE, Alert.SIGNIFICANT_DELAYS
_LONGEST_HEADER, _LONGEST_TEXT = 160, 2000  # The header goes into a summary, and so to a pager.
_YEAR_2100 = 4_102_444_800


@dataclass(frozen=True)
class Network:
    """What GTFS ids stand for. Lines go by their names, and taps may name a route either way."""

    station_of: Mapping[str, str]
    lines_at: Mapping[str, frozenset[str]]  # By station, with every route that its taps name.
    platforms_of: Mapping[str, frozenset[str]]
    line_of: Mapping[str, str]
    routes_at: Mapping[str, frozenset[str]]  # As the taps name them.

    @classmethod
    def of(
        cls,
        stops: Stops,
        service: pl.DataFrame,
        line_of: Mapping[str, str],
        platform_ids: Collection[str],
    ) -> Self:
        """A station's other members, such as entrances and codes, have no service to lose."""
        station_of = {}
        lines: dict[str, set[str]] = defaultdict(set)
        platforms: dict[str, set[str]] = defaultdict(set)
        for stop, station, own in stops.frame.select("stop", "station", "lines").iter_rows():
            station_of[stop] = station or stop
            lines[station or stop].update(own or ())
            if station and stop in platform_ids:
                platforms[station].add(stop)
        routes: dict[str, set[str]] = defaultdict(set)
        for stop, route in service.select("stop", "route").drop_nulls().iter_rows():
            routes[stop].add(route)
            lines[stop].add(line_of.get(route, route))
        return cls(station_of, _frozen(lines), _frozen(platforms), line_of, _frozen(routes))

    def notices(self, feed: FeedMessage) -> Iterator[Notice]:
        for entity in feed.entity:
            alert = entity.alert
            if alert.informed_entity and not entity.is_deleted and alert.effect not in _HARMLESS:
                yield self._notice(_plain(entity.id, _LONGEST_HEADER), alert)

    def _notice(self, name: str, alert: Alert) -> Notice:
        selectors = [one for one in alert.informed_entity if not one.trip.trip_id]
        stops = {self._station(one.stop_id) for one in selectors if one.stop_id}
        named = frozenset(str(Place("stop", stop)) for stop in stops)
        routes = {_route(one) for one in selectors if _route(one) and not one.stop_id}
        lines = {self._line(route) for route in routes}
        stops |= {stop for stop, own in self.lines_at.items() if own & lines} if lines else set()
        places = [Place("stop", stop) for stop in stops]
        places += [Place(kind, one) for kind in ("route", "line") for one in routes | lines]
        wide = [one for one in selectors if not (one.stop_id or _route(one))]
        wide = wide if alert.effect in _DISRUPTIVE else []
        whole = [
            one for one in selectors if not (one.HasField("direction_id") or one.HasField("trip"))
        ]
        whole = whole if alert.effect == Alert.NO_SERVICE else []
        closed_routes = {one.route_id for one in whole if one.route_id and not one.stop_id}
        return Notice(
            _told(name, alert),
            _spans(alert),
            frozenset(map(str, places)),
            named,
            any(not one.HasField("route_type") for one in wide),
            frozenset(one.route_type for one in wide if one.HasField("route_type")),
            {stop: self._calling_at(stop) for stop in self._closed(whole, stops)},
            frozenset({*closed_routes, *map(self._line, closed_routes)}),
        )

    def _closed(self, selectors: list[EntitySelector], among: set[str]) -> frozenset[str]:
        """The stations left with no service. One line or one platform of several is not that."""
        named = {one.stop_id for one in selectors if one.stop_id and not one.route_id}
        gone: defaultdict[str, set[str]] = defaultdict(set)  # Lines by stop, or under "" at all.
        for one in selectors:
            if one.route_id:
                gone[one.stop_id].add(self._line(one.route_id))

        def is_closed(stop: str, lines: frozenset[str]) -> bool:
            return stop in named or (bool(lines) and lines <= gone[stop] | gone[""])

        def has_no_service(station: str) -> bool:
            lines = self.lines_at.get(station, frozenset())
            platforms = self.platforms_of.get(station, frozenset())
            every_platform = bool(platforms) and all(is_closed(one, lines) for one in platforms)
            return every_platform or is_closed(station, lines)

        return frozenset(filter(has_no_service, among))

    def _calling_at(self, stop: str) -> frozenset[str]:
        return self.lines_at.get(stop, frozenset()) | self.routes_at.get(stop, frozenset())

    def _station(self, stop: str) -> str:
        return self.station_of.get(stop, stop)

    def _line(self, route: str) -> str:
        return self.line_of.get(route, route)


def _route(selector: EntitySelector) -> str:
    return selector.route_id or selector.trip.route_id


def _frozen(sets: Mapping[str, set[str]]) -> dict[str, frozenset[str]]:
    return {key: frozenset(members) for key, members in sets.items()}


def _told(name: str, alert: Alert) -> Cause:
    cause, effect = Alert.Cause.Name(alert.cause).lower(), Alert.Effect.Name(alert.effect).lower()
    description = _text(alert.description_text, _LONGEST_TEXT)
    header = _text(alert.header_text, _LONGEST_HEADER) or _plain(description, _LONGEST_HEADER)
    return Cause(
        id=name,
        header=header or effect.replace("_", " "),
        description=description,
        cause=cause,
        effect=effect,
        url=_text(alert.url, _LONGEST_TEXT),
    )


def _spans(alert: Alert) -> tuple[Span, ...]:
    """With no period, an alert holds for as long as it is in the feed."""

    def instant(seconds: int) -> datetime | None:
        return datetime.fromtimestamp(min(seconds, _YEAR_2100), UTC) if seconds else None

    periods = alert.impact_period or alert.active_period or alert.communication_period
    return tuple(Span(instant(one.start), instant(one.end)) for one in periods) or (Span(),)


def _text(translated: TranslatedString, most: int) -> str:
    return _plain(translated.translation[0].text, most) if translated.translation else ""


def _plain(text: str | bytes, most: int) -> str:
    """On one line. The bindings give bytes for text that is not UTF-8."""
    decoded = text.decode(errors="replace") if isinstance(text, bytes) else text
    words = "".join(one if one.isprintable() else " " for one in decoded[: 2 * most]).split()
    line = " ".join(words)
    return line if len(line) <= most else f"{line[: most - 1]}…"
