"""The short cut for plain taps must store and answer just what the fold would."""

import json
import random
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from tapshift.clock import ManualClock
from tapshift.errors import InputError
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.loads import UnloadOptions, remove
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.network import remember_network
from tapshift.store.opening import open_database
from tapshift.store.taps import counted_taps
from tapshift.stream.ingest import normaliser
from tapshift.stream.ingest.plain import PlainReader
from tapshift.stream.ingest.posts import Posts
from tapshift.stream.ingest.trickle import Trickle

# Just after Lisbon's clocks have gone back, and its service day has turned.
NOW = datetime(2025, 10, 26, 3, 10, tzinfo=UTC)
NAMES = ["A", "B", "Sé", "O'Neil (N)", 7, "a\\b", "x y", None]
ODD = [
    *normaliser._NO_PLACE,
    "NA",
    " A",
    "A ",
    "'=A",
    "x" * 300,
    "a\0b",
    1.10,
    True,
    [],
    {},
    -0.0,
    -1,
]
SUMMED = ("entries", "exits", "taps", "records", "unlocated")


@pytest.fixture
def twins():
    """Makes two equal networks, of which the second never takes the short cut."""
    with ExitStack() as opened:

        def make(**given):
            settings, pair = Settings(**{"timezone": "Europe/Lisbon"} | given), []
            for _ in range(2):
                database = opened.enter_context(open_database(None))
                with database.write() as transaction:
                    remember_network(transaction, settings)
                workspace = Workspace(database, History(database), settings, ManualClock(NOW))
                pair.append((workspace, Posts(workspace.intake)))
            pair[1][1]._plain.taps_in = lambda _: None
            return pair

        yield make


@pytest.fixture
def short_cuts(monkeypatch):
    taken, take = [], Trickle.take

    def noting(trickle, taps):
        if (counted := take(trickle, taps)) is not None:
            taken.extend(counted)
        return counted

    monkeypatch.setattr(Trickle, "take", noting)
    return taken


def contents(workspace):
    """Every table, with the rows of one key summed as readers sum them."""
    with workspace.database.read() as reader:
        names = [name for (name,) in reader.rows("SHOW TABLES") if name != "facts"]
        tables = {name: reader.frame(f"FROM {name}") for name in names}
        tables["tap_runs"] = reader.frame(f"SELECT * EXCLUDE (row) FROM {counted_taps('true')}")
    tables["days"] = tables["days"].with_columns(pl.col("revision") == pl.max("revision"))
    for name in ("fine_counts", "hourly_counts", "lateness"):
        sums = [column for column in SUMMED if column in tables[name]]
        tables[name] = tables[name].group_by(pl.exclude(sums)).sum()
    return {name: sorted(map(repr, table.rows())) for name, table in tables.items()}


def post_to_both(pair, body, key=None):
    answers = []
    for _, posts in pair:
        try:
            answers.append(posts.submit(body, key).result())
        except InputError as error:
            answers.append(str(error))
    assert answers[0] == answers[1], body
    return answers[0]


def random_tap(chance):
    time = NOW - timedelta(seconds=chance.choice([0, 5, 121, 700, 4000, 8000, 90_000]) + 0.25)
    spellings = [time.isoformat(), f"{time:%Y-%m-%d %H:%M:%S}-00:30", int(time.timestamp() * 1000)]
    tap = {
        chance.choice(["time", "event_timestamp"]): chance.choice(spellings),
        "id": chance.choice([None, *range(4), "x"]),
        "action": chance.choice([None, "entry", "EXIT", "Transfer exit"]),
        "riders": chance.choice([None, None, 3, "2"]),
        "card": {"number": [1.5]},
    }
    places = ("stop", "stop_id", "route", "mode", "category", "fare_product")
    tap |= {name: chance.choice(NAMES) for name in chance.sample(places, 3)}
    if chance.random() < 0.2:
        tap[chance.choice([*tap, "count"])] = chance.choice([*ODD, "2031-01-01T00:00:00Z"])
    return tap


