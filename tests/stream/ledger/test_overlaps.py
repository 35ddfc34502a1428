"""Each rider once, whatever is sent."""

from datetime import timedelta

import polars as pl
import pytest

from tapshift.errors import InputError
from tapshift.service.operations.stops import MergeOptions, merge
from tapshift.stream.ingest.posts import Posts
from tests.stream.ledger.days import between, csv, numbered, riders
from tests.support.taps import stored, total

PRECISIONS = pytest.mark.parametrize("seconds", [1, 60])
NOON = "2025-11-04 12:00"


@pytest.fixture
def post(workspace):
    posts = Posts(workspace.intake)
    return lambda taps, key=None: posts.submit(taps.write_ndjson().encode(), key).result()


def test_ids_that_restart_each_day_or_in_each_device_all_count(workspace, load):
    taps = riders(980, hours=40)
    load(csv(numbered(between(taps, 0, 20))))
    load(csv(numbered(between(taps, 20, 40))))
    devices = riders(500, seed=2, prefix="D").unique("time")
    load(csv(devices.with_columns(id=pl.int_range(pl.len()).over("stop"))))
    assert total(workspace) == 980 + devices.height


def test_one_id_on_an_entry_and_its_exit_is_two_taps(workspace, load):
    load(f"id,time,stop,action\n7,{NOON},A,entry\n7,{NOON},A,exit\n7,{NOON}:00.4,B,exit\n")
    assert (total(workspace), total(workspace, "exits")) == (1, 1)


def test_an_id_that_became_a_float_is_the_same_id(workspace, load, post):
    load(f"id,time,stop\n1,{NOON},A\n1.10,{NOON},A\n")
    load(f"id,time,stop\n1.0,{NOON},A\n1.1,{NOON},A\n")
    for spelt in (1.0, "1.0", 1):
        assert post(pl.DataFrame({"id": [spelt], "time": f"{NOON}:00Z"})).repeated == 1
    assert total(workspace) == 3


def test_a_cards_taps_share_no_hash(workspace, load):
    load(csv(riders(50).unique("time").with_columns(id=pl.lit("4929123456781234"))))
    hashes = "SELECT count(DISTINCT id) FROM (SELECT unnest(ids) AS id FROM tap_runs)"
    with workspace.database.read() as reader:
        assert reader.value(hashes) == total(workspace) > 40


@PRECISIONS
@pytest.mark.parametrize("together", [False, True])
def test_daily_files_that_overlap_give_the_true_total(workspace, load, together, seconds):
    taps = riders(4000, hours=44, seconds=seconds)
    files = [csv(between(taps, 0, 24.1)), csv(between(taps, 20.3, 44))]
    reports = [load(*files)] if together else [load(file) for file in files]
    assert total(workspace) == 4000
    assert "count once" in reports[-1].notes[0]


@PRECISIONS
def test_a_file_that_has_grown_adds_only_its_new_rows(workspace, load, seconds):
    taps = riders(3000, hours=5, stops=3, seconds=seconds)
    for rows in (1000, 1001, 2345, 3000):
        load(csv(taps.head(rows)))
        assert total(workspace) == rows


@pytest.mark.parametrize("count", [3, 900])
@pytest.mark.parametrize("replace", [False, True])
def test_a_copy_in_another_format_or_with_ids_adds_nothing(workspace, load, count, replace):
    taps = riders(count)
    load(csv(taps), taps.write_ndjson(), csv(numbered(taps)), replace=replace)
    assert total(workspace) == count


def test_a_copy_that_has_lost_its_seconds_or_names_the_station_adds_nothing(workspace, load, write):
    taps = riders(120, stops=2)
    load(csv(taps), stops=[write("stop_id,parent_station\nhub,\nS0,hub\nS1,hub\n")])
    load(csv(taps.with_columns(pl.col("time").str.head(-3))))
    load(csv(taps.with_columns(stop=pl.lit("hub"))))
    assert total(workspace) == 120


def test_a_copy_of_taps_at_one_instant_adds_nothing(workspace, load):
    taps = pl.DataFrame({"time": [NOON] * 50, "stop": "A"})
    load(csv(taps), taps.write_ndjson())
    assert total(workspace) == 50


@pytest.mark.parametrize(
    ("first", "second", "true_total"),
    [(slice(1), slice(1), 1), (slice(50), slice(49, 99), 99), (slice(99), slice(40, 41), 99)],
    ids=["one row twice", "both ends inclusive", "one row of a file"],
)
def test_an_overlap_of_one_row_is_asked_about(workspace, load, first, second, true_total):
    taps = riders(99)
    load(csv(taps[first]))
    with pytest.raises(InputError, match=r"overlaps.*--merge.*--add"):
        load(taps[second].write_ndjson())
    load(taps[second].write_ndjson(), merge=True)
    assert total(workspace) == true_total


@pytest.mark.parametrize(("first", "second"), [(2, 2), (50, 60)])
def test_files_of_one_instant_that_show_no_copy_are_asked_about(load, first, second):
    load(csv(pl.DataFrame({"time": [NOON] * first, "stop": "A"})))
    with pytest.raises(InputError, match=r"overlaps.*--merge.*--add"):
        load(pl.DataFrame({"time": [NOON] * second, "stop": "A"}).write_ndjson())


