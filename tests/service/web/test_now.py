"""Now, while the feed and the service come and go."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

from tapshift.service.operations.plans import AddOptions, add
from tests.support.alerting import incident, store
from tests.support.town import BUSES, HOUR, METRO, MINUTE, Town, at

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def town(workspace, tmp_path):
    return Town(workspace, tmp_path)


def against_expected(tab):
    shown = tab.figure("Against expected").inner_text()
    return float(shown.replace("\N{MINUS SIGN}", "-").removesuffix("%"))


def test_an_empty_service_says_how_to_begin_and_counts_its_first_taps_at_once(tab, site):
    for address in ("now", "compare", "forecast", "data"):
        expect(tab.open(address)).to_contain_text("tapshift load")

    view = tab.open("now")
    taps = [{"time": f"2025-11-12T11:59:5{second}Z", "stop": "A"} for second in range(5)]
    site.http.post("/v1/validations", json=[*taps, {"time": "1970-01-01T00:00Z", "stop": "A"}])
    tab.refresh()
    expect(tab.figure("Riders so far today")).to_have_text("5")
    expect(tab.card("Not judging yet")).to_contain_text("load past counts")
    expect(view.locator(".all-clear")).to_have_count(0)
    expect(tab.card("Feed health")).to_contain_text("was rejected")


def test_the_hours_before_the_first_tap_are_left_out_and_a_start_is_no_all_clear(tab, town):
    town.load(at(1, 3), at(11, 3))
    town.workspace.clock.time = at(12, 9, 31)
    taps = town.taps(at(12, 9), at(12, 9, 30))
    town.send(taps, taps["time"])
    view = tab.open("now")

    expect(tab.card("Not judging yet")).to_contain_text("catching up")
    expect(view.locator(".notice")).to_contain_text("between 03:00 and 09:00")
    expect(tab.figure("Riders so far today")).to_have_text(f"{taps['riders'].sum():,}")
    expect(tab.figure("Unusual stops")).to_have_text("0")
    assert abs(against_expected(tab)) < 5

    town.job.run()
    tab.refresh()
    expect(view.locator(".all-clear")).to_have_text("No open incidents")


def test_open_incidents_are_listed_by_severity_and_then_by_size(tab, town, workspace):
    town.load(at(12, 3), at(12, 9))
    sizes = {"Large": ("minor", 2600), "Small": ("minor", 160), "Grave": ("critical", 100)}
    for hour, (name, (severity, riders)) in enumerate(sizes.items(), 6):
        graded = {"severity": severity, "riders_affected": riders}
        store(workspace, incident(at(12, hour), [name], id=f"drop-{hour}", **graded))
    tab.open("now")
    expect(tab.card("3 open incidents").locator("li")).to_contain_text(["Grave", "Large", "Small"])


def test_the_stops_of_a_silent_feed_are_unknown_until_it_resumes(tab, town):
    town.load(at(3, 3), at(12, 9))
    town.change(METRO, 0, at(12, 10), at(12, 10, 25))
    town.live(at(12, 10, 25), 2 * HOUR)
    view = tab.open("now")

    expect(view.locator("h1 .badge")).to_have_text("Metro feed silent")
    expect(view.locator(".notice")).to_contain_text("metro feed since 10:00")
    expect(tab.figure("Unusual stops")).to_have_text("0")
    expect(tab.card("Across the network").locator(".legend")).to_contain_text("Unknown")
    stops = tab.rows("Furthest from expected")
    assert set(stops.filter(state="unknown")["stop"]) == set(METRO)
    assert set(stops.drop_nulls("deviation")["stop"]) == set(BUSES)
    assert abs(against_expected(tab)) < 5

    town.live(at(12, 10, 40), 15 * MINUTE)
    tab.refresh()
    expect(view.locator("h1 .badge")).to_have_text("Live")
    stations = tab.rows("Furthest from expected").filter(pl.col("stop").is_in(METRO))
    assert stations["deviation"].abs().max() < 0.2


@pytest.fixture(scope="module")
def morning(load, tmp_path_factory):
    folder = tmp_path_factory.mktemp("morning")
    (folder / "stops.csv").write_text("stop_id\nM00\n")
    empty = load("--stops", folder / "stops.csv", "--timezone", "Europe/Lisbon")
    town = Town(empty, folder)
    town.load(at(3, 3), at(12, 9))
    planned = AddOptions(first="2025-11-12T09:30", last="2025-11-12T12:00", stop="M01")
    add(town.workspace, planned)
    town.change(["M01", "M06"], 0, at(12, 9, 30))
    town.live(at(12, 10), HOUR)
    return town


@pytest.fixture
def view(tab, site, morning):
    site.show(morning.workspace)
    return tab.open("now")


def test_the_closure_leads_and_the_plan_is_marked_as_planned(tab, site, view):
    expect(tab.card("1 open incident")).to_contain_text("Station M06 from 09:30")
    assert "Station M06" in site.http.get("/").text  # Without scripts too.
    expect(tab.figure("Unusual stops")).to_have_text("1")
    rows = tab.card("Furthest from expected").locator("tbody tr")
    expect(rows.filter(has=tab.page.locator(".change.down"))).to_contain_text("Station M06")
    expect(rows.filter(has_text="Planned closure")).to_contain_text("Station M01")
    expect(tab.card("Across the network").locator(".legend")).to_contain_text("Planned")

    # A label stands to one side of its stop.
    label, tip = view.locator(".map-label", has_text="Station M06"), view.locator(".map-tip")
    label.scroll_into_view_if_needed()
    box = label.bounding_box()
    for x in (box["x"] - 8, box["x"] + box["width"] + 8):
        if tip.is_hidden():
            tab.page.mouse.move(x, box["y"] + box["height"] / 2)
    expect(tip).to_contain_text(re.compile("Station M06.* expected"))
    tab.forgive("409")
    tab.page.mouse.down()
    tab.page.mouse.up()
    expect(tab.page).to_have_url(re.compile(r"#/forecast\?stop=M06"))
    tab.settled()


def test_a_refresh_keeps_scroll_focus_sorting_and_zoom(tab, view, morning):
    scale = view.locator(".map-scale")
    whole = scale.get_attribute("style")
    view.get_by_label("Zoom in").click()
    expect(scale).not_to_have_attribute("style", whole)
    zoomed = scale.get_attribute("style")
    header = tab.card("Furthest from expected").get_by_role("button", name="Expected")
    header.scroll_into_view_if_needed()
    header.press("Enter")
    scrolled, riders = tab.page.evaluate("scrollY"), tab.figure("Riders so far").inner_text()

    morning.send(morning.taps(at(12, 9, 55), at(12, 10)).head(1))
    tab.refresh()
    expect(tab.figure("Riders so far")).not_to_have_text(riders)
    expect(header).to_be_focused()
    expect(view.locator("th[aria-sort]")).to_have_text("Expected")
    assert scale.get_attribute("style") == zoomed
    assert tab.page.evaluate("scrollY") == pytest.approx(scrolled, abs=80)
    assert scrolled > 200


def test_a_service_that_hangs_or_is_gone_leaves_the_view_marked_as_old(tab, view):
    waiting = []
    tab.page.route("**/v1/now?*", lambda route: waiting.append(route))
    with tab.page.expect_request("**/v1/now?*"):
        tab.refresh_in_a_hurry()
    expect(view.locator(".notice")).to_contain_text("may be out of date")
    for reassurance in ("Live", "newest tap"):
        expect(view.get_by_text(reassurance).first).to_be_hidden()

    tab.forgive("ERR_FAILED")
    waiting[0].abort()
    expect(view.locator(".notice")).to_contain_text("It may be restarting")
    expect(tab.card("Across the network")).to_be_visible()
    tab.page.unroute_all()
    tab.refresh()
    expect(view.locator(".notice")).to_have_count(0)
    expect(view.locator("h1 .badge")).to_be_visible()


def test_charts_follow_the_theme(tab, view):
    line = tab.card("Riders against expected").locator(".js-line").last
    light = line.evaluate("path => path.style.stroke")
    tab.page.get_by_label("Switch between light and dark").click()
    expect(line).not_to_have_css("stroke", light)
    expect(tab.page.locator("html")).to_have_css("color-scheme", "dark")


def test_every_view_says_that_counting_has_stopped_until_it_works_again(tab, site, workspace):
    problems = ["the broker does not answer"]
    site.show(workspace, lambda: problems[-1])
    tab.forgive("503")
    tab.open("compare")
    tab.refresh()
    expect(tab.page.locator("#health")).to_have_text("The broker does not answer.")
    problems.append(None)
    tab.refresh()
    expect(tab.page.locator("#health")).to_be_empty()
