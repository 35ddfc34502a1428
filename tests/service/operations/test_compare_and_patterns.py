from datetime import date, datetime, time
from itertools import pairwise

import polars as pl
import pytest

from benchmarks.cities import BENGALURU, CHICAGO
from tapshift.periods import Period
from tapshift.service.cli import main
from tapshift.service.operations.compare import CompareOptions, compare
from tapshift.service.operations.load import LoadOptions, load
from tests.support.needs import real_data

STUDY = "--baseline", "2019-10-01..2019-10-31", "--current", "2020-05-01..2020-05-31"
PERIODS = "--baseline", "2025-01-06..2025-01-26", "--current", "2025-01-27..2025-02-16"
ODD_NAME = "=<img src=x>{}"
# Stop, route, mode, and riders in each of the hours 08 and 17.
TOWN = [
    ("A", "m1", "metro", 400),
    ("B", "m1", "metro", 200),
    ("C", "7", "bus", 100),
    ("D", "8", "bus", 50),
    (None, "8", "bus", 10),
]
STOPS = f"""stop_id,stop_name,stop_lat,stop_lon,line,zone
A,{ODD_NAME},38.7,-9.1,red,centre
B,Baixa,38.71,-9.14,red|blue,centre
C,Chelas,38.75,-9.11,blue,east
D,Doca,38.7,-9.17,green,west
E,Estrela,38.71,-9.16,green,west
"""


def taps(days):
    """From 27 January, A has a tenth of its morning entries. Exits do not change."""
    return pl.DataFrame(
        {
            "time": datetime.combine(day, time(hour)),
            "stop": stop,
            "route": route,
            "mode": mode,
            "action": action,
            "riders": riders // 10
            if fell and (stop, hour, action) == ("A", 8, "entry")
            else riders,
        }
        for day, fell in ((day, day >= date(2025, 1, 27)) for day in days)
        for stop, route, mode, riders in TOWN
        for hour in (8, 17)
        for action in ("entry", "exit")
    )


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("town")
    taps(Period.parse("2025-01-06..2025-02-16").days()).write_csv(folder / "taps.csv")
    (folder / "stops.csv").write_text(STOPS)
    files = [str(folder / "taps.csv"), "--stops", str(folder / "stops.csv")]
    main(["load", *files, "--timezone", "Europe/Lisbon", "--db", str(folder / "db")])
    return "--db", folder / "db"


@pytest.fixture(scope="module")
def chicago(tmp_path_factory):
    real_data("chicago")
    path = tmp_path_factory.mktemp("chicago") / "db"
    main(["load", *CHICAGO.load_arguments(), "--db", str(path)])
    return "--db", path


@pytest.mark.parametrize(
    "search", [(), ("--exhaustive", "--only", "40460,40350,40920,40030,41670")]
)
def test_chicagos_patterns_survive_a_recount_from_the_file(tapshift, chicago, search):
    found = tapshift("patterns", *chicago, *STUDY, *search, "--format", "json").json()
    riders = {
        (str(day)[:10], stop): n
        for day, stop, n in CHICAGO.counts().select("time", "stop", "count").rows()
    }
    assert (len(found["baseline_days"]), len(found["current_days"])) == (15, 12)
    assert ("40460", "down") in [(each["stop"], each["direction"]) for each in found["movers"][:2]]
    assert found["patterns"]
    for pattern in found["patterns"]:
        before, after = (
            sum(
                all(
                    riders.get((day, a), 0) < riders.get((day, b), 0)
                    for a, b in pairwise(pattern["order"])
                )
                for day in found[f"{period}_days"]
            )
            for period in ("baseline", "current")
        )
        own = before / 15 if pattern["period"] == "baseline" else after / 12
        assert (pattern["baseline_support"], pattern["current_support"]) == (before, after)
        assert pattern["lift"] == pytest.approx(own / ((before + after) / 27))
        assert pattern["balanced_lift"] == pytest.approx(2 * own / (before / 15 + after / 12))
    drawn = {place["stop"]: place for place in found["places"]}
    assert drawn.keys() >= {stop for pattern in found["patterns"] for stop in pattern["order"]}
    assert drawn["40460"]["current"] == [riders[day, "40460"] for day in found["current_days"]]


