"""A town whose stops and lines are named to do harm, also behind a token."""

from dataclasses import replace
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tapshift.settings import Settings
from tests.support.browser import VIEWS
from tests.support.unruly import FORMULA, IMAGE, LINK, NAMES

pytestmark = pytest.mark.xdist_group("browser")

TOKEN = "open-sesame-0123456789"


@pytest.fixture(autouse=True)
def town(tab, site, unruly_town):
    site.show(unruly_town)


@pytest.fixture
def guarded(town, site, unruly_town):
    tokens = Settings(token=TOKEN, read_token="only-reading", ingest_token="only-posting")
    site.show(replace(unruly_town, settings=tokens))
    site.http.headers["Authorization"] = f"Bearer {TOKEN}"
    yield site


def assert_only_text(tab):
    view = tab.page.locator("main")
    assert view.locator("img, b, svg a, [onerror]").count() == 0


def test_the_html_holds_no_data_when_a_token_is_set(guarded):
    html = guarded.http.get("/", headers={"Authorization": ""}).raise_for_status().text
    assert "onerror" not in html
    assert "#/incident/" not in html


def test_a_link_asks_for_a_token_and_goes_on_with_the_buttons_that_it_allows(tab, guarded):
    [shift] = guarded.get("/v1/alerts", kind="shift")
    tab.forgive("40[13]")
    view = tab.open(f"incident/{shift['id']}")
    field = tab.page.get_by_label("Access token")
    for refused in ("wröng ✓", "only-posting"):
        field.fill(refused)
        field.press("Enter")
        expect(field).to_have_value("")
        expect(tab.page.get_by_role("alert")).to_contain_text("not accepted")

    field.fill("only-reading")
    field.press("Enter")
    expect(view.locator(".lead")).to_contain_text(IMAGE)
    expect(tab.settled().get_by_role("button", name="Acknowledge")).to_have_count(0)
    assert_only_text(tab)
    expect(tab.open("plans").get_by_role("button", name="Add a plan")).to_have_count(0)

    tab.page.get_by_role("button", name="Sign out").click()
    field.fill(TOKEN)
    field.press("Enter")
    expect(view.get_by_role("button", name="Add a plan")).to_be_visible()
    assert TOKEN not in tab.page.url
    tab.page.evaluate("sessionStorage.clear()")


def test_labels_tips_and_downloads_spell_names_as_given_and_hold_no_formula(tab):
    view = tab.open("compare/places")
    labels = view.locator(".ytick text").all_text_contents()
    assert set(NAMES) - {IMAGE} <= set(labels)

    view.locator(".point").nth(labels.index(LINK)).hover(force=True)
    expect(view.locator(".hovertext")).to_contain_text(LINK)
    assert set(tab.rows("most changed")["stop"]) == set(NAMES) - {FORMULA} | {f"'{FORMULA}"}


def test_a_stops_address_survives_its_name(tab):
    for name in [*NAMES[:3], "#/?&%"]:
        view = tab.open(f"forecast?stop={quote(name)}")
        expect(view.locator("h2").first).to_have_text(name)


@pytest.mark.parametrize("address", VIEWS)
def test_every_view_fits_a_phone_with_whole_tables_and_names_as_text(tab, address):
    tab.page.set_viewport_size({"width": 360, "height": 740})
    tab.check_drawn(address)
    assert_only_text(tab)
    overflow = "all => all.map(one => one.scrollWidth - one.clientWidth)"
    assert not any(tab.page.locator("html, #sections, .scroller").evaluate_all(overflow))
