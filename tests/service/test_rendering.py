import csv
import io
import json
from datetime import UTC, datetime

import polars as pl

from tapshift.service.rendering import render
from tapshift.service.report import Block, Report

NAMES = ["=1+1", "@cmd", "a\"b'; --", "-12", "0067", "<img src=x>", None]


def rendered(report, form):
    return render(report, form, "Europe/Lisbon").decode()


def test_csv_defuses_formulas_and_changes_nothing_else():
    text = rendered(Report(pl.DataFrame({"stop": NAMES, "n": 1})), "csv")
    stops = [row["stop"] for row in csv.DictReader(io.StringIO(text))]
    assert stops == ["'=1+1", "'@cmd", "a\"b'; --", "-12", "0067", "<img src=x>", ""]


def test_json_keeps_text_exactly_and_has_no_nan():
    rows = json.loads(rendered(Report(pl.DataFrame({"stop": NAMES, "n": float("nan")})), "json"))
    assert rows == [{"stop": name, "n": None} for name in NAMES]


def test_the_repeated_hour_prints_with_both_its_offsets():
    times = [datetime(2025, 10, 26, hour, tzinfo=UTC) for hour in (0, 1)]
    spelt = ["2025-10-26T01:00:00+01:00", "2025-10-26T01:00:00+00:00"]
    frame = pl.DataFrame({"time": times})
    assert rendered(Report(frame), "csv").split()[1:] == spelt
    assert json.loads(rendered(Report(frame, document={"all": times}), "json")) == {"all": spelt}


def test_a_table_lines_up_and_cannot_steer_the_terminal():
    table = pl.DataFrame({"stop": ["坂田", "a\x1b[2J"], "riders": [5, 1200]})
    assert rendered(Report(table, blocks=[Block("Busy", table=table)]), "table").splitlines() == [
        "Busy",
        "----",
        "stop   riders",
        "坂田        5",
        "a [2J    1200",
    ]
