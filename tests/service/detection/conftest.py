import pytest

from tests.support.town import Town, at


@pytest.fixture
def new_town(workspace, tmp_path):
    return Town(workspace, tmp_path)


@pytest.fixture
def town(new_town):
    """With nine days of taps behind it, at 09:00 on a Wednesday."""
    new_town.load(at(3, 3), at(12, 9))
    return new_town
