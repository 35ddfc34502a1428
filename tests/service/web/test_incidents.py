"""Incidents on the page, as a controller meets them."""

import pytest
from playwright.sync_api import expect

from tests.support.alerting import incident, store
from tests.support.town import DAY, HOUR, Town, at

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def service(site, workspace):
    site.show(workspace)
    return site


def test_a_station_that_reopens_is_shown_as_back_with_the_time(tab, workspace, tmp_path):
    town = Town(workspace, tmp_path)
    town.load(at(3, 3), at(12, 9))
    town.change(["M05"], 0, at(12, 10), at(12, 11))
    town.change(["M06", "M07"], 0, at(12, 10))
    (closure,) = town.live(at(12, 13), 4 * HOUR)

    view = tab.open(f"incident/{closure.id}")
    expect(view.locator(".lead")).to_contain_text("back to normal at Station M05 by 11:00")
    for card in ("Affected stops", "Stop by stop"):
        expect(tab.card(card).locator(".badge")).to_have_text("Back since 12 Nov 2025, 11:00")
        expect(tab.card(card).locator(".change.down")).to_have_count(2)
    expect(tab.card("History").locator("li").last).to_contain_text("11:00Station M05")
    tab.open("now")
    expect(tab.figure("Unusual stops")).to_have_text("2")


def test_an_old_incident_has_its_date_and_keeps_the_focus_as_it_is_acted_on(tab, workspace):
    store(workspace, incident(at(12, 12) - DAY))
    view = tab.open("incident/drop-1")
    expect(tab.figure("opened")).to_contain_text("11 Nov 2025")

    view.get_by_role("button", name="Acknowledge").press("Enter")
    expect(view.get_by_role("button", name="Acknowledged")).to_be_focused()

    accept = view.get_by_role("button", name="Accept as the new normal")
    accept.press("Enter")
    tab.page.keyboard.press("Escape")
    expect(accept).to_be_focused()
    accept.press("Enter")
    tab.page.get_by_role("dialog").get_by_role("button", name="Accept").press("Enter")
    expect(tab.card("History").locator("strong")).to_have_text(
        ["Opened", "Acknowledged", "Accepted"]
    )
    expect(view.locator(":focus")).to_contain_text("Drop in riders")


def test_an_address_that_names_nothing_gets_plain_words_and_a_way_on(tab):
    tab.forgive("40[04]")
    expect(tab.open("incident/gone")).to_contain_text("There is no incident 'gone'")
    expect(tab.open("incident/")).to_contain_text("No incidents so far")
    view = tab.open("incidents?kind=bogus")
    expect(view.locator(".state p")).to_have_text("“bogus” cannot be used as the kind.")
    view.get_by_role("link", name="Start again").click()
    expect(view).to_contain_text("No incidents so far")
