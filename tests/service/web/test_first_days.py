"""A new service: empty at first, then learning from taps at stops that have no coordinates."""

from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.browser import VIEWS

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def service(start):
    return start("serve", "--timezone", "Asia/Kolkata")


def test_an_empty_database_says_how_to_begin_and_fills_in_when_taps_arrive(tab, service):
    for address in VIEWS:
        advice = "No incidents so far" if address == "incidents" else "tapshift load"
        expect(tab.open(address)).to_contain_text(advice)

    view = tab.open("now")
    times = [datetime.now(UTC) - timedelta(hours=hours) for hours in range(4 * 24)]
    taps = [{"time": time.isoformat(), "stop": stop} for time in times for stop in "ABB"]
    service.post_taps([*taps, {"time": "1970-01-01T00:00Z", "stop": "A"}])
    tab.refresh()
    expect(view.locator(".notice")).to_contain_text("Still learning")
    expect(tab.card("Feed health")).to_contain_text("was rejected")

    tab.open("compare")
    expect(tab.card("Every stop").locator("tbody tr")).to_have_count(2)
    expect(view.locator(".map")).to_have_count(0)
    expect(tab.open("compare/patterns")).to_contain_text("Too little data to tell")


def test_every_view_says_that_detection_has_stopped_until_it_works_again(tab):
    banner = tab.page.locator("#health")
    tab.open("compare")
    tab.forgive("503")
    stopped = {"error": "detection has stopped"}
    tab.page.route("**/readyz", lambda route: route.fulfill(status=503, json=stopped))
    tab.refresh()
    expect(banner).to_have_text("Detection has stopped.")
    tab.page.unroute_all()
    tab.refresh()
    expect(banner).to_be_empty()
