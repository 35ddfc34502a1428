"""Compare, as a planner uses it on real cities."""

import re
from datetime import date

import polars as pl
import pytest
from playwright.sync_api import expect

from benchmarks.cities import BENGALURU, CHICAGO, MADRID
from tests.support.districts import PERIODS, write_town
from tests.support.needs import real_data
from tests.support.town import Town, at

pytestmark = pytest.mark.xdist_group("browser")

MINUS = "\N{MINUS SIGN}"
PANDEMIC = "baseline=2019-10-01..2019-10-31&current=2020-05-01..2020-05-31"
NEW_LINE = "baseline=2025-08-01..2025-08-10&current=2025-09-01..2025-09-30"
TUESDAY_TO_THURSDAY = [date(2025, 8, day) for day in (5, 6, 7)]


@pytest.fixture(scope="module")
def cities(load):
    for city in (BENGALURU, CHICAGO):
        real_data(city.name)
    return {city: load(*city.load_arguments()) for city in (BENGALURU, CHICAGO)}


@pytest.fixture
def chicago(tab, site, cities):
    site.show(cities[CHICAGO])


@pytest.fixture
def bengaluru(tab, site, cities):
    site.show(cities[BENGALURU])


def offered(tab, label):
    return tab.page.get_by_label(label, exact=True).locator("option").all_inner_texts()


def test_typed_dates_show_the_pandemics_fall_and_a_wrong_one_hides_it(tab, chicago):
    view = tab.open("compare?baseline=2019-10-01..2019-10-31&current=2020-05-01..2020-05-20")
    last = view.get_by_label("Current, last day")
    last.fill("2020-05-31")
    expect(tab.page).to_have_url(f"{tab.url}/#/compare?{PANDEMIC}")
    expect(tab.figure("likely")).to_have_text(f"{MINUS}89%")

    last.focus()
    tab.page.keyboard.type("06")  # Over the month, which makes it 31 June.
    expect(last).to_have_attribute("aria-invalid", "true")
    expect(view.get_by_role("alert")).to_have_text("Enter a date that exists.")
    expect(tab.card("Every stop")).to_be_hidden()
    last.fill("2020-05-31")
    expect(tab.card("Every stop").locator("tbody tr").first).to_contain_text("Merchandise Mart")
    expect(tab.card("Every stop")).to_be_visible()


def test_the_most_changed_are_the_largest_changes_also_on_four_saturdays(tab, chicago):
    tab.open(f"compare/places?{PANDEMIC}&day_type=saturday")
    month = pl.col("time").dt.strftime("%Y-%m")
    saturdays = CHICAGO.counts().filter(pl.col("time").dt.weekday() == 6)
    mean = {m: pl.col("count").filter(month == m).mean() for m in ("2019-10", "2020-05")}
    left = saturdays.group_by("stop").agg(left=mean["2020-05"] / mean["2019-10"]).drop_nulls()
    largest = left.drop_nans().sort("left").head(20)

    shown = tab.rows("20 most changed stops")
    assert set(shown["stop"].cast(pl.String)) == set(largest["stop"])
    assert shown.select("name", "significant").row(0) == ("Grand/State", True)
    [[_, current]] = tab.traces("20 most changed stops")
    assert current["x"] == shown["current_mean"].to_list()
    assert tab.rows("20 least changed stops")["change"].min() > shown["change"].max()


def test_a_pattern_has_a_plain_sentence_and_the_overviews_figures(tab, site, chicago):
    view = tab.open(f"compare/patterns?{PANDEMIC}")
    mart, *_ = site.http.get(f"/v1/compare?{PANDEMIC}").json()["places"]
    before, after = (f"{mart[name]:,.0f}" for name in ("baseline_mean", "current_mean"))
    cells = tab.card("Which changed rank").locator("tbody tr").first.locator("td")
    assert cells.all_inner_texts()[:3] == ["Merchandise Mart", before, after]
    expect(view.locator("figcaption p").first).to_contain_text(
        f"Merchandise Mart went from {before} to {after} a day ({MINUS}98%). It used to be busier"
    )
    expect(view).not_to_contain_text("lift")
    (pale, strong), *_ = tab.traces("patterns")
    assert (strong["x"].count(None), pale["x"].count(None)) == (15, 12)


