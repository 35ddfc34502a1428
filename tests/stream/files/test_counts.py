import random
from datetime import date

import numpy as np
import polars as pl
import pytest

from tapshift.batch.salamanca.panel import Panel
from tapshift.service.operations.compare import CompareOptions, compare
from tapshift.service.operations.loads import UnloadOptions, remove
from tapshift.stream.files import spool, text
from tests.support.files import workbook
from tests.support.taps import stored


@pytest.mark.parametrize("order", ["time", "stop", "shuffled"])
def test_a_long_file_is_stored_a_part_at_a_time(workspace, load, monkeypatch, order):
    monkeypatch.setattr(spool, "ROWS_HELD", 150)
    monkeypatch.setattr(text, "_FIRST_BLOCK_BYTES", 2000)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 2000)
    chance = random.Random(5)
    counts = {
        (f"2025-02-{day:02}T{hour:02}:00+00:00", stop): chance.randrange(1, 99)
        for day in range(1, 9)
        for hour in range(24)
        for stop in "ABC"
    }
    rows = [(*key, riders) for key, riders in counts.items()]
    rows = pl.DataFrame(rows + rows[100:103], ["time", "stop", "count"], orient="row")
    rows = (
        rows.sample(fraction=1, shuffle=True, seed=1) if order == "shuffled" else rows.sort(order)
    )
    load(rows.with_columns(count=7).unique().write_csv())
    assert load(rows.write_csv()).document["repeated"] == 3
    assert stored(workspace) == counts


def hourly(cell, stops="AB", days=range(3, 6)):
    """Three hours a day at each stop. `cell` may give something other than 100."""
    rows = (
        (f"2025-02-{day:02} {hour:02}:00", stop, cell(day, hour, stop))
        for day in days
        for hour in (8, 9, 10)
        for stop in stops
    )
    return [
        ("time", "stop", "count"),
        *((*row[:2], 100 if row[2] is None else row[2]) for row in rows),
    ]


def csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def gaps(workspace, kind="stop", minutes=60):
    history, calendar = workspace.history, workspace.history.calendar()
    span = calendar.start_of(date(2025, 2, 4)), calendar.end_of(date(2025, 2, 4))
    grid = history.heard([kind], minutes, *span)
    rows, columns = np.nonzero(np.isnan(grid.values))
    times = grid.intervals["time"].dt.hour()
    return {
        (times[int(row)], grid.stops[column]) for row, column in zip(rows, columns, strict=True)
    }


@pytest.mark.parametrize("marker", ["-1", "<5", "", "NA", "=NA()"])
def test_an_unknown_count_is_missing_and_not_zero(workspace, load, marker):
    rows = hourly(lambda *key: marker if key == (4, 9, "A") else 0 if key == (4, 9, "B") else None)
    report = load(workbook(rows) if "=" in marker else csv(rows), missing=["-1"])
    assert gaps(workspace) == {(9, "A")}
    assert gaps(workspace, minutes=1440) == {(3, "A")}
    assert gaps(workspace, "network") == {(9, "network:")}
    assert "1 unknown count" in report.notes[0]


def test_a_small_unknown_part_leaves_a_sum_standing(workspace, load):
    small = {(day, 8, "A"): 1 for day in (3, 5)} | {(4, 8, "A"): "<5"}
    load(csv(hourly(lambda *key: small.get(key))))
    assert gaps(workspace) == {(8, "A")}
    assert gaps(workspace, minutes=1440) == gaps(workspace, "network") == set()


def test_an_unknown_count_can_be_supplied_and_replaces_none(workspace, load):
    unknown = csv(hourly(lambda *key: "NA" if key == (4, 9, "A") else None))
    first = load(unknown).document["load"]
    load("time,stop,exits\n2025-02-04 09:00,A,70\n")
    assert gaps(workspace) == {(9, "A")}
    supplied = load("time,stop,count\n2025-02-04 09:00,A,90\n").document["load"]
    again = load(unknown).document["load"]
    assert not gaps(workspace)
    assert stored(workspace)["2025-02-04T09:00+00:00", "A"] == 90
    for number, left in ((supplied, {(9, "A")}), (again, {(9, "A")}), (first, set())):
        remove(workspace, UnloadOptions(load=str(number)))
        assert gaps(workspace) == left


def test_a_card_in_the_stops_column_is_not_kept_as_unknown(workspace, load):
    load(csv([*hourly(lambda *key: None), ("2025-02-04 09:00", "4929123456781234", "A")]))
    assert not gaps(workspace)


def test_a_comparison_leaves_out_a_stops_unknown_days(workspace, load):
    load(
        csv(
            hourly(
                lambda day, _, stop: "NA" if (day, stop) == (12, "A") else None, days=range(3, 15)
            )
        )
    )
    periods = {"baseline": "2025-02-04..2025-02-06", "current": "2025-02-11..2025-02-13"}
    compared = compare(workspace, CompareOptions(**periods)).document
    assert compared["places"]["change"].to_list() == [0, 0]
    assert compared["total"]["change"] == 0
    assert compared["profiles"]["current"].list.get(9).to_list() == [100, 100]


def test_clusters_take_a_usual_count_for_an_unknown_one(workspace, load):
    load(csv(hourly(lambda *key: "NA" if key == (4, 9, "B") else None)))
    calendar = workspace.history.calendar()
    span = calendar.start_of(date(2025, 2, 3)), calendar.end_of(date(2025, 2, 5))
    panel = Panel.of(workspace.history.grid(["stop"], 60, *span)).during([8, 9, 10])
    assert panel.values.tolist() == [[[100, 100]] * 3] * 3


def test_a_file_may_know_no_count_at_all(workspace, load):
    load(csv(hourly(lambda *key: None, days=[3, 5])))
    load(csv(hourly(lambda *key: "NA", days=[4])))
    assert len(gaps(workspace)) == 6