def test_daily_data_has_no_hours(tapshift, chicago):
    compared = tapshift("compare", *chicago, *STUDY, "--format", "json").json()
    assert (compared["profiles"], compared["modes"]) == (None, [])
    assert compared["total"]["change"] == pytest.approx(-0.89, abs=0.005)
    assert "is daily" in tapshift("patterns", *chicago, *STUDY, "--hours", "07-10").error


def test_the_exhaustive_search_refuses_a_whole_city(tapshift, chicago):
    assert "--only" in tapshift("patterns", *chicago, *STUDY, "--exhaustive").error


def test_days_without_data_are_missing_and_not_zero(tapshift, db):
    real_data("bengaluru")
    tapshift("load", *BENGALURU.load_arguments(), "--db", db)
    periods = "--baseline", "2025-08-12..2025-08-31", "--current", "2025-09-01..2025-09-30"
    outcome = tapshift("compare", "--db", db, *periods, "--format", "json")
    assert outcome.json()["baseline_days"] == ["2025-08-12", "2025-08-13", "2025-08-14"]
    assert abs(outcome.json()["total"]["change"]) < 0.1
    assert "2025-08-19" in outcome.err


@pytest.mark.parametrize(
    ("options", "movers"),
    [
        ((), []),
        (("--hours", "07-10"), [("A", "down", 400, 40)]),
        (("--hours", "16-19"), []),
        (("--hours", "07-10", "--measure", "exits"), []),
        (("--hours", "07-10", "--mode", "bus"), []),
        (("--hours", "07-10", "--only", "A,C,E"), [("A", "down", 400, 40)]),
        (("--hours", "07-10", "--by", "line"), [("red", "down", 600, 240)]),
        (("--hours", "07-10", "--day-type", "weekend"), [("A", "down", 400, 40)]),
    ],
)
def test_the_selection_decides_what_moves(tapshift, town, options, movers):
    found = tapshift("patterns", *town, *PERIODS, *options, "--format", "json").json()
    fields = "stop", "direction", "baseline_riders", "current_riders"
    assert [tuple(mover[field] for field in fields) for mover in found["movers"]] == movers
    assert found["conclusive"]


@pytest.mark.parametrize(
    ("options", "means"),
    [
        (("--by", "route"), {"m1": 840, "7": 200, "8": 120}),
        (("--by", "zone", "--measure", "both"), {"centre": 2040, "east": 400, "west": 200}),
        (("--by", "mode", "--hours", "08-09"), {"metro": 240, "bus": 160}),
        (("--mode", "bus"), {"C": 200, "D": 100}),
        (("--only", "B,E"), {"B": 400, "E": 0}),
    ],
)
def test_any_kind_of_place_can_be_compared(tapshift, town, options, means):
    found = tapshift("compare", *town, *PERIODS, *options, "--format", "json").json()
    assert {place["stop"]: place["current_mean"] for place in found["places"]} == means


def test_a_comparison_carries_what_the_figures_need(tapshift, town):
    found = tapshift("compare", *town, *PERIODS, "--top", 1, "--format", "json").json()
    first = found["places"][0]
    assert (first["name"], first["lat"], first["lines"]) == (ODD_NAME, 38.7, ["red"])
    assert first["change_lower"] < first["change"] == -0.45 < first["change_upper"]
    assert found["total"]["baseline"] == [1520] * 9  # Unlocated taps count here, and as no place.
    assert (found["most_changed"], found["least_changed"]) == (["A"], ["B"])
    assert {line["line"]: line["current"][0] for line in found["lines"]} == {
        "red": 840,
        "blue": 600,
        "green": 100,
    }
    metro = found["modes"][0]
    assert (metro["baseline_share"], metro["current_share"]) == pytest.approx(
        (1200 / 1520, 840 / 1160)
    )
    assert [profile["stop"] for profile in found["profiles"]] == ["A", "B"]
    hours = {hour: riders for hour, riders in enumerate(found["profiles"][0]["current"]) if riders}
    assert hours == {8: 40, 17: 400}
    assert found["total_profile"]["baseline"][8] == 760


