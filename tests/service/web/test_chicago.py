"""The page on Chicago's daily counts."""

import pytest
from playwright.sync_api import expect

from benchmarks.cities import CHICAGO
from tests.support.browser import VIEWS
from tests.support.needs import real_data

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]

PANDEMIC = "baseline=2019-10-01..2019-10-31&current=2020-05-01..2020-05-31"


@pytest.fixture(scope="module")
def service(start):
    real_data(CHICAGO.name)
    return start("serve", "--cluster-count", 2, load=CHICAGO.load_arguments())


def test_typed_dates_show_the_pandemics_fall(tab):
    tab.open("compare")
    days = ["2019-10-01", "2019-10-31", "2020-05-01", "2020-05-31"]
    for field, day in zip(tab.page.locator("input[type=date]").all(), days, strict=True):
        field.fill(day)

    expect(tab.page).to_have_url(f"{tab.url}/#/compare?{PANDEMIC}")
    expect(tab.figure("likely")).to_have_text("\N{MINUS SIGN}89%")
    expect(tab.card("Every stop").locator("tbody tr").first).to_contain_text("Merchandise Mart")
    tab.forgive("400|413")  # A slow typist passes through periods that are refused.


def test_a_pattern_has_a_line_for_each_day_and_its_own_period_is_strong(tab):
    tab.open(f"compare/patterns?{PANDEMIC}")
    (pale, strong), *_ = tab.traces("patterns")

    assert (strong["x"].count(None), pale["x"].count(None)) == (15, 12)
    first_day = strong["y"][: strong["y"].index(None)]
    assert first_day == sorted(first_day)
    opacity = [float(trace["line"]["color"].split(",")[-1][:-1]) for trace in (pale, strong)]
    assert opacity[1] > 2 * opacity[0]


def test_the_twenty_most_and_least_changed_stand_side_by_side(tab):
    tab.open(f"compare/places?{PANDEMIC}")
    falls = {}
    for extreme in ("most", "least"):
        [[before, after]] = tab.traces(f"20 {extreme} changed stops")
        falls[extreme] = [1 - now / then for then, now in zip(before["x"], after["x"], strict=True)]

    assert len(falls["most"]) == len(falls["least"]) == 20
    assert min(falls["most"]) > max(falls["least"])


def test_hours_are_not_offered_for_daily_counts(tab):
    expect(tab.open("compare/hours")).to_contain_text("daily counts only")
    expect(tab.page.get_by_label("From the hour")).to_have_count(0)


@pytest.mark.parametrize("address", [view for view in VIEWS if view != "compare/hours"])
def test_every_view_is_drawn(tab, service, address):
    tab.check_drawn(service, address)
