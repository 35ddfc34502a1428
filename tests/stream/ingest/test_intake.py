import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from tapshift.calendar import Calendar
from tapshift.settings import Settings
from tapshift.store.lateness import read_lateness
from tapshift.store.network import write_calendar
from tapshift.store.opening import open_database
from tapshift.store.rejects import read_rejects
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.memory import Memory
from tests.support.taps import batch, stored, take, tallies, total

TEN = "2025-11-12T10:00:00Z"


def at(*times, stop="A"):
    return [{"time": time, "stop": stop} for time in times]


def with_settings(workspace, **settings):
    return replace(workspace, settings=Settings(**settings))


def test_a_fast_clock_is_rejected_and_does_not_move_the_newest_time(workspace):
    tally = take(workspace, at(TEN, "2025-11-13T10:00:00Z", "2025-11-12T10:01:00Z"))
    assert (tally.counted, tally.reasons) == (2, {"future-dated": 1})
    assert tally.newest == datetime(2025, 11, 12, 10, 1, tzinfo=UTC)
    assert workspace.history.days().frame["day"].to_list() == [date(2025, 11, 12)]


def test_1970_is_rejected_and_a_stray_old_tap_makes_no_day_of_data(workspace):
    tally = take(workspace, at("1970-01-01T00:00:00Z", "2003-05-01T09:00:00Z", *[TEN] * 1000))
    assert (tally.counted, tally.reasons) == (1001, {"dated before 2000-01-01": 1})
    assert workspace.history.days().frame["day"].to_list() == [date(2025, 11, 12)]


def test_late_taps_amend_their_own_day_and_raise_only_its_revision(workspace):
    take(workspace, at("2025-11-11T08:10:00Z", TEN))
    before = workspace.history.days().frame["revision"]
    take(workspace, at("2025-11-11T08:20:00Z"))
    after = workspace.history.days().frame["revision"]
    assert stored(workspace)["2025-11-11T08:00+00:00", "A"] == 2
    assert after[0] > before.max()
    assert after[1] == before[1]


def test_a_day_knows_its_first_and_last_intervals(workspace):
    for clock in ("09:01", "08:07", "10:12"):
        take(workspace, at(f"2025-11-12 {clock}"))
    span = workspace.history.days().frame.select("oldest", "newest").row(0)
    assert [f"{time:%H:%M}" for time in span] == ["08:05", "10:10"]


def test_the_two_hours_that_share_a_name_stay_apart(workspace):
    take(workspace, at("2025-10-26T00:30:00Z", "2025-10-26T01:30:00Z"))
    assert set(stored(workspace)) == {
        ("2025-10-26T01:00+01:00", "A"),
        ("2025-10-26T01:00+00:00", "A"),
    }


def test_local_times_take_the_offset_from_before_a_change_of_clocks(workspace):
    take(workspace, at("2025-10-26 01:30", "2025-03-30 01:30"))
    assert stored(workspace) == {
        ("2025-10-26T01:00+01:00", "A"): 1,
        ("2025-03-30T02:00+01:00", "A"): 1,
    }


def test_hours_are_cut_on_the_local_clock(workspace):
    with workspace.database.write() as transaction:
        write_calendar(transaction, Calendar("Asia/Kolkata"))
    take(workspace, at("2025-11-12 08:10", "2025-11-12 08:50"))
    assert stored(workspace) == {("2025-11-12T08:00+05:30", "A"): 2}


def test_the_small_hours_belong_to_the_day_before(workspace):
    take(workspace, at("2025-11-08 00:40"))
    assert workspace.history.days().frame["day"].to_list() == [date(2025, 11, 7)]


def test_stops_are_spelt_as_given(workspace):
    stops = ["0067", "67", "490008498E2", "a\"b'; --"]
    take(workspace, [{"time": TEN, "stop": stop} for stop in stops])
    assert {stop for _, stop in stored(workspace)} == set(stops)


