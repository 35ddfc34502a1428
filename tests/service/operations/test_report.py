"""The report of a small town, against sums made from its rows."""

import re
from datetime import date, datetime, timedelta
from io import BytesIO
from zipfile import ZipFile

import polars as pl
import pytest
from pytest import approx

from tapshift.errors import InputError, NotEnoughDataError
from tapshift.incidents import Mark
from tapshift.periods import Period
from tapshift.service.operations.counts import CountsOptions, counts
from tapshift.service.operations.load import LoadOptions, load
from tapshift.service.operations.report import ReportOptions, report
from tapshift.service.reporting.gathering import gather
from tapshift.service.reporting.page import as_html
from tapshift.service.reporting.summary import summary
from tapshift.service.reporting.workbook import as_workbook
from tapshift.store.incidents import read_incidents
from tests.support.alerting import ended, incident, store
from tests.support.planning import NAMES, load_counts
from tests.support.ridership import LISBON, as_rows, at, daily, sampled, scaled, true_means

WEEK = Period(date(2025, 1, 27), date(2025, 2, 2))
MEANS = true_means(28, stops=6)
COUNTS = sampled(MEANS, noise=0.01)


def rows_in(grid, period):
    rows = as_rows(grid).with_columns(day=LISBON.service_days(pl.col("time")))
    return rows.filter(pl.col("day").is_between(period.first, period.last))


@pytest.mark.usefixtures("history_searched")
def test_a_week_has_the_figures_of_its_rows(workspace, tmp_path):
    grid = scaled(scaled(COUNTS, 1.1, at(21, 3)), 0.5, at(21, 3), stops=slice(2, 3))
    load_counts(workspace, tmp_path, grid)
    found, rows = gather(workspace, WEEK), rows_in(grid, WEEK)
    before = rows_in(grid, found.before)["count"].sum()

    assert found.network["riders"] == rows["count"].sum() == found.of_kind("mode")["riders"].sum()
    assert found.network["before"] == before and found.network["vs_last_year"] is None
    assert found.network["vs_before"] == approx(rows["count"].sum() / before - 1, abs=1e-4)
    blue = rows.filter(pl.col("stop") <= "s002")["count"].sum()
    assert found.of_kind("line").filter(id="Blue")["riders"].item() == blue
    working = rows.filter(pl.col("day").dt.weekday() <= 5)
    assert found.average_days.row(0)[:3] == ("weekday", 5, round(working["count"].sum() / 5))
    hours = working.group_by(pl.col("time").dt.hour()).agg(pl.sum("count") / 5)
    assert (found.peak["hour"], found.peak["riders"]) == approx(
        hours.top_k(1, by="count").row(0), abs=0.5
    )
    assert found.movers.row(0, named=True)["id"] == "s002"
    assert found.movers["change"][0] == approx(-0.45, abs=0.02)

    # Its expectation is the one that alerts use.
    baseline = workspace.baselines.of(WEEK.last)
    judged = sum(group.each.expected[:, group.counted].sum() for group in baseline.groups)
    assert found.days["expected"][-1] == approx(judged, abs=1)
    assert found.network["expected"] == approx(found.days["expected"].sum(), abs=4)

    page = as_html(found).decode()
    assert f"{found.network['riders']:,}" in page and "&lt;img src=x" in page
    assert not re.search(r"<img|<script|https?://|\bNone\b|\bnan\b", page)
    book = as_workbook(found)
    sheets = pl.read_excel(BytesIO(book), sheet_name=["Days", "Stops"])
    assert sheets["Days"]["Day"].to_list() == WEEK.days()
    assert sheets["Days"]["Riders"].sum() == sheets["Stops"]["Riders"].sum() == rows["count"].sum()
    assert set(sheets["Stops"]["Name"]) == set(NAMES)
    with ZipFile(BytesIO(book)) as parts:
        assert not any(re.search(b"<f[ >]|<hyperlink", parts.read(one)) for one in parts.namelist())


