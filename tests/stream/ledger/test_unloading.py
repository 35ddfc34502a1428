"""An undo for every load."""

from datetime import timedelta

import polars as pl
import pytest

from tapshift.errors import InputError, NotFoundError
from tapshift.service.jobs.upkeep import UpkeepJob
from tapshift.store.counts import read_days
from tests.stream.ledger.days import between, csv, numbered, riders
from tests.support.taps import stored, take, total

WITH_AND_WITHOUT_IDS = pytest.mark.parametrize("shape", [numbered, lambda taps: taps])


def days(workspace):
    with workspace.database.read() as reader:
        return read_days(reader)


def hourly(*counts):
    return "time,stop,count\n" + "".join(
        f"2025-11-04 {8 + n}:00,A,{c}\n" for n, c in enumerate(counts)
    )


def test_unloading_leaves_no_row_and_the_file_loads_again(workspace, load, unload):
    file = csv(numbered(riders(300))) + "301,soon,A\n"
    load(file)
    unload(1)
    with workspace.database.read() as reader:
        tables = [name for (name,) in reader.rows("SELECT table_name FROM duckdb_tables()")]
        assert {name for name in tables if reader.rows(f"FROM {name}")} == {"facts", "tallies"}
    assert (load(file).document["load"], total(workspace)) == (2, 300)


def test_no_revision_is_given_twice_and_only_changed_days_get_one(workspace, load, unload):
    load(csv(riders(100, hours=40)))
    load(csv(riders(100, hours=10, prefix="T")))
    before = days(workspace)["revision"]
    unload(2)
    after = days(workspace)["revision"]
    assert (after[0] > before.max(), after[1]) == (True, before[1])
    unload(1)
    assert days(workspace).is_empty()
    load(hourly(1, 2))
    assert days(workspace)["revision"][0] > after.max()


@WITH_AND_WITHOUT_IDS
def test_taps_that_another_load_repeated_pass_to_it(workspace, load, unload, ledger, shape):
    taps = shape(riders(1000))
    first, second = between(taps, 0, 10), between(taps, 6, 16)
    load(csv(first))
    load(csv(second))
    assert ledger() == {1: first.height, 2: 1000 - first.height}
    unload(1)
    assert ledger() == {2: second.height}


@WITH_AND_WITHOUT_IDS
def test_a_small_fix_names_who_goes_and_the_original_loads_again(workspace, load, unload, shape):
    taps = shape(riders(6000, hours=1, stops=2))
    load(csv(taps))
    report = load(csv(taps.gather_every(60)), replace=True)
    assert report.blocks[0].sentences[0].startswith("Removed 6,000 entries and 0 exits of load 1")
    assert total(workspace) == 100
    load(csv(taps))
    assert total(workspace) == 6000
    for number in (2, 3):
        unload(number)
        assert total(workspace) == 6000


def test_corrections_are_undone_in_any_order(workspace, load, unload):
    for counts in ((10, 20, 30), (11, 21), (0,)):
        load(hourly(*counts), interval=60)
    unload(2)
    assert total(workspace) == 50
    unload(3)
    assert total(workspace) == 60


def test_replaced_taps_come_back_even_if_they_were_forgotten(workspace, load, unload):
    load(csv(numbered(riders(500, stops=1, prefix="A"))))
    workspace.clock.time += timedelta(days=40)
    take(workspace, [{"time": workspace.clock.time.isoformat(), "stop": "B"}] * 50)
    UpkeepJob(workspace).run()
    before = stored(workspace, 5)
    unload(load(hourly(1, 2).replace("A", "A0"), replace=True).document["load"])
    assert stored(workspace, 5) == before


def test_a_swap_that_fails_keeps_the_old_load(workspace, load, ledger):
    load(hourly(10, 20))
    with pytest.raises(InputError, match="negative"):
        load(hourly(10, -1), instead_of="1")
    assert ledger() == {1: 30}


def test_a_dry_run_changes_nothing_not_even_what_is_remembered(workspace, load, unload, ledger):
    taps = numbered(riders(300))
    take(workspace, taps[:100].cast(pl.String).to_dicts())
    answer = load(csv(taps), dry_run=True).document
    assert (answer["before"]["entries"], answer["after"]["entries"]) == (100, 300)
    assert unload(1, dry_run=True).document["after"]["entries"] == 0
    assert ledger() == {1: 100}
    assert load(csv(taps)).document["counted"] == 200


def test_removing_a_garbage_batch_frees_its_stops(workspace, unload):
    def tap(clock, stop):
        return {"time": f"2025-11-12 {clock}", "stop": stop}

    take(workspace, [tap("08:04", "real"), *(tap("08:07", f"x{n}") for n in range(49_999))], "http")
    assert take(workspace, [tap("08:10", "new")], "http").rejected == 1
    unload("http", first="2025-11-12T08:05", last="2025-11-12T08:10")
    assert take(workspace, [tap("08:10", "new")], "http").counted == 1
    assert {stop for _, stop in stored(workspace)} == {"real", "new"}


def test_a_span_or_a_name_that_cannot_be_meant_is_refused(workspace, load, unload, write):
    take(workspace, [{"time": "2025-11-12 08:01"}], "http")
    load(write(hourly(1, 2), "a.csv"), write(hourly(3, 4), "b.csv"))
    with pytest.raises(InputError, match="by 5 minutes"):
        unload("http", first="2025-11-12T08:02")
    with pytest.raises(InputError, match="removed whole"):
        unload(2, first="2025-11-04")
    with pytest.raises(InputError, match="other files too"):
        unload("a.csv")
    with pytest.raises(NotFoundError, match="tapshift loads"):
        unload(9)


def test_the_commands_work_through_a_running_service(tapshift, db, serve, write):
    service = serve("--timezone", "Europe/Lisbon", "--column", "stop=place", "--workers", 1)
    service.post_taps([{"time": "2025-11-05 08:00", "place": "A"}])

    def ask(*command):
        return tapshift(*command, "--db", db, "--format", "json").json()

    file = write("at,place,gate\n2025-11-04 08:00,A,G1\n", "taps.csv")
    ask("load", file, "--column", "time=at", "--column", "stop=gate")
    assert {row["stop"] for row in ask("counts")} == {"A", "G1"}
    ask("load", write(hourly(5, 6), "counts.csv"), "--instead-of", "taps.csv")
    fields = ("id", "files", "entries", "exits", "first_day", "last_day")
    assert [[row[name] for name in fields] for row in ask("loads")] == [
        [1, [], 1, 0, "2025-11-05", "2025-11-05"],
        [3, ["counts.csv"], 11, 0, "2025-11-04", "2025-11-04"],
    ]
    assert ask("unload", 3)["after"] == {"entries": 1, "exits": 0}
