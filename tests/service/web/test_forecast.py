"""Forecasts, their accuracy and the models behind them."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support.town import Town, at
from tests.support.unruly import NAMES

pytestmark = pytest.mark.xdist_group("browser")

OHARE = NAMES[-1]


@pytest.fixture
def fitted(tab, site, unruly_town):
    site.show(unruly_town)


def figures(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_a_stop_is_found_by_keyboard_with_its_own_accuracy_and_tomorrows_total(tab, site, fitted):
    view = tab.open(f"forecast?stop={quote(NAMES[0])}")
    search = view.get_by_role("combobox", name="Find a stop")
    search.press_sequentially("ohare ZOLC")
    expect(view.get_by_role("listbox").get_by_role("option")).to_have_text([OHARE])
    search.press("Enter")
    expect(tab.card("How accurate")).to_contain_text(OHARE)
    tab.settled()

    own = site.get("/v1/forecast/accuracy", by="stop", only=OHARE)
    assert tab.rows("How accurate").select("stop", "error").rows() == figures(own, "stop", "error")
    days = site.get("/v1/forecast", only=OHARE, every="day", days=7)
    [tomorrow] = [day for day in days if day["time"].startswith("2025-10-26")]
    expect(view.locator(".figures > div", has_text="Tomorrow")).to_have_text(
        "Tomorrow{forecast:,.0f}90% range {lower:,.0f} to {upper:,.0f}".format(**tomorrow)
    )

    tab.card("Day by day").get_by_role("link", name="Mon 27 Oct").click()
    expect(view.get_by_role("link", name="Show every day")).to_be_visible()
    tab.settled()
    served = site.get("/v1/forecast/served", stop=OHARE)["rows"]
    monday = [row for row in served if "2025-10-27T03" <= row["time"] < "2025-10-28T03"]
    [[*_, forecast, _]] = tab.traces(OHARE)
    assert forecast["y"] == [row["forecast"] for row in monday]
    assert tab.rows(OHARE).select("time", "upper").rows() == figures(monday, "time", "upper")


def test_an_hour_just_ahead_has_no_actual_count_and_a_drag_zooms_in(tab, fitted):
    chart = tab.open("forecast").locator(".chart").first

    def point_at(time):
        box = chart.locator(".nsewdrag").bounding_box()
        along = chart.evaluate("(chart, time) => chart._fullLayout.xaxis.d2p(time)", time)
        tab.page.mouse.move(box["x"] + along, box["y"] + box["height"] / 2)

    point_at("2025-10-24T22:00")
    expect(chart.locator(".hoverlayer")).to_contain_text(re.compile("24 Oct, 22:00.*Actual"))
    point_at("2025-10-25T04:00")
    expect(chart.locator(".hoverlayer")).to_contain_text(re.compile("25 Oct, 04:00.*Forecast"))
    expect(chart.locator(".hoverlayer")).not_to_contain_text("Actual")

    tab.page.mouse.down()
    point_at("2025-10-27T04:00")
    tab.page.mouse.up()
    expect(chart.locator(".xtick").first).to_contain_text("25 Oct")


def test_a_line_is_forecast_on_demand_beside_its_counts(tab, site, workspace, tmp_path):
    Town(workspace, tmp_path).load(at(1, 3), at(12, 3), minutes=60)
    site.post("/v1/plans/add", kind="holiday", **{"from": "2025-11-14"})
    tab.forgive("409")  # Nothing is stored yet.
    many = [{"stop": f"S{number}", "entries": 0} for number in range(1001)]
    many[7]["lines"] = ["Blue"]
    tab.page.route("**/v1/stops?*", lambda route: route.fulfill(json=many))
    view = tab.open("forecast")
    view.get_by_label("What to forecast").select_option(label="Line Blue")
    expect(tab.card("Line Blue")).to_be_visible()
    tab.settled().get_by_role("button", name="Work it out").click()  # Among so many stops.
    expect(tab.card("How accurate")).to_contain_text("Line Blue")
    tab.settled()

    expect(tab.card("Day by day")).to_contain_text("14 Nov 2025 is a holiday")
    expect(tab.card("busiest stops").locator("tbody a")).to_have_text(["S7"])
    rows, blue = tab.rows("Line Blue"), {"by": "line", "only": "Blue"}
    ahead = site.get("/v1/forecast", **blue, days=7)
    assert rows["forecast"].drop_nulls().to_list() == [row["forecast"] for row in ahead]
    assert rows["actual"].drop_nulls()[-1] == site.get("/v1/counts", **blue)[-1]["entries"]


def test_an_open_forecast_follows_new_counts_and_plans(tab, site, workspace, tmp_path):
    town = Town(workspace, tmp_path)
    town.load(at(9, 3), at(11, 3), minutes=60)
    tab.forgive("409")  # Too few days to score.
    first_day = tab.card("Day by day").locator("tbody tr").first.locator("td")
    tab.open("nowhere")
    with tab.minutes_by_hand() as a_minute_later:
        tab.open("forecast?by=line&only=Blue")
        expect(first_day.first).to_have_text("Tue 11 Nov")

        town.load(at(11, 3), at(12, 3), minutes=60)
        a_minute_later()
        expect(first_day.first).to_have_text("Wed 12 Nov")
        tab.settled()
        assert tab.rows("Line Blue").drop_nulls("forecast")["time"][0].startswith("2025-11-12")

        site.post("/v1/plans/add", line="Blue", **{"from": "2025-11-12"})
        a_minute_later()
        expect(first_day.nth(1)).to_have_text("0")


def test_models_name_the_winner_and_a_stop_follows_only_if_it_is_linked(tab, site, fitted):
    tab.open("forecast/models")
    for card in ("Error across the network", "Group 1"):
        rows = tab.rows(card)
        assert rows["mae"].arg_min() == 0
    winner = tab.card("Error across the network").locator("tbody td").first.inner_text()
    expect(tab.card("Error across the network")).to_contain_text(f"{winner} did best")
    winner = tab.card("Group 1").locator(".ytick text").first.text_content()
    expect(tab.card("Group 1")).to_contain_text(f"Best on these days: {winner}. In use:")

    def unlinked(route):
        answer = route.fetch().json()
        answer["stops"][0] |= {"status": "not cointegrated", "rank": 0, "breakaway": None}
        route.fulfill(json=answer)

    expect(tab.open("forecast/links").locator("h2").first).to_contain_text(" follows ")
    tab.open("nowhere")
    tab.page.route("**/v1/cointegration?*stop=*", unlinked)  # Nearly any real stop passes.
    expect(tab.open("forecast/links").locator("h2").first).to_contain_text(" does not follow ")
    expect(tab.figure("Moves with it")).to_have_text("No")
