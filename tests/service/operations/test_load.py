import json
import os
import resource
import subprocess

import polars as pl
import pytest

from benchmarks.cities import BENGALURU, CHICAGO
from benchmarks.load import write_csv
from tests.support.files import zipped
from tests.support.needs import real_data
from tests.support.running import COMMAND

TAPS = """time,stop,action
2025-10-25 08:10,0067,entry
2025-10-26T00:30:00Z,=1+1,entry
2025-10-26T01:30:00Z,=1+1,exit
2025-10-26 08:20,,entry
"""
LISBON = ("--timezone", "Europe/Lisbon")
KILLED_HALF_WAY = """
import os, signal, sys
from tapshift.service.cli import main
from tapshift.stream.ingest.fold import Fold

count = Fold.count

def count_and_die(self, *arguments):
    count(self, *arguments)
    self.flush()
    os.kill(os.getpid(), signal.SIGKILL)

Fold.count = count_and_die
main(sys.argv[1:])
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "taps.csv").write_text(TAPS)
    return tmp_path / "taps.csv"


def totals(tapshift, db):
    rows = tapshift("counts", "--db", db, "--every", "day", "--format", "csv").csv()
    return rows.group_by("stop").agg(pl.col("entries", "exits").sum())


def mapped(**columns):
    return [f"--column={field}={name}" for field, name in columns.items()]


def test_shenzhen_gives_its_published_totals(tapshift, db):
    columns = mapped(time="deal_date", stop="station", action="deal_type")
    actions = ("--entry", "地铁入站", "--entry", "巴士", "--exit", "地铁出站")
    export = real_data("exports/shenzhen.csv")
    tapshift("load", export, "--db", db, "--timezone", "Asia/Shanghai", *columns, *actions)
    sums = totals(tapshift, db)
    assert sums.drop("stop").sum().row(0) == (27_739, 9_261)
    assert sums.filter(stop="unlocated").drop("stop").row(0) == (737, 798)


def test_venice_gives_its_published_totals(tapshift, db):
    columns = mapped(time="data_validazione", stop="fermata")
    tapshift(
        "load", real_data("exports/venice.csv"), "--db", db, "--timezone", "Europe/Rome", *columns
    )
    sums = totals(tapshift, db)
    assert (sums.height, sums["entries"].sum()) == (34, 100)


def test_bengalurus_exits_join_its_entries(tapshift, db):
    exits = real_data("bengaluru/exits.parquet")
    tapshift("load", *BENGALURU.load_arguments(), "--db", db)
    tapshift("load", exits, "--db", db, *mapped(exits="count"))
    expected = (33_837_882, pl.read_parquet(exits)["count"].sum())
    assert totals(tapshift, db).drop("stop").sum().row(0) == expected


def test_chicagos_stops_are_listed_with_their_totals(tapshift, db):
    real_data("chicago")
    tapshift("load", *CHICAGO.load_arguments(), "--db", db)
    [mart] = tapshift("stops", "--db", db, "--search", "merchandise", "--format", "json").json()
    assert (mart["stop"], "Brown" in mart["lines"]) == ("40460", True)
    assert mart["entries"] == CHICAGO.counts().filter(stop="40460")["count"].sum()
    [ohare] = tapshift("stops", "--db", db, "--search", "óhare air", "--format", "json").json()
    assert ohare["name"] == "O'Hare Airport"

    described = tapshift("load", "--stops", real_data("chicago/stops.csv"), "--db", db)
    assert described.out.splitlines() == ["Described 146 stops.", "The totals are unchanged."]


def test_a_load_that_is_killed_and_run_again_counts_once(tapshift, db, file):
    load = ["load", str(file), "--db", str(db), *LISBON]
    assert subprocess.run([COMMAND[0], "-c", KILLED_HALF_WAY, *load], check=False).returncode == -9
    tapshift(*load)
    assert totals(tapshift, db).drop("stop").sum().row(0) == (3, 1)


def test_a_disk_that_fills_up_is_named_and_leaves_nothing_half_written(
    tapshift, db, file, tmp_path
):
    tapshift("load", file, "--db", db, *LISBON)
    write_csv(tmp_path / "many.csv", 400_000, shuffled=False)
    room = db.stat().st_size + 2**18
    failed = subprocess.run(
        [*COMMAND, "load", tmp_path / "many.csv", "--db", db],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert failed.returncode == 1
    assert os.strerror(27) in failed.stderr.splitlines()[-1]
    assert totals(tapshift, db).drop("stop").sum().row(0) == (3, 1)


def test_an_unknown_zone_is_named_and_a_missing_one_is_asked_for(tapshift, db, file):
    assert (
        "Europe/Lisboa" in tapshift("load", file, "--db", db, "--timezone", "Europe/Lisboa").error
    )
    assert tapshift("load", file, "--db", db).error.strip().endswith(f"{db} --timezone ZONE")
    tapshift("load", file, "--db", db, "--timezone", "UTC", "--dry-run")
    assert "--timezone" in tapshift("load", file, "--db", db).error


def test_a_feed_gives_a_new_database_its_zone(tapshift, db, file, tmp_path):
    tables = {"agency.txt": "agency_timezone\nAsia/Tokyo\n", "stops.txt": "stop_id\n0067\n"}
    (tmp_path / "gtfs.zip").write_bytes(zipped(**tables))
    tapshift("load", file, "--db", db, "--stops", tmp_path / "gtfs.zip")
    assert "2025-10-25T08:00:00+09:00" in tapshift("counts", "--db", db, "--format", "csv").out


def test_a_load_shows_enough_to_catch_a_misread(tapshift, db):
    real_data("bengaluru")
    summary = tapshift("load", *BENGALURU.load_arguments(), "--db", db, "--format", "json").json()[
        "summary"
    ]
    counts, time = BENGALURU.counts(), pl.col("time")
    days = counts.group_by((time - pl.duration(hours=3)).dt.date()).agg(pl.sum("count"))
    hours = counts.group_by(time.dt.hour()).agg(pl.sum("count")).sort("count")
    assert (summary["last_day"], summary["minutes"], summary["places"]) == (
        "2025-09-30",
        60,
        {"stop": 83},
    )
    assert summary["usual_day"] == round(days["count"].median())
    assert summary["busiest_hour"] == hours["time"][-1]


def test_a_tides_export_leaves_empty_what_is_not_known(tapshift, db, file, tmp_path):
    tapshift("load", file, "--db", db, *LISBON)
    tapshift("export", tmp_path / "a.csv", "--db", db, "--layout", "tides")
    rows = pl.read_csv(tmp_path / "a.csv").select("stop_id", "total_entries", "total_exits")
    assert rows.rows() == [("0067", 1, None), ("'=1+1", 1, 0), ("'=1+1", 0, 1), (None, 1, None)]


@pytest.mark.parametrize("every", ["hour", "day"])
@pytest.mark.parametrize(
    ("name", "layout"), [("a.csv", "counts"), ("a.parquet", "counts"), ("a.csv", "tides")]
)
def test_an_export_loads_back_to_the_same_counts(tapshift, db, file, tmp_path, every, name, layout):
    copy, export = tmp_path / "copy.duckdb", tmp_path / name
    tapshift("load", file, "--db", db, *LISBON)
    tapshift("export", export, "--db", db, "--every", every, "--layout", layout)
    tapshift("load", export, "--db", copy, *LISBON)
    ours, theirs = (
        tapshift("counts", "--db", path, "--every", every, "--format", "json").json()
        for path in (db, copy)
    )
    assert ours == theirs
    assert {row["stop"] for row in theirs} == {"0067", "=1+1", "unlocated"}


def test_a_tides_export_has_the_published_columns_and_no_formula(tapshift, db, file, tmp_path):
    fields = json.loads(real_data("exports/station_activities.schema.json").read_text())["fields"]
    tapshift("load", file, "--db", db, *LISBON)
    tapshift("export", tmp_path / "a.csv", "--db", db, "--layout", "tides")
    rows = pl.read_csv(tmp_path / "a.csv")
    required = {field["name"] for field in fields if field.get("constraints", {}).get("required")}
    assert required <= set(rows.columns) <= {field["name"] for field in fields}
    assert rows.row(1)[:4] == (
        "2025-10-25",
        "'=1+1",
        "2025-10-26T01:00:00+01:00",
        "2025-10-26T01:00:00+00:00",
    )
