from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tapshift.calendar import Calendar
from tapshift.service.simulator.demand import Disruption, Simulation
from tapshift.service.simulator.playing import zone_where_it_is_morning

LISBON = Calendar("Europe/Lisbon")
TOWN = Simulation(LISBON, stops=40, riders_a_day=20_000)
EIGHT = datetime(2025, 11, 12, 8, tzinfo=UTC)
HOUR = timedelta(hours=1)


def entries(day):
    taps = TOWN.taps(LISBON.start_of(day), LISBON.end_of(day))
    return taps.filter(action="entry")


def test_taps_do_not_depend_on_how_time_is_cut():
    cut = EIGHT + timedelta(minutes=71.5)
    parts = [TOWN.taps(EIGHT, cut), TOWN.taps(cut, EIGHT + 2 * HOUR)]
    assert_frame_equal(pl.concat(parts), TOWN.taps(EIGHT, EIGHT + 2 * HOUR))


def test_grouped_taps_hold_the_same_riders():
    single, grouped = TOWN.taps(EIGHT, EIGHT + HOUR), TOWN.grouped_taps(EIGHT, EIGHT + HOUR)
    assert grouped["riders"].sum() == single.height == single["id"].n_unique()
    assert set(grouped["id"]) <= set(single["id"])


def test_a_weekday_has_peaks_and_a_sunday_is_quiet():
    wednesday = entries(date(2025, 11, 12))
    by_hour = dict(wednesday.group_by(pl.col("time").dt.hour()).len().rows())
    assert wednesday.height == pytest.approx(20_000, rel=0.1)
    assert by_hour[8] > by_hour[11] < by_hour[17]
    assert 3 not in by_hour
    assert entries(date(2025, 11, 16)).height < 0.6 * wednesday.height


def test_a_closure_empties_its_stops_only_while_it_lasts():
    closed = Simulation(LISBON, disruptions=[Disruption(["M1-05"], 0, EIGHT, EIGHT + HOUR)])
    assert "M1-05" not in closed.taps(EIGHT, EIGHT + HOUR)["stop"]
    assert "M1-05" in closed.taps(EIGHT + HOUR, EIGHT + 2 * HOUR)["stop"]


@pytest.mark.parametrize("hour", range(0, 24, 5))
def test_it_is_always_morning_in_the_demo(hour):
    now = EIGHT.replace(hour=hour)
    assert now.astimezone(Calendar(zone_where_it_is_morning(now)).zone).hour == 9


@pytest.mark.parametrize("suffix", ["csv", "ndjson", "parquet"])
def test_a_simulated_file_loads_whole(tapshift, db, tmp_path, suffix):
    taps, stops = tmp_path / f"taps.{suffix}", tmp_path / "stops.csv"
    town = ["--stops", 40, "--riders", 20_000, "--days", 1, "--to", "2025-11-12"]
    assert tapshift("simulate", "--out", taps, "--stops-out", stops, *town).status == 0
    tapshift("load", taps, "--stops", stops, "--db", db, "--timezone", "Europe/Lisbon")
    counts = tapshift("counts", "--db", db, "--by", "zone", "--format", "csv").csv()
    assert counts["entries"].sum() == entries(date(2025, 11, 12)).height
    assert set(counts["zone"]) == {"Inner", "Outer"}