@pytest.mark.parametrize("command", ["compare", "patterns"])
def test_a_name_stays_text(tapshift, town, command):
    asked = command, *town, *PERIODS, "--hours", "07-10"
    assert ODD_NAME in tapshift(*asked).out
    assert f"'{ODD_NAME}" in tapshift(*asked, "--format", "csv").out


def test_a_comparison_marks_what_is_significant_and_adds_columns_at_the_end(tapshift, town):
    asked = "compare", *town, *PERIODS, "--hours", "07-10"
    header = tapshift(*asked, "--format", "csv").out.splitlines()[0]
    assert header.endswith(",adjusted_p_value,significant,lat,lon,lines,new")
    places = tapshift(*asked, "--format", "json").json()["places"]
    marks = {row[0]: row[-1] for row in map(str.split, tapshift(*asked).out.splitlines()) if row}
    shown = {one["significant"]: marks[one["stop"]] for one in places if one["stop"] in marks}
    assert shown == {True: "yes", False: "no"}


def test_too_few_days_is_an_answer_with_a_note(tapshift, town):
    periods = "--baseline", "2025-01-21..2025-01-22", "--current", "2025-01-28..2025-01-29"
    outcome = tapshift("patterns", *town, *periods, "--hours", "07-10")
    assert outcome.status == 0
    assert "cannot show" in outcome.out
    assert "Too few days for any result to be significant" in outcome.err


@pytest.mark.parametrize("command", ["compare", "patterns"])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--only", "A,Z"), "there is no stop 'Z'"),
        (("--current", "2025-01-26..2025-02-16"), "overlap"),
        (("--current", "2025-06-01..2025-06-30"), "no whole day with data"),
        (("--current", "2025-02-01..2025-02-02"), "--day-type"),
        (("--baseline", "2023-01-01..2025-01-26"), "longer than 366 days"),
        (("--mode", "ferry"), "no ferry entries"),
    ],
)
def test_a_question_that_cannot_be_answered_is_told_why(tapshift, town, command, options, message):
    assert message in tapshift(command, *town, *PERIODS, *options).error


@pytest.mark.parametrize("clock_hour", [18, 12 + 48])
def test_a_day_that_is_running_or_was_cut_short_is_left_out(workspace, tmp_path, clock_hour):
    rows = taps(Period.parse("2025-01-06..2025-01-16").days())
    if clock_hour > 24:
        rows = rows.filter(pl.col("time") < datetime(2025, 1, 16, 12))
    rows.write_csv(tmp_path / "taps.csv")
    workspace.clock.time = workspace.clock.time.replace(
        2025, 1, 16 + clock_hour // 24, clock_hour % 24
    )
    load(workspace, LoadOptions(files=(tmp_path / "taps.csv",)))
    options = CompareOptions(baseline="2025-01-06..2025-01-12", current="2025-01-13..2025-01-16")
    report = compare(workspace, options)
    assert report.document["current_days"] == [date(2025, 1, 14), date(2025, 1, 15)]
    assert "2025-01-16" in report.notes[0]


def test_the_day_that_the_feed_was_turned_on_is_left_out(workspace, tmp_path):
    rows = taps(Period.parse("2025-01-07..2025-01-16").days())
    rows.filter(pl.col("time") > datetime(2025, 1, 7, 12)).write_csv(tmp_path / "taps.csv")
    load(workspace, LoadOptions(files=(tmp_path / "taps.csv",)))
    options = CompareOptions(baseline="2025-01-06..2025-01-12", current="2025-01-13..2025-01-16")
    baseline_days = compare(workspace, options).document["baseline_days"]
    assert baseline_days == [date(2025, 1, 8), date(2025, 1, 9)]


def test_a_summary_spells_a_mode_as_the_agency_does(tapshift, tmp_path):
    rows = taps(Period.parse("2025-01-21..2025-01-29").days())
    rows.with_columns(pl.col("mode").replace("bus", "BRT")).write_csv(tmp_path / "taps.csv")
    database = "--db", tmp_path / "db"
    tapshift("load", tmp_path / "taps.csv", "--timezone", "Europe/Lisbon", *database)
    found = tapshift("compare", *database, *PERIODS, "--mode", "BRT", "--format", "json").json()
    assert found["summary"].startswith("BRT entries went from 320 to 320 riders a day")
