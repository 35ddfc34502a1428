"""The page on Bogotá's quarter-hourly counts, which end in 2016."""

from datetime import date, timedelta

import polars as pl
import pytest
from playwright.sync_api import expect

from benchmarks.cities import BOGOTA
from tests.support.browser import VIEWS
from tests.support.needs import real_data

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]


@pytest.fixture(scope="module")
def service(start):
    real_data(BOGOTA.name)
    return start("serve", "--cluster-count", 2, load=BOGOTA.load_arguments())


def test_now_shows_the_newest_day_and_says_that_it_is_old(tab):
    service_day = (pl.col("time") - timedelta(hours=3)).dt.date()
    riders = BOGOTA.counts().filter(service_day == date(2016, 6, 30))["count"].sum()
    view = tab.open("now")

    expect(view.locator("h1")).to_have_text("Thursday 30 June 2016Not live")
    expect(tab.figure("Riders that day")).to_have_text(f"{riders:,}")


def test_the_heat_map_holds_each_hours_riders_on_a_log_scale(tab):
    closure = "baseline=2016-02-03..2016-02-03&current=2016-02-10..2016-02-10&only=05002"
    tab.open(f"compare/hours?{closure}")
    before, during = (traces[0]["z"][0] for traces in tab.traces("most changed"))

    rows = BOGOTA.counts().filter(pl.col("time").dt.date() == date(2016, 2, 3), stop="05002")
    peak = rows.group_by(pl.col("time").dt.hour()).agg(pl.sum("count"))["count"].max()
    assert 10 ** max(before) - 1 == pytest.approx(peak)
    assert max(usual - closed for usual, closed in zip(before, during, strict=True)) > 1


@pytest.mark.parametrize("address", VIEWS)
def test_every_view_is_drawn(tab, service, address):
    tab.check_drawn(service, address)