@pytest.mark.usefixtures("history_searched")
def test_neither_missing_days_nor_the_calendar_pass_for_a_change(workspace, tmp_path):
    rows = as_rows(scaled(COUNTS, 0, at(22, 3), at(23, 12)))
    load_counts(workspace, tmp_path, rows)
    found = gather(workspace, Period(date(2025, 1, 25), date(2025, 1, 31)))
    assert found.days["data"].to_list()[2:6] == ["whole", "missing", "partial", "whole"]
    for change in "vs_before", "vs_expected":
        assert found.network[change] == approx(0, abs=0.015)
    assert found.network["expected"] is None and found.movers.is_empty()
    assert "5 of 7 days in full, only part of 1 day and none of 1 day" in summary(found)[-1]


@pytest.mark.usefixtures("history_searched")
def test_each_lost_rider_is_in_one_report_and_only_once(workspace, tmp_path):
    # Closed on a Sunday and a Monday. Half of its riders went next door.
    start, end = at(20, 3), at(22, 3)
    grid = scaled(COUNTS, 0, start, end, stops=slice(3, 4))
    sunday, monday = daily(MEANS).between(start, end).values[:, 3].tolist()
    load_counts(workspace, tmp_path, grid, minutes=1440)
    closure = incident(start + timedelta(days=1), since=start, observed=0, expected=sunday + monday)
    shut = closure.stops[0].model_copy(update={"stop": "s003"})
    gain = {"stop": "s004", "direction": "up", "observed": 400 + (sunday + monday) / 2}
    closure = closure.model_copy(update={"stops": (shut, shut.model_copy(update=gain))})
    false = Mark(verdict="false-alarm", note="", user="a")
    others = [
        incident(at(21, 12), id="shift", kind="shift"),
        incident(at(21, 12), id="false", mark=false),
        incident(at(21, 12), id="feed", kind="feed", stops=()),
    ]
    store(workspace, closure, ended(closure, end + timedelta(days=2)), *others)

    first = gather(workspace, Period(date(2025, 1, 26), date(2025, 1, 26)))
    second = gather(workspace, Period(date(2025, 1, 27), date(2025, 1, 29)))
    assert (first.riders_lost, second.riders_lost) == approx((sunday / 2, monday / 2), rel=0.06)
    assert first.riders_lost + second.riders_lost == approx((sunday + monday) / 2, abs=2)
    assert "397 riders went uncounted in 1 data fault" in summary(second)[-1]
    assert f"true total is about {397 / second.network['riders']:.1%} higher" in summary(second)[2]
    assert second.peak is None and second.completeness.silent_days == 1
    began = pl.read_excel(BytesIO(as_workbook(second)), sheet_name="Incidents")["Since"][0]
    assert began == datetime(2025, 1, 26, 3)
    assert "no peak hour" in as_html(second).decode()


@pytest.mark.usefixtures("history_searched")
def test_a_late_upload_loses_no_riders_even_if_it_comes_after_the_period(workspace, tmp_path):
    load_counts(workspace, tmp_path, COUNTS.between(None, at(3, 3)), minutes=1440)
    alone = incident(at(1, 12), names=["Marly"])
    shared = incident(at(0, 12), names=["Marly", "Shut"], id="two", observed=6, expected=800)
    for drop in shared, alone:
        backlog = {"direction": "up", "observed": 797, "late_since": drop.since}
        stops, later = [drop.stops[0].model_copy(update=backlog)], drop.since + timedelta(days=1)
        rise = incident(later, id=f"{drop.id} rise", kind="surge", stops=stops, observed=797)
        store(workspace, ended(drop, drop.opened_at), rise)
    found = gather(workspace, Period(date(2025, 1, 6), date(2025, 1, 7)))
    assert found.disruptions.select("where", "riders").rows() == [("Shut", -397)]
    assert found.incidents.filter("late_upload")["riders"].to_list() == [-397, 397]
    page = as_html(found).decode()
    assert "Taps at Marly were probably uploaded late" in page and "uncounted" not in page


