import pytest

from tapshift.errors import InputError
from tapshift.service.operations import plans
from tests.support.town import BUSES, HOUR, METRO, at, listed


def add(town, first, last=None, **options):
    return plans.add(town.workspace, plans.AddOptions(first=first, last=last, **options)).document


def test_a_planned_closure_raises_nothing_until_it_overruns(town):
    add(town, "2025-11-12T10:00", "2025-11-12T12:00", stop="M06")
    town.change(["M06"], 0, at(12, 10))
    town.change(["M07"], 2, at(12, 10), at(12, 12))
    assert town.live(at(12, 12), 3 * HOUR) == []
    (incident,) = town.live(at(12, 13))
    assert (listed(incident), incident.since) == ({"M06": "down"}, at(12, 12))


def test_a_line_closed_as_planned_is_no_silent_feed(town):
    add(town, "2025-11-12T10:00", "2025-11-12T12:00", line="Blue")
    town.change(METRO, 0, at(12, 10), at(12, 12))
    town.live(at(12, 9, 30))
    assert town.live(at(12, 13), 4 * HOUR) == []


def test_a_special_day_excuses_all_but_an_empty_station(town):
    add(town, "2025-11-12", kind="event")
    town.change(METRO + BUSES, 2, at(12, 9))
    town.change(["M02"], 2, at(12, 9))
    town.change(["M09"], 0, at(12, 11))
    assert [listed(one) for one in town.live(at(12, 12), 3 * HOUR)] == [{"M09": "down"}]


def test_listing_a_closure_afterwards_resolves_its_incident(town):
    town.change(["M06"], 0, at(12, 10))
    town.live(at(12, 11), 2 * HOUR)
    add(town, "2025-11-12", stop="M06")
    (incident,) = town.live(at(12, 12))
    assert incident.resolution == "This is covered by a listed plan."


def test_a_holiday_enters_the_calendar_and_leaves_it_with_its_plan(new_town):
    history, day = new_town.workspace.history, at(13, 0).date()
    plan = add(new_town, "2025-11-13", kind="holiday")
    assert history.calendar().extra_holidays == {day}
    assert plans.plans(new_town.workspace, plans.PlansOptions()).document == [plan]
    plans.remove(new_town.workspace, plans.RemoveOptions(id=plan.id))
    assert not history.calendar().holiday(day)


def test_plans_that_cannot_be_meant_are_refused(town):
    for cause, first, options in [
        ("not a day or a time", "tomorrow", {}),
        ("not a day or a time", "9999-12-31", {}),
        ("ends before it starts", "2025-11-12", {"last": "2025-11-11"}),
        ("no stop 'M99'", "2025-11-12", {"stop": "M99"}),
        ("no line or route", "2025-11-12", {"line": "Red"}),
        ("whole days", "2025-11-12T10:00", {"kind": "holiday"}),
    ]:
        with pytest.raises(InputError, match=cause):
            add(town, first, **options)
    with pytest.raises(InputError, match="no plan"):
        plans.remove(town.workspace, plans.RemoveOptions(id="nothing"))
