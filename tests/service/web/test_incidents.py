"""Incidents on the page, as a controller meets them."""

import re

import pytest
from playwright.sync_api import expect

from tapshift.notices import Cause
from tests.support.alerting import Desk, ended, incident, store
from tests.support.town import DAY, HOUR, Town, at

pytestmark = pytest.mark.xdist_group("browser")


FIGURES = "observed", "expected"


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
    evidence = tab.rows("Observed against expected")
    [[*_, expected, observed]] = tab.traces("Observed against expected")
    assert (observed["y"], expected["y"]) == tuple(evidence[name].to_list() for name in FIGURES)
    tab.open("now")
    expect(tab.figure("Unusual stops")).to_have_text("2")


def test_an_old_incident_has_its_date_and_keeps_the_focus_as_it_is_acted_on(tab, workspace):
    store(workspace, incident(at(12, 12) - DAY))
    view = tab.open("incident/drop-1")
    expect(tab.figure("opened")).to_contain_text("11 Nov 2025")

    view.get_by_label("Your name").press_sequentially("Ana <b>")
    view.get_by_role("button", name="Acknowledge").press("Enter")
    expect(tab.card("History")).to_contain_text("Ana <b>")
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


def test_a_name_is_replaced_by_typing_over_it_also_across_a_refresh(tab, site, workspace):
    store(workspace, incident(at(12, 12)))
    name = tab.open("incident/drop-1").get_by_label("Your name")
    name.fill("Ana")
    tab.page.keyboard.press("Tab")
    tab.page.keyboard.press("Shift+Tab")  # Which selects all of it.
    site.post("/v1/alerts/ack", id="drop-1")
    tab.refresh()
    expect(tab.card("History")).to_contain_text("Acknowledged")
    tab.page.keyboard.type("Rui")
    expect(name).to_have_value("Rui")


def test_deliveries_show_what_each_target_answered(tab, workspace, receivers):
    hook, manager, chat = receivers(), receivers(), receivers()
    manager.status = 503
    desk = Desk(
        workspace,
        webhook=hook.url,
        alertmanager=f"http://{manager.address}",
        notify=f"json://{chat.address}/hook",
    )
    desk.record(incident(desk.now))
    desk.deliver()
    tab.open("incident/drop-1")
    rows = tab.card("Deliveries").locator("tbody tr")
    expect(rows.filter(has_text="Delivered")).to_have_count(2)
    expect(rows.filter(has_text="Waiting")).to_contain_text(re.compile("1 attempt: .*503"))
    assert "/hook" not in tab.card("Deliveries").inner_text()  # A path may be a secret.

    manager.status = 200
    desk.deliver(minutes=5)
    tab.refresh()
    expect(rows.filter(has_text="Delivered")).to_have_count(3)
    assert len(hook.events) == len(chat.events) == 1


def test_more_incidents_than_a_page_are_all_reached_and_all_downloaded(tab, workspace):
    opened = [incident(at(1, 0) + n * HOUR, [f"Stop {n}"], id=f"drop-{n}") for n in range(53)]
    store(workspace, *opened[-2:], *(ended(one, one.opened_at) for one in opened[:-2]))
    view = tab.open("incidents")
    listed = tab.card("53 incidents, 2 open").locator("li")
    expect(listed).to_have_count(50)
    expect(listed.first).to_contain_text("Stop 52")
    assert tab.rows("53 incidents")["id"].to_list() == [one.id for one in reversed(opened)]

    view.get_by_role("link", name="Show older ones").press("Enter")
    expect(listed).to_have_count(53)
    expect(listed.last).to_contain_text("Stop 0.")
    view.get_by_label("State").select_option("true")
    expect(tab.card("2 incidents").locator("li")).to_have_count(2)


def test_an_empty_list_is_no_all_clear_until_the_history_has_been_searched(tab):
    searching = {"Tapshift-Notes": '["Still being searched."]'}
    tab.page.route("**/v1/alerts?*", lambda route: route.fulfill(json=[], headers=searching))
    view = tab.open("incidents")
    expect(view.locator(".notice")).to_have_text("Still being searched.")
    expect(view.locator(".state.good")).to_have_count(0)
    tab.page.unroute_all()
    tab.refresh()
    expect(view.locator(".state.good")).to_contain_text("No incidents so far")
    expect(view.locator(".notice")).to_have_count(0)


def test_an_address_that_names_nothing_gets_plain_words_and_a_way_on(tab):
    tab.forgive("40[04]")
    expect(tab.open("incident/gone")).to_contain_text("There is no incident 'gone'")
    expect(tab.open("incident/")).to_contain_text("No incidents so far")
    view = tab.open("incidents?kind=bogus")
    expect(view.locator(".state p")).to_have_text("“bogus” cannot be used as the kind.")
    view.get_by_role("link", name="Start again").click()
    expect(view).to_contain_text("No incidents so far")


def test_one_found_afterwards_says_so_shows_its_cause_and_can_be_marked(tab, workspace):
    cause = Cause(id="1", header="<b>Flood</b>", description="Use the bus.")
    past = incident(at(11, 12), resolved_at=at(11, 13), causes=[cause], found_afterwards=True)
    store(workspace, past)
    expect(tab.open("incidents")).to_contain_text("Found afterwards")
    view = tab.open("incident/drop-1")
    expect(view).to_contain_text("Service alert · <b>Flood</b> · Use the bus.")
    view.get_by_role("button", name="Mark as mistaken").click()
    dialog = tab.page.get_by_role("dialog")
    dialog.get_by_role("combobox").select_option("Data fault")
    dialog.get_by_label("Note").fill("Gates open")
    dialog.get_by_role("button", name="Mark").click()
    expect(view).to_contain_text("Marked as a data fault by the web page: Gates open")
