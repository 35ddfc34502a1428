"""Reads the agency's service alerts. The detector never waits for it."""

from datetime import date, timedelta

import httpx

from tapshift.service.workspace import Workspace
from tapshift.stops import Stops
from tapshift.store.incidents import read_incidents
from tapshift.store.network import read_line_names, read_platforms
from tapshift.store.plans import read_plans, replace_plans
from tapshift.stream.notices.closures import announced_plans, is_announced
from tapshift.stream.notices.fetching import fetch
from tapshift.stream.notices.placing import Network
from tapshift.stream.outside import TIMEOUT_SECONDS

_TRUSTED_FOR = timedelta(minutes=10)  # Rides out a restart of the feed, and little more.
_SERVICE_SPAN = timedelta(days=14)  # The taps of these days tell which routes call where.


class CausesJob:
    name = "causes"

    def __init__(self, workspace: Workspace, address: str) -> None:
        self._workspace, self._address = workspace, address
        self.every_seconds = workspace.settings.service_alerts_seconds
        secret = workspace.settings.service_alerts_header
        name, _, value = (secret.get_secret_value() if secret else "").partition(":")
        self._client = httpx.Client(
            headers={name: value.strip()} if name else None,
            timeout=TIMEOUT_SECONDS,
            follow_redirects=not name,  # Another host must not be handed the key.
        )
        self._started = workspace.clock.now()
        self._network: tuple[date, Stops, Network] | None = None

    def run(self) -> bool:
        workspace = self._workspace
        try:
            feed = fetch(self._client, self._address, workspace.clock.now())
            notices = list(self._read_network().notices(feed))
            workspace.noticeboard.post(notices, workspace.clock.now() + _TRUSTED_FOR)
        finally:
            self._plan()
        return True

    def close(self) -> None:
        self._client.close()

    def _plan(self) -> None:
        workspace, now = self._workspace, self._workspace.clock.now()
        notices, calendar = workspace.noticeboard.at(now), workspace.history.calendar()
        if notices is None and now < self._started + _TRUSTED_FOR:
            return  # What was read before a restart holds as long as it would have.
        with workspace.database.read() as reader:
            stored = list(filter(is_announced, read_plans(reader)))
            incidents = read_incidents(reader, only_open=True)
        plans = announced_plans(notices, stored, incidents, calendar, now)
        if set(plans) != set(stored):
            with workspace.database.write() as transaction:
                gone = [plan.id for plan in set(stored) - set(plans)]
                replace_plans(transaction, gone, list(set(plans) - set(stored)))

    def _read_network(self) -> Network:
        history, now = self._workspace.history, self._workspace.clock.now()
        stops, kept = history.stops(), self._network
        if not kept or kept[0] != now.date() or not kept[1].frame.equals(stops.frame):
            with history.database.read() as reader:
                gtfs = read_line_names(reader), read_platforms(reader)
            kept = now.date(), stops, Network.of(stops, history.service(now - _SERVICE_SPAN), *gtfs)
        self._network = kept
        return kept[2]