@pytest.mark.parametrize("change", [{"route": pl.lit("2")}, {"riders": 2}])
def test_taps_that_match_but_say_something_else_are_refused(load, change):
    taps = riders(100).with_columns(route=pl.lit("1"))
    load(csv(taps))
    with pytest.raises(InputError, match="overlaps"):
        load(csv(taps.with_columns(**change)))


@PRECISIONS
@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_file_and_then_the_same_taps_live(workspace, load, post, size, seconds):
    taps = riders(min(size * 12, 1000), hours=0.2, stops=3, seconds=seconds)
    load(csv(taps))
    for some in taps.iter_slices(size):
        post(some)
    assert total(workspace) == taps.height


@pytest.mark.parametrize("ids", ["", "live", "file"])
def test_a_file_fills_in_what_the_live_feed_missed(workspace, load, post, ids):
    taps = riders(1000)
    post((numbered(taps) if ids == "live" else taps).gather_every(3))
    load(csv(numbered(taps) if ids == "file" else taps))
    assert total(workspace) == 1000


@PRECISIONS
@pytest.mark.parametrize("row", [500, 1234])
def test_a_cut_anywhere_counts_all_with_no_question(workspace, load, post, seconds, row):
    taps = riders(3000, hours=0.5, stops=5, seconds=seconds)
    load(csv(taps[:row]))
    assert load(csv(taps[row:2000])).notes == []
    post(taps[2000:])
    assert total(workspace) == 3000


@pytest.mark.parametrize("prefix", ["S", "other"])
def test_two_operators_count_in_full_even_at_the_same_stops(workspace, load, post, prefix):
    load(csv(riders(3000, hours=2, stops=3)))
    assert load(csv(riders(3000, hours=2, stops=3, seed=2, prefix=prefix))).notes == []
    post(riders(1000, hours=2, stops=3, seed=3, prefix=prefix))
    assert total(workspace) == 7000


def test_a_copy_with_renamed_stops_is_named_and_counts_once_when_they_are_merged(workspace, load):
    load(csv(riders(100, stops=1)))
    renamed = csv(riders(100, stops=1, prefix="new"))
    assert "`stops merge`, and give it again with `--instead-of 2`" in load(renamed).notes[0]
    merge(workspace, MergeOptions(old="S0", new="new0"))
    load(renamed, instead_of="2")
    assert total(workspace) == 100


@pytest.mark.parametrize(
    ("option", "expected"),
    [({"instead_of": "1"}, 150), ({"merge": True}, 220), ({"add": True}, 320)],
)
def test_a_file_that_partly_matches_is_refused_until_it_is_settled(
    workspace, load, option, expected
):
    taps = (
        riders(200, hours=2).unique("time", maintain_order=True).sample(170, shuffle=True, seed=1)
    )
    load(csv(taps))
    again = csv(pl.concat([taps[:100], taps[100:150].with_columns(stop=pl.lit("moved"))]))
    with pytest.raises(
        InputError, match=r"\(load 1\), from 2025-11-04T06.*--instead-of 1.*--merge"
    ):
        load(again)
    load(again, **option)
    assert total(workspace) == expected


def test_a_body_that_is_posted_again_counts_once(workspace, post):
    taps = riders(50)
    assert [post(taps).counted, post(taps).repeated] == [50, 50]
    lone = riders(1, seed=5)
    assert [post(lone, key).counted for key in (None, None, "a", "a", "b")] == [1, 1, 1, 0, 1]


def test_taps_without_a_stop_are_refused_over_counts(workspace, load, post):
    load(f"time,stop,count,mode\n{NOON},A,40,metro\n{NOON},B,40,metro\n", interval=60)
    with pytest.raises(InputError, match=r"names no stop.*12:10.*--add"):
        load("time,stop\n2025-11-04 12:10,\n")
    assert post(pl.DataFrame({"time": [NOON]})).rejected == 1
    load("time,stop,mode\n2025-11-04 12:10,,bus\n2025-11-04 13:10,,metro\n")
    load("time,stop\n2025-11-04 12:10,\n", add=True)
    assert total(workspace) == 83


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("located", [f"time,stop\n{NOON},A\n", f"time,stop,count\n{NOON},A,9\n"])
def test_counts_for_the_whole_network_overlap_every_stop(load, located, backwards):
    first, second = [f"time,stop,count\n{NOON},,40\n", located][:: -1 if backwards else 1]
    load(first, interval=60)
    with pytest.raises(InputError, match="names no stop"):
        load(second, interval=60)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["08:00,A,10,x", "09:00,A,20,x", "08:00,A,10,x"], 30),
        (["08:00,A,10,x", "09:00,A,20,x"] * 2, 30),
        (["08:00,A,10,north", "08:00,A,10,south", "09:00,A,20,north"], 40),
        (["08:00,A,10,x", "08:00,A,10,x", "09:00,A,20,x", "09:00,A,7,x"], 47),
    ],
    ids=["a copy", "the whole file twice", "two gates", "rows for each fare"],
)
def test_exact_copies_of_count_rows_count_once(workspace, load, rows, expected):
    report = load("time,stop,count,gate\n" + "".join(f"2025-11-04 {row}\n" for row in rows))
    assert total(workspace) == report.document["entries"] == expected
    assert any("exact copies" in note for note in report.notes) == (expected == 30)


