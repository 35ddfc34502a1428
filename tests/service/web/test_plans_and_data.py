"""Plans that are made on the page, and the calendar of what has been loaded."""

import pytest
from playwright.sync_api import expect

from tapshift.service.operations.plans_import import ImportOptions, import_plans
from tests.support.town import METRO, Town, at

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture
def town(workspace, tmp_path):
    """Three weeks by the hour. They lack 5 and 6 November, and the afternoon of the 10th."""
    town = Town(workspace, tmp_path)
    town.load(at(22, 3, month=10), at(5, 3), minutes=60)
    town.load(at(7, 3), at(10, 13), minutes=60)
    town.load(at(10, 17), at(12, 12), minutes=60)
    return town


def test_a_plan_is_added_changed_and_removed(tab, site, town):
    view, form = tab.open("plans"), tab.page.get_by_role("dialog")
    view.get_by_role("button", name="Add a plan").click()
    form.get_by_label("Name").fill("Track <b>works")
    form.get_by_label("First day").fill("2025-11-15")
    form.get_by_label("Last day").fill("2025-11-14")
    form.get_by_label("Find a stop").fill("corner b03")
    expect(form.get_by_role("listbox")).to_contain_text("Corner B03")
    form.get_by_label("Find a stop").press("Enter")
    form.get_by_label("Add a line").select_option("Blue")
    tab.forgive("400")
    form.get_by_role("button", name="Save").click()
    expect(form.get_by_role("alert")).to_contain_text("Choose a later end.")

    form.get_by_label("Last day").fill("2025-11-16")
    form.get_by_role("button", name="Save").click()
    row = tab.card("Under way and to come").locator("tbody tr")
    expect(row).to_contain_text("15 Nov 2025 to 16 Nov 2025")
    [plan] = site.get("/v1/plans")
    assert (plan["start"], plan["end"]) == (
        "2025-11-15T03:00:00+00:00",
        "2025-11-17T03:00:00+00:00",
    )
    assert (plan["note"], plan["stops"]) == ("Track <b>works", ["B03", *METRO])

    row.get_by_role("button", name="Change").click()
    form.get_by_label("Remove Corner B03").click()
    form.get_by_label("Whole days").uncheck()
    form.get_by_label("From", exact=True).fill("2025-11-12T10:00")
    form.get_by_role("button", name="Save").click()
    expect(row).to_contain_text("Under way")
    [plan] = site.get("/v1/plans")
    assert (plan["start"], plan["stops"]) == ("2025-11-12T10:00:00+00:00", list(METRO))

    row.get_by_role("button", name="Remove").click()
    form.get_by_role("button", name="Remove").click()
    expect(view).to_contain_text("Nothing is planned")
    assert site.get("/v1/plans") == []


def test_changing_an_imported_plan_loses_and_doubles_nothing(tab, site, town, workspace, tmp_path):
    file, evening = tmp_path / "gigs.csv", "2025-11-20 19:00,2025-11-20 22:00"
    file.write_text(
        "start,end,stops,line,type,name\n"
        f"{evening},B03,,concert,Opener\n{evening},B03,,concert,Headliner\n"
        f"{evening},{METRO[0]},Blue,closure,Works\n"
    )
    import_plans(workspace, ImportOptions(file=file))
    imported = site.get("/v1/plans")
    view, form = tab.open("plans"), tab.page.get_by_role("dialog")

    def change(name, end="2025-11-20T22:00"):
        view.get_by_label(f"Change {name}").click()
        expect(form).to_contain_text("This came from gigs.csv.")
        form.get_by_label("To", exact=True).fill(end)
        form.get_by_role("button", name="Save").click()
        expect(form).to_have_count(0)

    change("Headliner")
    change("Works")
    assert site.get("/v1/plans") == imported
    change("Opener", end="2025-11-20T20:00")
    expect(view).to_contain_text("19:00 to 20:00")
    import_plans(workspace, ImportOptions(file=file))
    assert site.get("/v1/plans") == imported


def test_the_calendar_marks_missing_partial_and_running_days(tab, town):
    calendar = tab.open("data").locator(".calendar")
    for state, days in {"missing": ["5", "6"], "partial": ["10"], "running": ["12"]}.items():
        expect(calendar.locator(f".day.{state}")).to_have_text(days)
    expect(tab.figure("Whole days")).to_have_text("18")
    # The hours on either side of a gap may have been cut short too.
    expect(tab.card("Gaps").locator("tbody tr")).to_contain_text(
        ["12:00 to 18:00", "5 Nov 2025 to 6 Nov 2025"]
    )
    loads = tab.rows("Loads")
    expect(tab.card("Loads").locator("tbody tr")).to_have_count(3)
    assert loads["entries"][1] == town.taps(at(7, 3), at(10, 13))["riders"].sum()
    assert tab.rows("The days of 2025")["entries"].sum() == loads["entries"].sum()