@pytest.mark.parametrize("stop", [None, "", "  ", "NULL"])
def test_a_tap_without_a_stop_counts_for_its_route_and_the_network(workspace, stop):
    tally = take(workspace, [{"time": TEN, "stop": stop, "route": "28"}])
    assert (tally.counted, tally.unlocated, total(workspace)) == (1, 1, 1)
    assert stored(workspace, by="route") == {("2025-11-12T10:00+00:00", "28"): 1}


def test_a_tap_counts_once_whatever_its_batch_source_stop_or_milliseconds(workspace):
    tap = {"id": "t1", "time": TEN, "stop": "A"}
    take(workspace, [tap, tap | {"stop": "B"}])
    take(workspace, [tap])
    take(workspace, [tap | {"time": "2025-11-12T10:00:00.75Z"}], source="buses")
    assert stored(workspace) == {("2025-11-12T10:00+00:00", "A"): 1}
    assert {name: tally.repeated for name, tally in tallies(workspace).items()} == {
        "buses": 1,
        "gates": 2,
    }


def test_ids_are_remembered_across_a_restart(workspace, db):
    taps = batch([{"id": f"t{number}", "time": TEN} for number in range(300)])
    for counted in (300, 0):
        with open_database(db) as database:
            assert (
                Intake(database, Memory(), Settings(), workspace.clock).take(taps).counted
                == counted
            )


@pytest.mark.parametrize("no_id", [None, "", "NULL"])
def test_identical_rows_without_an_id_are_two_riders(workspace, no_id):
    assert take(workspace, [{"id": no_id, "time": TEN, "stop": "A"}] * 2).counted == 2


def test_a_rejected_record_does_not_use_up_its_id(workspace):
    tally = take(workspace, [{"id": "1", "time": "soon"}, {"id": "1", "time": TEN}])
    assert (tally.counted, tally.repeated, tally.rejected) == (1, 0, 1)


def test_a_failed_checkpoint_keeps_nothing(workspace):
    def fail(_):
        raise ConnectionError

    take(workspace, [{"id": "0", "time": TEN, "stop": "A"}])
    taps = batch([{"id": "1", "time": TEN, "stop": "B"}, {"time": None}])
    intake = workspace.intake
    with pytest.raises(ConnectionError):
        intake.take(taps, fail)
    assert (total(workspace), tallies(workspace)["gates"].received) == (1, 1)
    assert intake.take(taps).counted == 1


def test_tides_actions_and_riders_need_no_mapping(workspace):
    actions = ["Enter", "Transfer entrance", "Exit", "Transfer exit", "Purchase", "Add", "Hop"]
    shared = {"event_timestamp": TEN, "stop_id": "A", "num_riders": "2", "id": "same"}
    tally = take(
        workspace, [{"transaction_id": name, "fare_action": name} | shared for name in actions]
    )
    assert (tally.counted, tally.ignored, tally.reasons) == (4, 2, {"unknown action": 1})
    assert (total(workspace), total(workspace, "exits")) == (4, 4)


@pytest.mark.parametrize(
    ("field", "value", "reason"),
    [
        ("riders", "-1", "negative riders"),
        ("riders", "1.5", "riders not a whole number"),
        ("riders", "many", "riders not a whole number"),
        ("riders", "1e300", "riders over 10,000"),
        ("riders", "99999999", "riders over 10,000"),
        ("stop", "x" * 257, "stop over 256 characters"),
        ("id", "x" * 257, "id over 256 characters"),
        ("route", "a\x00b", "garbled route"),
        ("time", None, "missing time"),
        ("time", "2025-02-30T10:00:00Z", "unreadable time"),
        ("time", "2025-11-12", "date without a time of day"),
        ("count", "40", "an interval count, not a tap"),
    ],
)
def test_a_bad_record_is_rejected_alone_with_its_position(workspace, field, value, reason):
    good = {"time": TEN, "stop": "A"}
    assert take(workspace, [good, good | {field: value}, good]).counted == 2
    with workspace.database.read() as reader:
        assert read_rejects(reader).select("offset", "reason").rows() == [(1, reason)]


