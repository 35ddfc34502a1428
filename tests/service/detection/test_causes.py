"""The agency's GTFS-Realtime service alerts, from a feed on loopback."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage
from pydantic import SecretStr

from tapshift.errors import InputError
from tapshift.service.jobs import causes
from tapshift.service.jobs.causes import CausesJob
from tapshift.stops import STOPS_SCHEMA, Stops
from tapshift.store.plans import read_plans
from tapshift.stream.notices.placing import Network
from tests.support.town import BUSES, HOUR, LAYOUT, METRO, MINUTE, at, listed

UNTOLD = "No service alert covers it, so riders have not been told."


def alert(*selectors, effect="NO_SERVICE", start=None, end=None, header="Police\nat the scene"):
    period = {
        name: int(time.timestamp()) for name, time in {"start": start, "end": end}.items() if time
    }
    return {
        "informed_entity": [{"stop_id": one} if isinstance(one, str) else one for one in selectors],
        "effect": effect,
        "active_period": [period] if period else [],
        "header_text": {"translation": [{"text": header}]},
    }


def feed_of(*alerts, made=None):
    header = {"gtfs_realtime_version": "2.0", "timestamp": int(made.timestamp()) if made else None}
    entities = [{"id": str(number), "alert": one} for number, one in enumerate(alerts)]
    return FeedMessage(header=header, entity=entities)


class Agency(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.answering.wait()
        with suppress(ConnectionError):
            self.send_response(self.server.status if self.headers["x-key"] == "secret" else 403)
            self.end_headers()
            self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def agency(town, monkeypatch):
    """`tell` publishes some alerts, and has the job read them."""
    monkeypatch.setattr(causes, "TIMEOUT_SECONDS", 3)
    with ThreadingHTTPServer(("127.0.0.1", 0), Agency) as server:
        server.status, server.answering = 200, threading.Event()
        server.answering.set()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        town.restart(service_alerts_header=SecretStr("x-key: secret"))
        server.job = CausesJob(town.workspace, f"http://127.0.0.1:{server.server_port}/?key=secret")

        def tell(*alerts):
            server.body = feed_of(*alerts, made=town.workspace.clock.now()).SerializeToString()
            server.job.run()

        server.tell = tell
        yield server
        server.answering.set()
        server.job.close()
        server.shutdown()


def plans(town):
    with town.workspace.database.read() as reader:
        return [(plan.stops, plan.start, plan.end) for plan in read_plans(reader)]


def test_a_collapse_says_that_riders_were_not_told_and_then_shows_the_alert(town, agency):
    town.change(["M06"], 0, at(12, 9, 30))
    town.live(at(12, 9, 30))
    agency.tell()
    (incident,) = town.live(at(12, 9, 35))
    assert incident.summary.endswith(UNTOLD)
    agency.tell(alert("M06", start=at(12, 9, 30)), alert("M00", effect="DETOUR"))
    (incident,) = town.run(at(12, 9, 37))
    assert incident.summary.endswith('Service alert: "Police at the scene".')
    agency.tell()
    (incident,) = town.live(at(12, 9, 40))
    assert (incident.resolved_at, incident.unannounced, len(incident.causes)) == (None, (), 1)


def test_an_announced_closure_is_a_plan_until_it_leaves_the_feed_or_the_feed_fails(town, agency):
    bounded = alert("M02", start=at(12, 10), end=at(12, 12))
    agency.tell(bounded, alert("M06"), alert("M12"))
    town.change(["M02"], 0, at(12, 10), at(12, 12))
    town.change(["M06", "M12"], 0, at(12, 9))
    assert town.live(at(12, 10)) == []
    agency.tell(bounded, alert("M06"))
    assert [listed(one) for one in town.live(at(12, 10, 30))] == [{"M12": "down"}]
    agency.status = 503
    with pytest.raises(InputError, match="503"):
        agency.job.run()
    assert sorted(plans(town)) == [
        (("M02",), at(12, 10), at(12, 12)),
        (("M06",), at(12, 9), at(12, 10, 31)),
        (("M12",), at(12, 9), at(12, 10, 1)),
    ]
    assert {stop for one in town.live(at(12, 11)) for stop in listed(one)} == {"M06", "M12"}


def test_a_closed_stop_hides_no_collapse_of_its_route_and_a_later_alert_ends_none(
    new_town, monkeypatch
):
    # With one mode, half of the buses stopping is no change of a mode's level.
    monkeypatch.setattr("tests.support.town.LAYOUT", LAYOUT.with_columns(mode=pl.lit("metro")))
    new_town.load(at(3, 3), at(12, 9))
    job, standing = CausesJob(new_town.workspace, "http://127.0.0.1/"), alert("B00", "B06", "B07")

    def tell(*alerts):
        monkeypatch.setattr(causes, "fetch", lambda *_: feed_of(standing, *alerts))
        job.run()

    tell()
    new_town.change(["B00", "B06", "B07"], 0, at(12, 9))
    new_town.change(BUSES[:6], 0, at(12, 10))
    (incident,) = new_town.live(at(12, 11, 30), 3 * HOUR)
    assert "route:701" in listed(incident)
    tell(alert({"route_id": "701"}), alert(*BUSES[:6]))
    (incident,) = new_town.live(at(12, 12))
    assert (incident.resolved_at, "route:702" in listed(incident)) == (None, False)
    assert [stops for stops, *_ in plans(new_town)] == [("B00", "B06", "B07")]
    job.close()


def test_only_an_alert_about_a_collapse_covers_it_and_none_ends_it(town, agency):
    others = [
        alert({"route_id": "Blue"}, effect="ADDITIONAL_SERVICE"),
        alert({"route_id": "Blue"}, effect="OTHER_EFFECT", start=at(1, 9)),
        alert({"route_type": 3}, effect="SIGNIFICANT_DELAYS"),
    ]
    agency.tell(*others)
    town.change(["M06"], 0, at(12, 9))
    (incident,) = town.live(at(12, 9, 5))
    assert (incident.causes, incident.unannounced) == ((), ("M06",))
    others += 5 * [alert({"route_type": 1}, effect="SIGNIFICANT_DELAYS")]
    agency.tell(*others)
    (incident,) = town.run(at(12, 9, 7))
    assert (len(incident.causes), incident.unannounced) == (5, ())
    agency.tell(*others, alert("M06", start=at(12, 9, 8), header="Fire"))
    (incident,) = town.live(at(12, 9, 15))
    assert (incident.resolved_at, incident.causes[0].header, plans(town)) == (None, "Fire", [])


def test_an_agency_without_service_may_be_silent_and_is_still_watched(town, agency):
    agency.tell(strike := alert({"agency_id": "all"}))
    town.change(METRO + BUSES, 0, at(12, 9), at(12, 9, 30))
    for minute in range(5, 35, 5):
        assert town.live(at(12, 9, minute)) == []
        agency.tell(strike)
    town.change(["M06"], 0, at(12, 9, 30))
    assert [listed(one) for one in town.live(at(12, 9, 35))] == [{"M06": "down"}]


def test_a_feed_that_is_broken_stale_or_slow_holds_nothing_back_and_claims_nothing(town, agency):
    stale = feed_of(alert("M06"), made=at(12, 9) - 2 * HOUR).SerializeToString()
    faults = {b"": "no GTFS", b"<html>": "no GTFS", stale[:-9]: "no GTFS", stale: "stale, made 120"}
    for agency.body, why in faults.items():
        with pytest.raises(InputError, match=why) as refusal:
            agency.job.run()
        assert "secret" not in str(refusal.value)
    agency.answering.clear()
    waiting = threading.Thread(target=pytest.raises, args=(InputError, agency.job.run))
    waiting.start()
    town.change(["M06"], 0, at(12, 9))
    (incident,) = town.live(at(12, 9, 5), 5 * MINUTE)
    agency.answering.set()
    waiting.join()
    assert (incident.causes, incident.unannounced, plans(town)) == ((), (), [])


@pytest.mark.parametrize(
    ("selectors", "named", "closed"),
    [
        (["hub"], {"hub"}, {"hub"}),
        (["hub-1"], {"hub"}, set()),
        (["hub-1", "hub-2"], {"hub"}, {"hub"}),
        ([{"route_id": "r1"}], {"hub", "end"}, {"end"}),
        ([{"route_id": "r1"}, {"route_id": "Red"}], {"hub", "end"}, {"hub", "end"}),
        ([{"route_id": "r1", "direction_id": 0}], {"hub", "end"}, set()),
        ([{"route_id": "r1", "stop_id": "hub"}], {"hub"}, set()),
        ([{"route_id": "r1", "stop_id": "end"}], {"end"}, {"end"}),
        ([{"trip": {"trip_id": "t"}, "stop_id": "end"}], set(), set()),
        ([{"agency_id": "all"}], set(), set()),
    ],
)
def test_a_station_is_closed_only_if_no_service_is_left(selectors, named, closed):
    rows = [
        {"stop": "hub", "lines": ["Blue", "Red"]},
        {"stop": "hub-1", "station": "hub"},
        {"stop": "hub-2", "station": "hub"},
        {"stop": "end", "lines": ["Blue"]},
    ]
    service = pl.DataFrame({"stop": ["end"], "route": ["r1"]})
    network = Network.of(
        Stops(pl.DataFrame(rows, STOPS_SCHEMA)), service, {"r1": "Blue"}, {"hub-1", "hub-2"}
    )
    (notice,) = network.notices(feed_of(alert(*selectors), alert("end", effect="NO_EFFECT")))
    assert (notice.places & {"hub", "end"}, set(notice.closed_stops)) == (named, closed)
