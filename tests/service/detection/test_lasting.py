"""A fall that lasts for days, and what happens at its stops in the meantime."""

import pytest

from tapshift.service.incidents import lifecycle
from tapshift.store.incidents import read_events
from tests.support.town import DAY, HOUR, at, listed


@pytest.fixture
def town(new_town):
    """Two stations have had under half of their riders since Monday. It is Thursday morning."""
    new_town.change(["M05", "M06"], 0.45, at(10, 9), at(10, 15))
    new_town.change(["M05"], 0.45, at(10, 15), at(30, 3))
    new_town.load(at(1, 3), at(10, 8))
    new_town.live(at(13, 8), DAY)
    return new_town


def test_a_few_riders_do_not_end_a_closure_and_accepting_it_ends_the_fall(town):
    town.change(["M05"], 0, at(13, 9), at(13, 12))
    town.change(["M05"], 0, at(13, 12, 5))
    fall, closure = town.live(at(13, 14), 3 * HOUR)
    assert (fall.resolved_at, closure.resolved_at, closure.since) == (None, None, at(13, 9))
    lifecycle.accept(town.workspace, closure.id)
    fall, _ = town.live(at(13, 15))
    assert fall.resolved_at


def test_a_stop_that_falls_again_days_later_is_news(town):
    town.change(["M06"], 0.3, at(13, 10))
    _, again = town.live(at(13, 12), 4 * HOUR)
    assert (again.since, listed(again)) == (at(13, 10), {"M06": "down"})


def test_a_relapse_within_the_day_is_an_update(new_town):
    new_town.change(["M05"], 0.45, at(10, 9))
    new_town.change(["M06"], 0.45, at(10, 9), at(10, 11))
    new_town.change(["M06"], 0.45, at(10, 15))
    new_town.load(at(1, 3), at(10, 8))
    new_town.live(at(10, 15), 3 * HOUR)
    (fall,) = new_town.live(at(10, 16))
    with new_town.workspace.database.read() as reader:
        assert read_events(reader, fall.id).row(-1)[0] > at(10, 15)
