"""The page on a town with income bands and categories."""

import pytest
from playwright.sync_api import expect

from tests.support.districts import PERIODS, write_town

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def service(start, tmp_path_factory):
    return start("serve", "--cluster-count", 1, load=write_town(tmp_path_factory.mktemp("town")))


def test_a_column_of_the_stops_file_and_a_category_can_be_chosen(tab):
    tab.open("compare?baseline={baseline}&current={current}".format(**PERIODS))
    tab.page.get_by_label("Compare each").select_option(label="Income band")
    rows = tab.card("Every income band").locator("tbody tr")
    expect(rows.last).to_contain_text("low, outer")
    tab.page.get_by_label("Category", exact=True).select_option("Adult")
    expect(rows.last).to_contain_text("\N{MINUS SIGN}40%")
    tab.page.get_by_label("Category", exact=True).select_option("Senior, 65+")
    expect(rows.last).to_contain_text("200")
