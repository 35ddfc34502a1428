import subprocess
import sys

import pytest

from tapshift.service.cli import SUMMARIES

TAPS = """time,stop,route,action
2025-06-06 08:10,P1,r1,entry
2025-06-06 08:50,P2,r1,entry
2025-06-06 09:05,B,r2,exit
2025-06-07 00:40,,r2,entry
"""
STOPS = """stop_id,stop_name,parent_station,line,zone,mode
A,Central,,red|blue,1,metro
P1,Central north,A,,,
P2,Central south,A,,,
B,Quay,,blue,2,tram
"""


@pytest.fixture
def loaded(tapshift, db, tmp_path):
    (tmp_path / "taps.csv").write_text(TAPS)
    (tmp_path / "stops.csv").write_text(STOPS)
    files = [tmp_path / "taps.csv", "--stops", tmp_path / "stops.csv"]
    assert tapshift("load", *files, "--db", db, "--timezone", "Europe/Lisbon").status == 0
    return db


@pytest.mark.parametrize(
    ("by", "rows"),
    [
        ("stop", [("A", 2, 0), ("B", 0, 1), ("unlocated", 1, 0)]),
        ("route", [("r1", 2, 0), ("r2", 1, 1)]),
        ("line", [("blue", 2, 1), ("red", 2, 0), ("unassigned", 1, 0)]),
        ("zone", [("1", 2, 0), ("2", 0, 1), ("unassigned", 1, 0)]),
        ("mode", [("metro", 2, 0), ("tram", 0, 1), ("unassigned", 1, 0)]),
        ("network", [(3, 1)]),
    ],
)
def test_counts_sum_by_each_kind_of_place(tapshift, loaded, by, rows):
    counts = tapshift(
        "counts", "--db", loaded, "--by", by, "--every", "day", "--format", "csv"
    ).csv()
    assert set(counts["time"]) == {"2025-06-06T03:00:00+01:00"}
    assert counts.drop("time").rows() == rows


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["counts", "--by", "colour"], "no kind of place 'colour'"),
        (["counts", "--from", "yesterday"], "from: "),
        (["counts", "--from", "2025-02-02", "--to", "2025-02-01"], "ends before it starts"),
        (["counts", "--nonsense"], "No such option"),
        (["patterns", "--current", "2025-01-01..2025-01-09"], "baseline: this is required"),
        (
            ["serve", "--timezone", "Asia/Tokyo", "--port", 0],
            "counts for the time zone Europe/Lisbon",
        ),
        (["serve", "--host", "0.0.0.0"], "TAPSHIFT_TOKEN"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(tapshift, loaded, arguments, cause):
    assert cause in tapshift(*arguments, "--db", loaded).error


def test_reading_never_creates_a_database(tapshift, db):
    assert "there is no database" in tapshift("counts", "--db", db).error
    assert not db.exists()


def test_the_database_can_be_named_in_the_environment(tapshift, loaded, monkeypatch):
    monkeypatch.setenv("TAPSHIFT_DB", str(loaded))
    assert tapshift("counts", "--format", "csv").csv()["entries"].sum() == 3


@pytest.mark.parametrize("name", SUMMARIES)
def test_every_command_has_help(tapshift, name):
    outcome = tapshift(*name.split(), "--help")
    assert (outcome.status, f"tapshift {name}" in outcome.out) == (0, True)


def test_the_list_of_commands_imports_nothing_heavy():
    script = "import sys, tapshift.service.cli as cli; cli.main(['--help']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"polars", "duckdb", "numpy", "pydantic"} & set(modules)


def test_a_dry_run_makes_no_database(tapshift, db, tmp_path):
    (tmp_path / "taps.csv").write_text("time,stop\n2025-06-06 09:00,B\n")
    dry = tapshift("load", tmp_path / "taps.csv", "--db", db, "--timezone", "UTC", "--dry-run")
    assert (dry.status, db.exists()) == (0, False)
