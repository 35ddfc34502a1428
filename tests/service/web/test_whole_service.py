"""Every view of the demo and of real cities, served by `tapshift` itself with all its jobs."""

import pytest
from playwright.sync_api import expect

from benchmarks.cities import BOGOTA, CHICAGO
from tests.support.browser import VIEWS, Tab
from tests.support.needs import eventually, real_data
from tests.support.running import Service

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser"), pytest.mark.timeout(900)]


def check_every_view(tab, service, but=()):
    paths = "/v1/forecast/served?days=1", "/v1/clusters?stored=true"
    eventually(lambda: all(service.http.get(path).is_success for path in paths), 600)
    for address in VIEWS.keys() - set(but):
        tab.check_drawn(address)
    assert tab.take_faults() == []


def test_the_demo_shows_a_closure_and_a_shift_as_they_happen(browser, tmp_path, request):
    demo = Service(["demo", "--port", 0], tmp_path / "demo.log")
    request.addfinalizer(demo.stop)
    eventually(lambda: {"drop", "shift"} <= {each["kind"] for each in demo.get("/v1/alerts")}, 240)
    tab = Tab(browser.new_context(), demo.url)
    request.addfinalizer(tab.page.close)
    expect(tab.open("now").locator("h1")).to_contain_text("Live")
    counted = tab.card("Feed health").locator("tbody tr").last.locator("td.number").first
    expect(counted).not_to_have_text(counted.inner_text())  # By the page's own timer.
    check_every_view(tab, demo)


@pytest.mark.parametrize("city", [BOGOTA, CHICAGO], ids=lambda city: city.name)
def test_every_view_of_a_real_city_is_drawn(browser, tapshift, serve, db, city, request):
    real_data(city.name)
    tapshift("load", *city.load_arguments(), "--db", db)
    service = serve("--cluster-count", 2)
    tab = Tab(browser.new_context(), service.url)
    request.addfinalizer(tab.page.close)
    check_every_view(tab, service, but=["compare/hours"] * (city is CHICAGO))
