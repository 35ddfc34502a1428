"""A town whose stops and lines are named to do harm, behind a token."""

from datetime import date, timedelta
from urllib.parse import quote

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.browser import VIEWS, wait_for_models
from tests.support.needs import eventually

pytestmark = pytest.mark.xdist_group("browser")

TOKEN = "open-sesame-0123456789"
IMAGE, FORMULA, QUOTES = "<img src=x onerror=alert(1)>", "=1+1", "a\"b'; --"
LINK = '<a href="/x">%{x}</a>'  # Markup that Plotly would honour.
NAMES = [IMAGE, FORMULA, QUOTES, LINK, "<b>R&amp;D</b>", "__proto__", "#/?&%"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Eight weeks in which the first stop is the quietest, until it becomes the busiest."""
    counts, stops = (tmp_path_factory.mktemp("town") / name for name in ("counts.csv", "stops.csv"))
    first, last = date(2025, 9, 1), date(2025, 10, 25)
    hours = pl.datetime_range(first, last, "1h", closed="left", eager=True).to_frame("time")
    rows = hours.filter(pl.col("time").dt.hour() >= 6).join(
        pl.DataFrame({"stop": NAMES, "level": 40 * 1.4 ** np.arange(len(NAMES))}), how="cross"
    )
    shifted = (pl.col("stop") == IMAGE) & (pl.col("time") >= last - timedelta(days=10))
    shape = 1.5 + (pl.col("time").dt.hour() / 2).sin()
    means = rows.select(pl.col("level") * shape * pl.when(shifted).then(12).otherwise(1))
    riders = np.random.default_rng(1).poisson(means.to_series().to_numpy())
    rows.select("time", "stop", count=riders).write_csv(counts)
    along = np.arange(len(NAMES)) / 100
    places = {"stop_lat": 38.7 + along, "stop_lon": -9.1 + along, "line": LINK, "mode": IMAGE}
    pl.DataFrame({"stop_id": NAMES, "stop_name": NAMES, **places}).write_csv(stops)
    return [counts, "--stops", stops, "--timezone", "Europe/Lisbon"]


@pytest.fixture(scope="module")
def service(start, files):
    lesser = ["--read-token", "only-reading", "--ingest-token", "only-posting"]
    town = start("serve", "--token", TOKEN, *lesser, "--cluster-count", 1, load=files)
    town.http.headers["Authorization"] = f"Bearer {TOKEN}"
    eventually(lambda: town.get("/v1/alerts", kind="shift"), 240)
    return town


@pytest.fixture
def signed_in(tab):
    tab.open("incidents")
    if (field := tab.page.get_by_label("Access token")).count():
        field.fill(TOKEN)
        field.press("Enter")
        tab.settled()
        tab.forgive("401")
    return tab


def assert_only_text(tab):
    view = tab.page.locator("main")
    assert view.locator("img, b, svg a, [onerror]").count() == 0


def test_the_html_holds_no_data_when_a_token_is_set(service):
    html = service.http.get("/", headers={"Authorization": ""}).raise_for_status().text
    assert "onerror" not in html
    assert "#/incident/" not in html


def test_a_link_asks_for_the_token_and_then_goes_on(tab, service):
    [shift] = service.get("/v1/alerts", kind="shift")
    view = tab.open(f"incident/{shift['id']}")
    field = tab.page.get_by_label("Access token")
    field.fill("wröng ✓")
    field.press("Enter")
    expect(tab.page.get_by_role("alert")).to_contain_text("not accepted")

    field.fill(TOKEN)
    field.press("Enter")
    expect(view.locator(".lead")).to_contain_text(IMAGE)
    tab.settled()
    assert_only_text(tab)
    assert TOKEN not in tab.page.url

    tab.page.get_by_role("button", name="Sign out").click()
    expect(field).to_be_visible()
    tab.page.wait_for_load_state("networkidle")
    tab.forgive("401")


def test_a_token_that_only_reads_sees_no_buttons_and_one_that_only_posts_sees_nothing(tab, service):
    [shift] = service.get("/v1/alerts", kind="shift")
    view = tab.open(f"incident/{shift['id']}")
    field = tab.page.get_by_label("Access token")
    field.fill("only-posting")
    field.press("Enter")
    expect(tab.page.get_by_role("alert")).to_contain_text("not accepted")

    field.fill("only-reading")
    field.press("Enter")
    expect(view.locator(".lead")).to_contain_text(IMAGE)
    expect(tab.settled().get_by_role("button", name="Acknowledge")).to_have_count(0)
    tab.page.get_by_role("button", name="Sign out").click()
    expect(field).to_be_visible()
    tab.page.wait_for_load_state("networkidle")
    tab.forgive("40[13]")


def test_a_download_carries_the_token_and_no_formula(signed_in):
    signed_in.open("compare")
    assert f"\n'{FORMULA}," in signed_in.download("Every stop")


def test_chart_labels_and_tips_spell_names_as_given(signed_in):
    view = signed_in.open("compare/places")
    labels = view.locator(".ytick text").all_text_contents()
    assert set(NAMES) - {IMAGE} <= set(labels)

    view.locator(".point").nth(labels.index(LINK)).hover(force=True)
    expect(view.locator(".hovertext")).to_contain_text(LINK)


@pytest.mark.parametrize("name", NAMES[:4] + NAMES[-1:])
def test_a_stops_address_survives_its_name(signed_in, service, name):
    wait_for_models(service)
    view = signed_in.open(f"forecast?stop={quote(name)}")
    expect(view.locator("h2").first).to_have_text(name)


@pytest.mark.parametrize("address", VIEWS)
def test_names_stay_text_in_every_view(signed_in, service, address):
    signed_in.check_drawn(service, address)
    assert_only_text(signed_in)
