"""Taps sent just after a format 1 database is upgraded."""

import lzma
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

from tapshift.clock import ManualClock
from tapshift.errors import InputError
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.loads import LoadsOptions, UnloadOptions, loads, remove
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.opening import open_database
from tapshift.stream.ingest.ids import hash_ids
from tests.store.formats.make import LIVE_FROM, NOW, TOWN
from tests.support.taps import take, total

KNOWN = {"id": "known", "time": LIVE_FROM, "stop": "M1-01"}


@pytest.fixture
def upgraded(db):
    db.write_bytes(
        lzma.decompress(Path(__file__).with_name("formats").joinpath("1.duckdb.xz").read_bytes())
    )
    with open_database(db) as database:
        yield Workspace(database, History(database), Settings(), ManualClock(NOW))


def test_a_tap_sent_again_is_a_repeat_and_no_new_one_is_refused(upgraded):
    assert take(upgraded, [KNOWN]).repeated == 1
    new = [
        KNOWN | {"id": "new"},
        KNOWN | {"id": None},
        KNOWN | {"time": NOW + timedelta(minutes=5)},
    ]
    assert take(upgraded, new).counted == 3
    assert take(upgraded, [KNOWN, new[0]]).repeated == 2


@pytest.mark.parametrize("kept", ["7", "7.0"])
def test_an_old_id_that_became_a_float_is_a_repeat(upgraded, kept):
    with upgraded.database.write() as transaction:
        transaction.run(
            "UPDATE bare_ids SET hash = ? WHERE hash = ?",
            hash_ids(pl.Series([kept, KNOWN["id"]])).to_list(),
        )
    assert take(upgraded, [KNOWN | {"id": "7.0"}]).repeated == 1


def test_an_old_id_excuses_no_more_taps_than_were_counted(upgraded):
    sums = upgraded.history.counts("stop", 5, start=LIVE_FROM, end=LIVE_FROM + timedelta(minutes=5))
    counted = sums.filter(place=KNOWN["stop"])["entries"].sum()
    reused = [KNOWN | {"time": LIVE_FROM + timedelta(seconds=n)} for n in range(counted + 3)]
    sendings = (reused, reused[::-1], reused[2:])
    assert [take(upgraded, taps).counted for taps in sendings] == [3, 0, 0]


def test_a_copy_without_ids_is_known_by_its_sums(upgraded, tmp_path):
    sums = upgraded.history.counts(
        "stop", 5, start=NOW - timedelta(days=2), end=NOW - timedelta(days=1)
    )
    taps = sums.filter(pl.col("entries") > 0).select("time", stop="place", riders="entries")
    leaving = sums.filter(pl.col("exits") > 0).select("time", stop="place", riders="exits")
    copy = pl.concat(
        [taps.with_columns(action=pl.lit("entry")), leaving.with_columns(action=pl.lit("exit"))]
    )
    copy.write_parquet(tmp_path / "copy.parquet")
    before = total(upgraded)
    assert take(upgraded, copy.to_dicts()).rejected == copy.height
    with pytest.raises(InputError, match=r"sums match.*--replace"):
        load(upgraded, LoadOptions(files=[tmp_path / "copy.parquet"]))
    load(upgraded, LoadOptions(files=[tmp_path / "copy.parquet"], replace=True))
    assert total(upgraded) == before
    remove(upgraded, UnloadOptions(load=2))
    assert total(upgraded) == before


def test_all_that_it_held_is_one_load_of_which_a_span_can_go(upgraded):
    (entry,) = loads(upgraded, LoadsOptions()).document.to_dicts()
    assert (entry["source"], entry["files"], entry["entries"]) == (
        "upgrade",
        ["past.parquet"],
        179_766,
    )
    remove(upgraded, UnloadOptions(load=1, first="2025-11-12"))
    assert take(upgraded, [KNOWN]).counted == 1


def test_an_old_id_at_another_stop_is_a_repeat_but_not_after_the_last_old_tap(upgraded):
    assert take(upgraded, [KNOWN | {"stop": "moved"}]).repeated == 1
    upgraded.clock.time += timedelta(minutes=1)
    assert take(upgraded, [KNOWN | {"time": NOW}]).counted == 1


def test_old_ids_at_other_stops_are_judged_together(upgraded, tmp_path):
    old = TOWN.taps(LIVE_FROM, NOW).with_columns(stop=pl.lit("moved"))
    assert take(upgraded, old.to_dicts()).repeated == old.height
    old.gather_every(3).write_parquet(some := tmp_path / "some.parquet")
    with pytest.raises(InputError, match=r"at other stops.*--add"):
        load(upgraded, LoadOptions(files=[some]))
    each_devices = [
        KNOWN | {"stop": "moved", "time": LIVE_FROM + timedelta(seconds=n)} for n in (1, 2)
    ]
    assert take(upgraded, each_devices).counted == 2
