"""Listed events and closures, as alerts and forecasts see them."""

import pytest

from tapshift.service.operations.forecast import ForecastOptions, forecast
from tapshift.service.operations.plans_import import ImportOptions, import_plans
from tests.support.town import HOUR, at, listed

GAMES = [3, 5, 6, 11, 13, 17, 19, 20, 21]  # Each ends at 21:00, and M00 is then six times as busy.


def announce(town, *rows):
    file = town.folder / "calendar.csv"
    file.write_text("\n".join(["start,end,stops,type,name", *rows]))
    import_plans(town.workspace, ImportOptions(file=file))


def game(day):
    return f"2025-11-{day:02} 19:00,2025-11-{day:02} 21:00,M00,football,Game {day}"


def ahead(town, start, **options):
    return forecast(town.workspace, ForecastOptions(start=start, **options)).rows


def test_a_listed_crowd_is_expected_and_what_is_beyond_it_is_not(new_town):
    for day in GAMES:
        new_town.change(["M00"], {19: 25, 20: 0}.get(day, 6), at(day, 21), at(day, 22))
    new_town.load(at(27, 3, month=10), at(22, 3), 60)
    announce(new_town, *map(game, [*GAMES, 18]))  # The game of the 18th was rained off.
    found = new_town.replay(at(17, 3), at(21, 3))
    assert [(one.since, listed(one)) for one in found] == [
        (at(19, 21), {"M00": "up"}),
        (at(20, 21), {"M00": "down"}),
    ]


def test_a_crowd_is_learned_from_a_few_games_and_the_next_is_no_surge(new_town):
    for day in (4, 6, 11, 12):
        new_town.change(["M00"], 6, at(day, 21), at(day, 22))
    new_town.load(at(3, 3), at(12, 20))
    announce(new_town, *map(game, (4, 6, 11, 12)))
    hours = ahead(new_town, "2025-11-12T20:00", hours=26, only="M00")
    assert hours["method"][0] == "event"
    assert hours["forecast"][[1, 25]].to_list() == pytest.approx([6 * 480, 480], rel=0.2)
    network, stops = (ahead(new_town, "2025-11-12T20:00", by=by) for by in ("network", "stop"))
    assert network["mean"].sum() == pytest.approx(stops["mean"].sum(), rel=1e-4)
    assert new_town.live(at(12, 23), 3 * HOUR) == []


def test_the_first_event_at_a_place_excuses_any_crowd_and_says_that_it_is_the_first(town):
    announce(town, "2025-11-12 10:00,2025-11-12 11:00,M04,parade,Parade")
    town.change(["M04"], 20, at(12, 10), at(12, 12))
    assert set(ahead(town, "2025-11-12T09:00", only="M04")["method"]) == {"first event"}
    assert town.live(at(12, 13), 4 * HOUR) == []


def test_a_planned_closure_is_forecast_as_closed_for_as_long_as_it_lasts(town):
    before = ahead(town, "2025-11-12T09:00", hours=5)
    announce(town, "2025-11-12 10:00,2025-11-12 12:30,M06,Closure,Works")
    after = ahead(town, "2025-11-12T09:00", hours=5)
    usual, planned = (rows.filter(stop="M06") for rows in (before, after))
    assert (planned["mean"] / usual["mean"]).round(2).to_list() == [1, 0, 0, 0.5, 1]
    assert planned["upper"][1:3].sum() == 0
    network = ahead(town, "2025-11-12T09:00", hours=5, by="network")
    assert network["mean"].sum() == pytest.approx(after["mean"].sum(), rel=1e-4)


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_long_closure_follows_its_counts_and_ends_with_its_plan(new_town, share):
    new_town.change(["M06"], share, at(10, 3), at(14, 3))
    new_town.load(at(27, 3, month=10), at(13, 3), 60)
    announce(new_town, "2025-11-10,2025-11-13,M06,closure,Works")
    days = ahead(new_town, "2025-11-13T03:00", hours=48, only="M06")
    normal = ahead(new_town, "2025-11-06T03:00", hours=24, only="M06")["mean"].sum()
    shares = [days["mean"][:24].sum() / normal, days["mean"][24:].sum() / normal]
    assert shares == pytest.approx([share, 1], abs=0.08)