@pytest.mark.usefixtures("history_searched")
def test_a_day_of_exits_alone_or_of_unknown_counts_is_not_whole(workspace, tmp_path):
    rows = as_rows(daily(COUNTS.between(None, at(14, 3))))
    day, riders = pl.col("time").dt.day(), pl.col("count")
    unknown = day.is_in([8, 14]) & (pl.col("stop") == "s005")
    entries = pl.when(unknown).then(pl.lit("NA")).otherwise((riders * (day != 16)).cast(str))
    rows = rows.select(pl.col("time").dt.date(), "stop", entries=entries, exits=riders)
    rows.write_csv(file := tmp_path / "counts.csv")
    load(workspace, LoadOptions(files=(file,), missing=("NA",)))
    found = gather(workspace, Period(date(2025, 1, 13), date(2025, 1, 19)))
    assert found.days.filter(data="partial")["day"].dt.day().to_list() == [14, 16]
    assert found.network["vs_before"] == approx(0, abs=0.015)
    assert found.completeness.unknown_days == 1
    assert found.network["before"] is None and "in total" not in as_html(found).decode()
    assert found.of_kind("stop")["before"].null_count() == 1


def test_loaded_history_is_replayed_once_until_its_counts_change(workspace, tmp_path, monkeypatch):
    start, end, day = at(15, 3), at(16, 3), Period(date(2025, 1, 21), date(2025, 1, 21))
    grid = scaled(COUNTS, 0, start, end, stops=slice(3, 4)).between(at(6, 3), end)
    load_counts(workspace, tmp_path, grid, minutes=1440)
    found = gather(workspace, day)
    assert found.riders_lost == approx(MEANS.between(start, end).values[:, 3].sum(), rel=0.1)
    assert found.incidents.select("where", "in_part").rows() == [(NAMES[3], False)]
    with workspace.database.read() as reader:
        assert not read_incidents(reader, hindsight=True)

    monkeypatch.setattr("tapshift.service.reporting.findings._replayed", lambda *_: [])
    assert gather(workspace, day).incidents.equals(found.incidents)
    found_again = rows_in(COUNTS, day).filter(stop="s003").drop("day")
    load_counts(workspace, tmp_path, found_again, minutes=1440)
    assert gather(workspace, day).incidents.is_empty()


@pytest.mark.usefixtures("history_searched")
def test_the_first_days_make_a_report_and_bad_requests_are_refused(workspace, tmp_path):
    load_counts(workspace, tmp_path, COUNTS.between(None, at(2, 3)))
    january = {"first": date(2025, 1, 1), "last": date(2025, 1, 31)}
    for name in "first.html", "first.XLSX":
        said = report(workspace, ReportOptions(**january, out=tmp_path / name)).document["summary"]
        assert "on the 2 days with data" in said and "expected" not in said
        assert (tmp_path / name).stat().st_size
    with pytest.raises(InputError, match=r"must end in \.html or \.xlsx"):
        report(workspace, ReportOptions(**january, out=tmp_path / "a.pdf"))
    with pytest.raises(InputError, match="cannot write"):
        report(workspace, ReportOptions(**january, out=tmp_path / "nowhere/a.html"))
    with pytest.raises(NotEnoughDataError, match=r"has 2025-01-06\.\.2025-01-07"):
        gather(workspace, WEEK)


def test_counts_by_month_for_a_day_type_with_names(workspace, tmp_path):
    grid = sampled(true_means(14, stops=6, first=date(2025, 4, 21)))
    load_counts(workspace, tmp_path, grid)
    asked = {"every": "month", "only": "s000", "names": True}
    rows = counts(workspace, CountsOptions(**asked, day_type="weekday")).rows
    days = daily(grid).values[:, 0]  # 25 April and 1 May are holidays.
    assert rows["entries"].to_list() == [days[[0, 1, 2, 3, 7, 8, 9]].sum(), days[11]]
    assert rows["name"].to_list() == [NAMES[0]] * 2
    plain = counts(workspace, CountsOptions())
    assert plain.rows.columns == ["time", "stop", "entries", "exits"]
    assert plain.blocks[0].table["name"][0] in NAMES
