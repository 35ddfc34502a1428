"""Splitting and filtering riders by category, and by any column of the stops file."""

import json
from dataclasses import replace

import polars as pl
import pytest

from tapshift.errors import LimitError
from tapshift.service.jobs.watches import WatchJob
from tapshift.service.operations.alerts import IncidentOptions
from tapshift.service.operations.evidence import evidence
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.watches import WatchesOptions, watches
from tapshift.settings import Settings
from tapshift.store.incidents import read_incidents
from tests.support.districts import PERIODS, write_town
from tests.support.taps import stored, take

COMPARED = [f"--{name}={period}" for name, period in PERIODS.items()]
FIRST_DAY = ("--every", "day", "--to", "2025-01-06")


@pytest.fixture
def ask(tapshift, db, tmp_path):
    tapshift("load", *write_town(tmp_path), "--db", db)
    return lambda *command: tapshift(*command, "--db", db, "--format", "json")


def sums(answer, by):
    return {row[by]: row["entries"] for row in answer.json()}


def test_counts_are_split_and_filtered(ask):
    assert sums(ask("counts", *FIRST_DAY, "--by", "category"), "category") == {
        "Adult": 4000,
        "Senior, 65+": 400,
    }
    seniors = ask("counts", *FIRST_DAY, "--by", "Income band", "--category", "Senior, 65+")
    assert sums(seniors, "income_band") == {"high": 200, "low, outer": 200}
    assert sums(ask("counts", *FIRST_DAY, "--by", "stop_direction"), "stop_direction") == {
        "in": 2200,
        "out": 2200,
    }
    assert "income_band" in ask("counts", *FIRST_DAY, "--by", "incme").error
    assert "there are Adult and Senior" in ask("counts", *FIRST_DAY, "--category", "Child").error


def test_counts_by_week_and_month(ask):
    weeks, months = (
        sums(ask("counts", "--by", "network", "--every", every), "time")
        for every in ("week", "month")
    )
    assert list(weeks.values()) == [30_800] * 3 + [14_000] * 3
    assert months == {"2025-01-01T03:00:00+00:00": 102_400, "2025-02-01T03:00:00+00:00": 32_000}


def test_counts_by_quarter_hour(tapshift, db, tmp_path):
    (tmp_path / "taps.csv").write_text(
        "time,stop\n" + "".join(f"2025-01-06 08:{at},A\n" for at in (11, 14, 16))
    )
    tapshift("load", tmp_path / "taps.csv", "--db", db, "--timezone", "UTC")
    rows = tapshift("counts", "--db", db, "--every", "15min", "--format", "json").json()
    assert [(row["time"][11:16], row["entries"]) for row in rows] == [("08:00", 2), ("08:15", 1)]


@pytest.mark.parametrize(
    ("only", "stops"),
    [
        (["Rossio, Norte"], {"Rossio, Norte"}),
        (["Rossio,Chelas"], {"Rossio", "Chelas"}),
        (["Chelas,Rossio, Norte,Rossio"], {"Chelas", "Rossio, Norte", "Rossio"}),
    ],
)
def test_an_id_may_hold_a_comma(ask, only, stops):
    assert set(sums(ask("counts", *FIRST_DAY, "--only", *only), "stop")) == stops
    assert {
        row["stop"] for row in ask("compare", *COMPARED, "--only", *only).json()["places"]
    } == stops
    assert (
        set(ask("plans", "add", "--from", "2025-03-01", "--stop", *only).json()["stops"]) == stops
    )


def test_poorer_districts_lost_fewer_riders(ask):
    compared = ask("compare", *COMPARED, "--by", "income_band", "--category", "Adult").json()
    changes = {row["stop"]: row["change"] for row in compared["places"]}
    assert changes == pytest.approx({"high": -0.8, "low, outer": -0.4})
    assert compared["summary"].startswith("Adult entries went from 4,000 to 1,600")
    assert "of 2 categories" in ask("patterns", *COMPARED, "--by", "category").json()["summary"]


def test_an_export_by_category_loads_back(ask, tapshift, tmp_path):
    ask("export", tmp_path / "a.csv", "--by", "category", *FIRST_DAY)
    copy = ("--db", tmp_path / "copy.duckdb")
    tapshift("load", tmp_path / "a.csv", *copy, "--column", "stop=", "--timezone", "Europe/Lisbon")
    assert tapshift("kinds", *copy, "--format", "json").json()["categories"] == [
        "Adult",
        "Senior, 65+",
    ]


def test_every_source_takes_a_category_from_tides(workspace, tmp_path):
    taps = [
        {"rider_category": "Youth", "fare_product": "Pass"},
        {"rider_category": "NA", "fare_product": "Pass"},
        {"rider_category": None, "fare_product": None},
    ]
    for hour in (8, 9):
        records = [
            tap | {"event_timestamp": f"2025-11-04 0{hour}:01", "stop_id": "A"} for tap in taps
        ]
        if hour == 8:
            take(workspace, records)
        else:
            (tmp_path / "taps.json").write_text(json.dumps(records))
            load(workspace, LoadOptions(files=[tmp_path / "taps.json"]))
    assert stored(workspace, by="category") == {
        (f"2025-11-04T0{hour}:00+00:00", category): 1
        for hour in (8, 9)
        for category in ("Youth", "Pass", None)
    }


def test_categories_are_limited(workspace, tmp_path):
    file, *_ = write_town(tmp_path)
    with pytest.raises(LimitError, match=r"distinct categories \(over 1\).*--max-categories"):
        load(workspace, LoadOptions(files=[file], max_categories=1))


def test_a_watch_follows_an_attribute_within_a_category(workspace, tmp_path):
    usual = {f"D, {rank}": 200 * 1.4**rank for rank in range(10)}
    days = pl.date_range(pl.date(2025, 1, 6), pl.date(2025, 1, 25), eager=True)
    rows = [
        (
            day,
            district,
            category,
            riders / (20 if (district, category) == ("D, 9", "Adult") and day.day > 21 else 1),
        )
        for day in days
        for district, riders in usual.items()
        for category in ("Adult", "Senior")
    ]
    pl.DataFrame(rows, ["date", "stop", "category", "count"], orient="row").write_csv(
        tmp_path / "a.csv"
    )
    pl.DataFrame({"stop": list(usual), "district": list(usual)}).write_csv(tmp_path / "stops.csv")
    load(workspace, LoadOptions(files=[tmp_path / "a.csv"], stops=tmp_path / "stops.csv"))
    watch = {"by": "district", "day_type": "all", "only": list(usual)}
    wanted = {name: watch | {"category": name} for name in ("Adult", "Senior", "Child")}
    workspace = replace(workspace, settings=Settings(watches=wanted))
    workspace.clock.time = workspace.clock.time.replace(month=1, day=26)
    WatchJob(workspace).run()
    found = watches(workspace, WatchesOptions()).document
    assert {one["name"]: one["movers"]["stop"].to_list() for one in found} == {
        "Adult": ["D, 9"],
        "Child": [],
        "Senior": [],
    }
    with workspace.database.read() as reader:
        [shift] = read_incidents(reader)
    assert [stop.stop for stop in shift.stops] == ["@district:D, 9"]
    observed, expected = evidence(workspace, IncidentOptions(id=shift.id)).rows.row(-1)[1:]
    assert (observed, expected) == pytest.approx((1.05 * usual["D, 9"], 2 * usual["D, 9"]), 0.02)