def test_rows_that_were_ahead_of_the_clock_count_when_the_file_is_given_again(workspace, load):
    rows = "".join(f"2025-11-12 {clock},A\n" for clock in ("11:00", "11:00", "12:30"))
    load("time,stop\n" + rows)
    workspace.clock.time += timedelta(hours=1)
    for _ in range(2):
        load("time,stop\n" + rows)
        assert total(workspace) == 3


@pytest.mark.parametrize("shape", [numbered, lambda taps: taps])
def test_replacing_one_side_of_a_cut_leaves_the_other_alone(workspace, load, shape):
    taps = shape(riders(600, hours=4, stops=2))
    sides = [csv(between(taps, 0, 2.1)), csv(between(taps, 2.1, 4))]
    load(*sides)
    for side in sides * 2:
        report = load(side, replace=True)
        assert (total(workspace), report.notes) == (600, [])


def at_stops(taps, **shares):
    return taps.with_columns(stop=pl.Series([s for s, n in shares.items() for _ in range(n)]))


@pytest.mark.parametrize("shape", [numbered, lambda taps: taps])
@pytest.mark.parametrize(
    ("hours", "before", "after"),
    [
        (2, {"A": 100, "B": 70}, {"A": 100, "C": 50}),
        (16, {"A": 100, "B": 50, "C": 20}, {"A": 150}),
    ],
)
def test_a_new_issue_replaces_the_taps_that_it_moved_or_withdrew(
    workspace, load, unload, shape, hours, before, after
):
    taps = shape(riders(170, hours))
    load(csv(at_stops(taps, **before)))
    old = stored(workspace)
    load(csv(at_stops(taps[:150], **after)), replace=True)
    assert dict(workspace.history.counts("stop", 1440).select("place", "entries").rows()) == after
    unload(2)
    assert stored(workspace) == old


def test_a_new_issue_withdraws_a_quiet_stops_hour_but_no_other_stop(workspace, load):
    taps = riders(200)
    load(csv(taps))
    fix = taps.filter(pl.col("stop") != "S0")
    load(csv(fix.with_row_index().filter(pl.col("index") % 10 != 5).drop("index")), replace=True)
    assert total(workspace) == 200 - len(range(5, fix.height, 10))


@pytest.mark.parametrize("shape", [numbered, lambda taps: taps])
@pytest.mark.parametrize("live", [False, True])
def test_replacing_is_refused_where_it_would_leave_moved_taps_behind(load, post, shape, live):
    taps = shape(riders(300, 2).sample(fraction=1, shuffle=True, seed=1))
    old = at_stops(taps, A=100, B=200)
    post(old) if live else load(csv(old))
    remedy = "`unload`" if live else "--instead-of 1"
    with pytest.raises(InputError, match=f"moved from stops of load 1.*{remedy}"):
        load(csv(at_stops(taps[:150], A=150)), replace=True)


def test_a_cut_is_kept_when_an_earlier_replacement_is_unloaded(workspace, load, unload):
    taps = riders(600, hours=4, stops=2)
    early, late = between(taps, 0, 2.5), between(taps, 2.5, 4)
    load(csv(early))
    load(csv(riders(50, hours=4, stops=2, seed=2)), replace=True)
    load(csv(late), replace=True)
    unload(2)
    assert total(workspace) == 600


def test_repeats_at_other_stops_point_to_the_swap(workspace, load):
    taps = numbered(riders(170))
    load(csv(at_stops(taps, A=170)))
    (note,) = load(csv(at_stops(taps[:150], A=100, B=50))).notes
    assert "has 50 of its taps at other stops" in note
    assert total(workspace) == 170


@pytest.mark.parametrize("replace", [False, True])
def test_a_copy_whose_stops_were_filled_in_counts_once(workspace, load, replace):
    taps = riders(300, hours=2)
    load(csv(taps.with_columns(stop=None)))
    load(csv(taps), replace=replace)
    assert total(workspace) == 300
    assert ("S0" in {stop for _, stop in stored(workspace)}) == replace
    load(csv(riders(300, hours=2, seed=2).with_columns(stop=None)))
    assert total(workspace) == 600


def test_a_files_taps_may_be_posted_twice_in_other_batches(workspace, load, post):
    taps = riders(60)
    load(csv(taps))
    for some in (*taps.iter_slices(30), *taps.iter_slices(20)):
        post(some)
    assert total(workspace) == 60


def test_small_posts_fill_the_gaps_of_a_file(workspace, load, post):
    taps = riders(18)
    load(csv(taps.gather_every(2)))
    for some in taps.iter_slices(3):
        post(some)
    assert total(workspace) == 18