def test_only_what_the_data_has_is_offered_and_a_refusal_is_in_the_pages_words(tab, chicago):
    view = tab.open(f"compare/hours?{PANDEMIC}")
    expect(view).to_contain_text("daily counts only")
    assert offered(tab, "Compare each") == ["Stop", "Line"]
    assert offered(tab, "From the hour") == offered(tab, "Mode") == []

    tab.forgive("40[049]|413")
    weekdays = "baseline=2019-10-01..2019-10-03&current=2020-05-05..2020-05-07"
    for choices, words in {
        f"{weekdays}&day_type=saturday": "Choose other days, or longer periods.",
        f"{PANDEMIC}&hours=07-10": "Choose “All day” for the hours.",
        f"{PANDEMIC}&by=route": "have a route",
        f"{PANDEMIC}&by=bogus": "no kind of place",
        f"{PANDEMIC}&only=nowhere": "no stop 'nowhere'",
        f"{PANDEMIC}&measure=bogus": "“bogus” cannot be used as the measure.",
        "baseline=2018-01-01..2019-10-31&current=2020-05-01..2020-05-31": "1 Jan 2018 to 31 Oct",
        "baseline=2020-05-01..2020-05-31&current=2020-05-01..2020-05-31": "overlap",
    }.items():
        refusal = tab.open(f"compare?{choices}").locator(".state")
        expect(refusal).to_contain_text(words)
        expect(refusal).not_to_contain_text(re.compile(r"--|tapshift |\.\.\d|Input should"))
        expect(refusal.locator("code")).to_have_count(0)


def test_new_stops_are_new_and_a_line_with_commas_in_its_ids_is_found(tab, bengaluru):
    view = tab.open(f"compare?{NEW_LINE}&day_type=all")
    expect(view.locator(".figures")).to_contain_text("15 new")
    expect(tab.card("Every stop").locator("tbody .badge")).to_have_text(["New"] * 10)
    expect(tab.card("Spread by line")).to_contain_text("Off the scale: yellow (new)")
    [[*_, changes]] = tab.traces("Spread by line")
    assert max(changes["x"]) < 0.5

    view.get_by_label("Line", exact=True).select_option(label="purple")
    stops = pl.read_csv(real_data("bengaluru/stops.csv")).filter(line="purple")["stop_id"]
    assert stops.str.contains(",").any()
    expect(view.locator(".figures")).to_contain_text(f"of {len(stops)}")
    assert set(tab.rows("Every stop")["stop"]) == set(stops)


def test_a_peaks_heat_maps_fit_their_scale_to_it_and_download_as_drawn(tab, bengaluru):
    tab.open(f"compare/hours?{NEW_LINE}&hours=07-10")
    rows = tab.rows("least changed")
    (before,), (after,), (change,) = tab.traces("least changed")
    for drawn, name in (before, "baseline"), (after, "current"):
        assert [10**z - 1 for row in drawn["z"] for z in row] == pytest.approx(rows[name].to_list())
    assert 10 ** before["zmin"] > rows["baseline"].min() / 2
    assert change["zmax"] == pytest.approx(rows["change"].abs().max())

    time = pl.col("time")
    peak = BENGALURU.counts().filter(time.dt.date().is_in(TUESDAY_TO_THURSDAY))
    means = peak.group_by("stop", hour=time.dt.hour().cast(int)).agg(pl.mean("count"))
    both = rows.join(means, ["stop", "hour"])
    assert (both.height, set(both["hour"])) == (60, {7, 8, 9})
    assert both["baseline"].to_list() == pytest.approx(both["count"].to_list())


def test_old_data_opens_on_its_newest_day_and_says_that_it_is_old(tab, bengaluru):
    view = tab.open("now")
    expect(view.locator("h1")).to_have_text("Tuesday 30 September 2025Not live")
    expect(tab.card("No open incidents")).to_contain_text("Nothing is being judged")


