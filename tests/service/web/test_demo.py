"""The page on the demo: a live feed, a closure under way and a lasting shift."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import VIEWS, wait_for_models
from tests.support.needs import eventually
from tests.support.receiver import Receiver

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def service(start):
    receiver = Receiver()
    demo = start("demo", "--webhook", receiver.url)
    eventually(lambda: {"drop", "shift"} <= {each["kind"] for each in demo.get("/v1/alerts")}, 240)
    yield demo
    receiver.close()


def incident_of(service, kind):
    return service.get("/v1/alerts", kind=kind)[0]


def test_the_html_alone_lists_the_open_incidents(service):
    html = service.http.get("/").text
    assert f'href="#/incident/{incident_of(service, "drop")["id"]}"' in html
    assert incident_of(service, "drop")["stops"][0]["name"] in html


def test_now_leads_with_the_closure_and_marks_its_stops_on_the_map(tab, service):
    closure = incident_of(service, "drop")
    closed = {stop["name"] for stop in closure["stops"] if stop["direction"] == "down"}
    view = tab.open("now")

    first = view.locator(".card").first.locator(".incidents a")
    expect(first.filter(has_text="Drop in riders").first).to_contain_text(closure["since"][11:16])
    assert closed & set(view.locator(".map-label").all_inner_texts())
    falling = tab.card("Furthest from expected").locator("tr:has(.change.down) a")
    assert closed <= set(falling.all_inner_texts())
    expect(tab.figure("Feed")).to_have_text("Receiving")


def test_a_stop_on_the_map_has_a_tip_and_leads_to_its_forecast(tab):
    canvas = tab.open("now").locator("canvas")
    box = canvas.bounding_box()
    centre = {"x": box["width"] / 2, "y": box["height"] / 2}
    tab.page.add_style_tag(content=".map-label { pointer-events: none }")
    canvas.hover(position=centre)
    expect(tab.page.locator(".map-tip")).to_contain_text("expected")
    canvas.click(position=centre)
    expect(tab.page).to_have_url(re.compile(r"#/forecast\?stop="))
    tab.settled()
    tab.forgive("409")


def test_a_refresh_keeps_scroll_focus_sorting_and_zoom(tab):
    tab.open("now")
    scale = tab.page.locator(".map-scale")
    whole = scale.get_attribute("style")
    tab.page.get_by_label("Zoom in").click()
    expect(scale).not_to_have_attribute("style", whole)
    zoomed = scale.get_attribute("style")
    header = tab.card("Furthest from expected").get_by_role("button", name="Expected")
    header.scroll_into_view_if_needed()
    header.press("Enter")
    scrolled = tab.page.evaluate("scrollY")
    counted = tab.card("Feed health").locator("tbody tr").last.locator("td.number").first
    before = counted.inner_text()

    expect(counted).not_to_have_text(before)  # By the page's own timer.

    expect(header).to_be_focused()
    expect(tab.card("Furthest from expected").locator("th[aria-sort]")).to_have_text("Expected")
    assert scale.get_attribute("style") == zoomed
    assert tab.page.evaluate("scrollY") == pytest.approx(scrolled, abs=80)
    assert scrolled > 200


def test_an_outage_leaves_the_last_view_marked_as_old_until_it_is_over(tab):
    view = tab.open("now")
    tab.page.route("**/v1/**", lambda route: route.abort())
    tab.refresh()
    expect(view.locator(".notice")).to_contain_text("may be out of date")
    expect(tab.card("Across the network")).to_be_visible()

    tab.page.unroute_all()
    tab.refresh()
    expect(view.locator(".notice")).to_have_count(0)
    tab.forgive("ERR_FAILED")


def test_a_notification_link_shows_the_evidence_and_the_delivery(tab, service):
    closure = incident_of(service, "drop")
    view = tab.open(f"incident/{closure['id']}")

    [[expected, observed]] = tab.traces("Observed against expected")
    assert observed["y"][-1] < 0.1 * expected["y"][-1]
    expect(tab.card("Deliveries")).to_contain_text("Delivered")
    expect(tab.card("History")).to_contain_text("Opened")
    assert closure["stops"][0]["name"] in tab.download("Affected stops")

    view.get_by_label("Your name").press_sequentially("Ana <b>")
    tab.refresh()
    tab.settled()
    tab.page.keyboard.type("Sá")
    view.get_by_role("button", name="Acknowledge").press("Enter")
    expect(tab.card("History")).to_contain_text("Acknowledged")
    expect(tab.card("History")).to_contain_text("Ana <b>Sá")
    assert incident_of(service, "drop")["acknowledged_at"]


def test_compare_opens_on_the_shift_and_writes_its_periods_into_the_address(tab, service):
    [watch] = service.get("/v1/watches")
    tab.open("compare")

    assert f"current={watch['current_days'][0]}..{watch['current_days'][-1]}" in tab.page.url
    tab.page.get_by_role("link", name="Patterns").click()
    tab.settled()
    for stop in incident_of(service, "shift")["stops"]:
        expect(tab.card("Which changed rank")).to_contain_text(stop["name"])


def test_each_choice_goes_into_the_address_and_the_answer(tab):
    tab.open("compare")
    tab.page.get_by_label("Compare each").select_option("line")
    expect(tab.card("Every line")).to_contain_text("T1")
    tab.page.get_by_label("From the hour").select_option("07")
    expect(tab.page).to_have_url(re.compile("by=line.*hours=07-10"))
    tab.settled()
    assert tab.download("Every line").startswith("line,")

    tab.page.go_back()
    expect(tab.page.get_by_label("From the hour")).to_have_value("")


def test_overlapping_periods_are_explained_and_can_be_mended(tab, service):
    stored = service.get("/v1/status")["stored"]
    every_day = f"{stored['first_day']}..{stored['last_day']}"
    view = tab.open(f"compare?baseline={every_day}&current={every_day}")
    expect(view).to_contain_text("overlap")

    tab.page.get_by_label("Quick choice").select_option(index=1)
    expect(tab.card("Every stop")).to_be_visible()
    tab.forgive("400")


@pytest.mark.slow
def test_a_stop_is_found_and_forecast_with_the_keyboard_alone(tab, service):
    wait_for_models(service)
    stop = service.get("/v1/stops")[17]
    tab.open("forecast")
    search = tab.page.get_by_role("combobox", name="Find a stop")
    search.press_sequentially(stop["name"].upper())
    expect(tab.page.get_by_role("option", selected=True).first).to_contain_text(stop["stop"])
    search.press("Enter")

    expect(tab.card(stop["name"])).to_be_visible()
    tab.settled()
    rows = service.get("/v1/forecast/served", stop=stop["stop"])["rows"]
    [[*_, forecast, actual]] = tab.traces(stop["name"])
    assert forecast["y"] == [row["forecast"] for row in rows]
    assert forecast["x"][0] == rows[0]["time"][:19]
    assert actual["y"][:24] == [row["actual"] for row in rows[:24]]


@pytest.mark.parametrize("address", VIEWS)
@pytest.mark.slow
def test_every_view_fits_a_phone(tab, service, address):
    tab.page.set_viewport_size({"width": 360, "height": 740})
    tab.check_drawn(service, address)
    assert tab.page.evaluate("document.documentElement.scrollWidth") <= 360


def test_charts_follow_the_theme(tab):
    tab.open("now")
    line = tab.card("Riders against expected").locator(".js-line").last
    light = line.evaluate("path => path.style.stroke")
    tab.page.get_by_label("Switch between light and dark").click()
    expect(line).not_to_have_css("stroke", light)
    expect(tab.page.locator("html")).to_have_css("color-scheme", "dark")


def test_accepting_asks_first_and_then_ends_the_incident(tab, service):
    view = tab.open(f"incident/{incident_of(service, 'shift')['id']}")
    accept = view.get_by_role("button", name="Accept as the new normal")
    accept.click()
    tab.page.keyboard.press("Escape")
    assert not incident_of(service, "shift")["accepted"]

    accept.click()
    tab.page.get_by_role("dialog").get_by_role("button", name="Accept").click()
    expect(view.locator(".marks")).to_contain_text("Accepted")
    assert incident_of(service, "shift")["accepted"]
    expect(tab.open("incidents?open=true")).not_to_contain_text("Lasting shift ·")
