"""The same awkward taps give the same totals as a file, as a post and through either client."""

import json
from collections import Counter
from dataclasses import replace

import pytest

from tapshift.clock import WallClock
from tapshift.service.operations.loads import UnloadOptions, remove
from tapshift.store.counts import read_places
from tapshift.stream.ingest.posts import Posts
from tests.stream.ledger.days import csv, riders
from tests.support.taps import tallies
from tests.support.topics import Reading, send

pytestmark = pytest.mark.xdist_group("kafka")

CARD = "4929123456781234"
FILED = riders(60, hours=1, stops=1, prefix="filed")


def tap(stop, clock="08:00:00", day=5, **more):
    return {"time": f"2025-11-{day:02}T{clock}Z", "stop": stop} | more


# Each case has stops of its own: its records, and the entries and exits that they make there.
CASES = {
    "restarting": ([tap("restarting", day=day, id=n) for day in (5, 6) for n in (1, 2)], 4, 0),
    "devices": ([tap("devices", clock, id=1) for clock in ("08:00:01", "08:00:02")], 2, 0),
    "through": ([tap("through", id=7), tap("through", id=7, action="exit")], 1, 1),
    "again": ([tap("again", "09:00:00", id="a"), tap("again", "09:00:00.250", id="a")], 1, 0),
    "moved": ([tap("moved", "09:00:00", id="a"), tap("moved", "10:00:00", id="in a file")], 0, 0),
    "twins": ([tap("twins")] * 2, 2, 0),
    "filed0": (FILED[20:].to_dicts(), 60, 0),  # A file has the first forty.
    "tides": (
        [
            tap("tides", transaction_id=name, fare_action=action)
            for name, action in (("t1", "Enter"), ("t1", "Enter"), ("t2", "Exit"), ("t3", "Add"))
        ],
        1,
        1,
    ),
    "card": ([tap("card", f"08:0{n}:00", id=CARD, card=CARD) for n in range(3)], 3, 0),
    "extreme": (
        [tap("extreme", time=-9223372036854.775808), tap("extreme", riders=99_999_999)],
        0,
        0,
    ),
}


@pytest.fixture
def workspace(workspace):
    return replace(workspace, clock=WallClock())


@pytest.fixture(params=["file", "http", "kafka-python", "confluent-kafka"])
def deliver(request, workspace, load):
    def lines(records):
        return [json.dumps(record).encode() for record in records]

    if request.param == "file":
        # A file names each field in one way only.
        yield lambda *parts: load(*(b"\n".join(lines(part)) for part in parts))
    elif request.param == "http":
        posts = Posts(workspace.intake)
        yield lambda *parts: [posts.submit(b"\n".join(lines(part))).result() for part in parts]
    else:
        broker, topic = map(request.getfixturevalue, ("broker", "topic"))
        given = {"kafka": (broker.bootstrap,), "topic": (topic,), "kafka_client": request.param}
        reading = Reading(
            replace(workspace.intake, settings=workspace.settings.model_copy(update=given))
        )

        def through_kafka(*parts):
            send(broker, topic, [line for part in parts for line in lines(part)])
            reading.catch_up()

        yield through_kafka
        reading.source.stop()


def riders_by_stop(workspace):
    found = Counter()
    for stop, *measures in workspace.history.counts("stop", 1440)[
        "place", "entries", "exits"
    ].rows():
        found.update({(stop, "entries"): measures[0], (stop, "exits"): measures[1]})
    return +found


def test_each_rider_counts_once_and_unloading_leaves_no_trace(workspace, load, deliver):
    load(csv(FILED[:40]), "id,time,stop\nin a file,2025-11-05 10:00:00,first\n")
    before = riders_by_stop(workspace)
    usual = [record for name, case in CASES.items() if name != "tides" for record in case[0]]
    deliver(usual, CASES["tides"][0])
    expected = Counter({("first", "entries"): 1})
    for stop, (_, entries, exits) in CASES.items():
        expected.update({(stop, "entries"): entries, (stop, "exits"): exits})
    assert riders_by_stop(workspace) == +expected
    assert sum(tally.rejected for tally in tallies(workspace).values()) == 2

    remove(workspace, UnloadOptions(load=2))
    assert riders_by_stop(workspace) == before
    with workspace.database.read() as reader:
        assert set(read_places(reader, "stop")) == {"filed0", "first"}


@pytest.mark.parametrize("deliver", ["kafka-python", "confluent-kafka"], indirect=True)
def test_a_message_without_a_stop_is_rejected_over_the_networks_counts(workspace, load, deliver):
    load("time,stop,count\n2025-11-05 08:00,,40\n", interval=60)
    deliver([tap(None), tap(None, "09:00:00")])
    assert workspace.history.counts("network", 1440)["entries"].sum() == 41