def test_a_city_without_stops_is_shown_by_its_routes(tab, site, load, tmp_path):
    real_data(MADRID.name)
    autumn = MADRID.counts().filter(pl.col("time").dt.month() >= 10)
    autumn.write_parquet(tmp_path / "counts.parquet")
    site.show(load(tmp_path / "counts.parquet", "--timezone", MADRID.timezone))
    tab.open("now")
    expect(tab.figure("Unusual routes")).to_be_visible()
    expect(tab.card("Furthest from expected").locator("tbody a").first).to_contain_text("Route")
    view = tab.open("compare")
    expect(tab.card("Every route")).to_be_visible()
    expect(view.get_by_role("link", name="By hour")).to_have_count(0)


def test_hours_too_quiet_for_a_change_get_no_empty_map_of_it(tab, site, load, tmp_path):
    rows = (f"2025-06-{day:02}T{hour:02}:00,A,2\n" for day in range(2, 16) for hour in range(24))
    (tmp_path / "quiet.csv").write_text("time,stop,count\n" + "".join(rows))
    site.show(load(tmp_path / "quiet.csv", "--timezone", "UTC"))
    tab.open("compare/hours")
    expect(tab.card("most changed").locator("h3")).to_have_text(["Baseline", "Current"])


def test_long_names_of_lines_and_stops_are_drawn_whole(tab, site, load, tmp_path):
    names = {f"Avenida Norte Quito Sur, tramo {end}" for end in ("central", "occidental")}
    days = pl.date_range(date(2025, 6, 2), date(2025, 6, 29), eager=True).to_frame("time")
    stops = pl.DataFrame({"stop": list(names), "line": list(names)})
    stops.write_csv(tmp_path / "stops.csv")
    counts = days.join(stops, how="cross").select("time", "stop", count=pl.int_range(100, 156))
    counts.write_csv(tmp_path / "counts.csv")
    site.show(load(tmp_path / "counts.csv", "--stops", tmp_path / "stops.csv", "--timezone", "UTC"))
    for address, card in ("compare", "Spread by line"), ("compare/places", "changed"):
        tab.open(address)
        drawn = tab.card(card).locator(".ytick text").all_text_contents()
        assert {text.replace(" ", "") for text in drawn} == {n.replace(" ", "") for n in names}


def test_a_mode_that_a_line_does_not_have_has_no_riders(tab, workspace, tmp_path):
    Town(workspace, tmp_path).load(at(3, 3), at(12, 3), minutes=60)
    tab.forgive("409")
    view = tab.open("compare/patterns")
    view.get_by_label("Line", exact=True).select_option(label="Blue")
    expect(tab.page).to_have_url(re.compile("only="))
    view.get_by_label("Mode", exact=True).select_option("bus")
    expect(view.locator(".state")).to_contain_text("No riders to compare")

    tab.page.go_back()
    expect(view.get_by_label("Mode", exact=True)).to_have_value("")
    expect(view.locator(".state")).to_contain_text("The order of the stops held")


def test_a_column_of_the_stops_file_and_a_category_can_be_chosen(tab, site, load, tmp_path):
    site.show(load(*write_town(tmp_path)))
    tab.open("compare?baseline={baseline}&current={current}".format(**PERIODS))
    tab.page.get_by_label("Compare each").select_option(label="Income band")
    rows = tab.card("Every income band").locator("tbody tr")
    expect(rows.last).to_contain_text("low, outer")
    tab.page.get_by_label("Category", exact=True).select_option("Adult")
    expect(rows.last).to_contain_text(f"{MINUS}40%")
    tab.page.get_by_label("Category", exact=True).select_option("Senior, 65+")
    expect(rows.last).to_contain_text("200")
    assert tab.download("Every income band").startswith("income_band,")


def test_it_opens_on_the_watchs_periods_and_writes_them_into_the_address(tab, site, unruly_town):
    site.show(unruly_town)
    [watch], [shift] = site.get("/v1/watches"), site.get("/v1/alerts", kind="shift")
    tab.open("compare/patterns")
    assert f"current={watch['current_days'][0]}..{watch['current_days'][-1]}" in tab.page.url
    expect(tab.card("Which changed rank")).to_contain_text(shift["stops"][0]["name"])