@pytest.mark.parametrize("given", [{}, {"timezone": "Asia/Kathmandu", "max_stops": 6}])
def test_random_posts_leave_the_same_database(twins, short_cuts, tmp_path, given):
    pair, chance, bodies = twins(**given), random.Random(len(given)), []
    (stops := tmp_path / "stops.csv").write_text("stop_id,mode\nA,metro\n")
    for workspace, _ in pair:
        load(workspace, LoadOptions(stops=stops))
    for _ in range(45):
        taps = [random_tap(chance) for _ in range(chance.choice([1, 1, 1, 2, 3]))]
        text = chance.choice([json.dumps(taps), "\n".join(map(json.dumps, taps))])
        bodies.append(chance.choice(bodies) if bodies and chance.random() < 0.15 else text.encode())
        post_to_both(pair, bodies[-1], chance.choice([None] * 5 + ["key"]))
    assert contents(pair[0][0]) == contents(pair[1][0])
    assert short_cuts.count(True) > 8
    assert given or False in short_cuts


@pytest.mark.parametrize("rows", ["time,stop,count\n{},A,5\n", "time,stop\n{},A\n"])
def test_a_file_that_is_loaded_meanwhile_is_heeded(twins, short_cuts, tmp_path, rows):
    pair, time = twins(), "2025-10-25T20:00:00Z"
    tap = json.dumps({"time": time, "stop": "A"}).encode()
    for _ in range(2):
        post_to_both(pair, tap.replace(b"T20", b"T19"))
    (file := tmp_path / "more.csv").write_text(rows.format(time))
    for workspace, _ in pair:
        load(workspace, LoadOptions(files=(file,), **({"interval": 60} if "count" in rows else {})))
    assert post_to_both(pair, tap).counted == 0
    assert short_cuts == [True]


@pytest.mark.parametrize("value", ODD)
def test_a_name_that_needs_care_is_not_plain(value):
    body = json.dumps({"time": NOW.isoformat(), "stop": value}).encode()
    assert PlainReader(Settings()).taps_in(body) is None


def test_an_offset_that_no_zone_has_is_not_plain():
    assert PlainReader(Settings()).taps_in(b'{"time": "2025-10-25T20:00:00+19:30"}') is None


def test_mapped_and_nested_names_are_plain(twins, short_cuts):
    pair = twins(column=("time=at.0", "stop=gate.stop", "action=kind"), entry=("in",))
    body = b'{"at": [1761440000], "gate": {"stop": 1, "stop": 2}, "kind": "in"}'
    for each in (body, body, body.replace(b'"in"', b'"sale"')):
        post_to_both(pair, each)
    assert contents(pair[0][0]) == contents(pair[1][0])
    assert short_cuts == [True]


def test_lateness_falls_in_the_same_buckets(twins, short_cuts):
    pair = twins()
    edges = [-60, 0, 10, 120, 3600, 86_400]
    times = [NOW - timedelta(seconds=edge + past) for edge in edges for past in (0, 0.5, 1)]
    for attempt in "ab":  # The first makes the days known.
        taps = [{"time": time.isoformat(), "id": f"{attempt}{time}"} for time in times]
        post_to_both(pair, json.dumps(taps).encode())
    assert contents(pair[0][0]) == contents(pair[1][0])
    assert len(short_cuts) == len(times)


@pytest.mark.parametrize("span", [{}, {"from": "2025-10-25T20:00"}])
def test_taps_that_were_unloaded_count_when_sent_again(twins, short_cuts, span):
    pair = twins()
    taps = [{"time": f"2025-10-25T{hour}:00:00Z", "stop": hour, "id": 1} for hour in (18, 20, 21)]
    for again in (False, True):
        counted = [post_to_both(pair, json.dumps(tap).encode()).counted for tap in taps + taps]
        assert counted == [int(not (again and span)), 1, 1, 0, 0, 0]
        assert contents(pair[0][0]) == contents(pair[1][0])
        for workspace, _ in pair:
            remove(workspace, UnloadOptions(load="http", **span))
    assert len(short_cuts) >= 8