def test_stops_past_the_limit_are_rejected_and_known_ones_still_count(workspace):
    limited = with_settings(workspace, max_stops=2)
    tally = take(limited, [{"time": TEN, "stop": stop} for stop in "ABCA"])
    assert (tally.counted, tally.reasons) == (3, {"too many distinct stops (over 2)": 1})
    assert take(limited, [{"time": TEN, "stop": stop} for stop in "DB"]).counted == 1


def test_rejects_count_once_after_the_mapping_is_mended(workspace):
    renamed = [{"tap.at": TEN, "stop": "A"}, {"tap.at": "?", "stop": "A"}]
    assert take(workspace, renamed).reasons == {"missing time": 2}
    mended = with_settings(workspace, column={"time": "tap.at"})
    for _ in range(2):
        take(mended, renamed, retry=True)
    tally = tallies(workspace)["gates"]
    assert (tally.received, tally.counted, tally.reasons) == (2, 1, {"unreadable time": 1})
    assert total(workspace) == 1


def test_recent_tallies_leave_out_what_came_earlier(workspace):
    take(workspace, at(TEN))
    workspace.clock.time += timedelta(hours=1)
    take(workspace, at("?"))
    recent = tallies(workspace, workspace.clock.time - timedelta(minutes=15))["gates"]
    assert (recent.counted, recent.rejected) == (0, 1)


def test_lateness_is_measured_from_arrival_by_mode(workspace):
    arrivals = pl.Series([datetime(2025, 11, 12, 10, 0, 4), datetime(2025, 11, 12, 10, 19, 30)])
    taps = [{"time": TEN, "mode": mode} for mode in ("metro", "bus")]
    take(workspace, taps, arrivals=arrivals.dt.replace_time_zone("UTC"))
    with workspace.database.read() as reader:
        late = read_lateness(reader, workspace.clock.time)
    assert late.select("mode", "seconds", "taps").rows() == [("bus", 1200, 1), ("metro", 10, 1)]


def test_no_card_number_and_no_id_reaches_the_file(workspace, db):
    taps = [{"id": "txn-998877", "card": "4929123456781234", "time": time} for time in (TEN, "?")]
    with open_database(db) as database:
        Intake(database, Memory(), Settings(), workspace.clock).take(batch(taps))
    assert b"4929123456781234" not in db.read_bytes()
    assert b"998877" not in db.read_bytes()


@pytest.mark.parametrize("zone", ["Europe/Lisbon", "Asia/Kathmandu", "America/Santiago"])
def test_threads_with_repeats_and_disorder_match_a_plain_count(workspace, zone):
    with workspace.database.write() as transaction:
        write_calendar(transaction, Calendar(zone))
    chance, start = random.Random(zone), datetime(2025, 9, 1, tzinfo=UTC)
    times = [start + timedelta(seconds=chance.randrange(60 * 86_400)) for _ in range(3000)]
    taps = [
        {"id": str(number), "time": time.isoformat(), "stop": chance.choice("ABC")}
        for number, time in enumerate(times)
    ]
    sent = chance.sample(taps + chance.choices(taps, k=1000), 4000)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda i: take(workspace, sent[i : i + 400]), range(0, 4000, 400)))
    expected = Counter(
        (
            time.astimezone(ZoneInfo(zone)).replace(minute=0).isoformat(timespec="minutes"),
            tap["stop"],
        )
        for time, tap in zip(times, taps, strict=True)
    )
    assert stored(workspace) == expected
    assert (
        sum(stored(workspace, 5).values()) == workspace.history.days().frame["riders"].sum() == 3000
    )
    assert (tallies(workspace)["gates"].received, tallies(workspace)["gates"].repeated) == (
        4000,
        1000,
    )


def test_only_the_ids_of_days_in_use_are_held_and_the_others_are_still_known(workspace):
    taps = [
        {"id": 1, "time": f"2025-11-{day:02}T{hour}Z"}
        for day in (3, 4, 9)
        for hour in ("00:00:00", "23:59:59")
    ]
    assert take(workspace, taps).counted == 6
    workspace.memory.forget_old_taps(workspace.database, date(2025, 10, 1))
    assert take(workspace, taps[-1:]).repeated == 1
    assert sum(map(len, workspace.memory.ids.runs)) == 2
    assert take(workspace, taps).repeated == 6
