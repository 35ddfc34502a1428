"""The report and the effect of a change, as a planner meets them."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.support.planning import NAMES, load_counts
from tests.support.ridership import at, sampled, scaled, true_means

pytestmark = pytest.mark.xdist_group("browser")

USUAL = sampled(true_means(14, stops=6))


@pytest.fixture
def service(site, workspace):
    site.show(workspace)
    return site


@pytest.mark.usefixtures("history_searched")
def test_the_newest_week_is_shown_and_saved(tab, workspace, tmp_path):
    week = USUAL.between(None, at(7, 3))
    load_counts(workspace, tmp_path, week, minutes=1440)
    view, riders = tab.open("report"), int(week.values.sum())
    assert tab.page.url.endswith("period=2025-01-06..2025-01-12")
    expect(tab.page.frame_locator("iframe").locator(".lead")).to_contain_text(f"{riders:,} riders")

    def saved(button):
        with tab.page.expect_download() as started:
            view.get_by_role("button", name=button).click()
        return started.value.path().read_bytes()

    assert f"{riders:,}".encode() in saved("HTML")
    assert pl.read_excel(saved("Workbook"), sheet_name="Days")["Riders"].sum() == riders


def test_a_closure_is_chosen_by_name_and_its_riders_are_followed(tab, workspace, tmp_path):
    counts, start = scaled(USUAL, 0, at(12, 3), stops=slice(1)), at(12, 3)
    lost = USUAL.between(start, None).values[:, 0]
    counts.between(start, None).values[:, 2] += lost // 2
    load_counts(workspace, tmp_path, counts, minutes=1440)
    view = tab.open("impact?current=2025-01-18..2025-01-19")
    view.get_by_role("combobox", name="Find a stop").fill("ross")
    view.get_by_role("option", name="Rossio").click()

    expect(tab.figure("in 2 days")).to_have_text("0")
    expected = int(tab.figure("Without a change").text_content().replace(",", ""))
    assert expected == pytest.approx(lost.sum(), rel=0.15)
    expect(tab.card("Where riders went")).to_contain_text(NAMES[2])
    tab.settled().get_by_role("button", name="Remove Rossio").click()
    expect(view).to_contain_text("Choose the places that changed")
