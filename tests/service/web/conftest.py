"""All tests share one browser, one tab and one address, since each takes seconds to start."""

from contextlib import ExitStack

import pytest

from tests.support.browser import Tab, chromium
from tests.support.site import hosting, loaded
from tests.support.unruly import fitted_town

# Far from every network here, so that a time shown in the browser's zone would be noticed.
BROWSER_ZONE = "Pacific/Kiritimati"


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def site():
    with hosting() as hosted:
        yield hosted


@pytest.fixture(scope="package")
def shared_tab(browser, site):
    return Tab(browser.new_context(timezone_id=BROWSER_ZONE), site.url)


@pytest.fixture(scope="package")
def load(tmp_path_factory):
    """Makes a workspace from the arguments of `tapshift load`."""
    with ExitStack() as opened:
        yield lambda *arguments: opened.enter_context(
            loaded(tmp_path_factory.mktemp("page") / "city.duckdb", arguments)
        )


@pytest.fixture(scope="package")
def unruly_town(load, tmp_path_factory):
    return fitted_town(load, tmp_path_factory.mktemp("town"))


@pytest.fixture
def tab(shared_tab, site, workspace):
    """On the test's own `workspace`, until it has the site show another."""
    site.show(workspace)
    shared_tab.page.set_viewport_size({"width": 1280, "height": 800})
    yield shared_tab
    # No view's choices or timers carry over to the next test.
    shared_tab.page.unroute_all(behavior="ignoreErrors")
    shared_tab.open("nowhere")
    shared_tab.page.evaluate("localStorage.clear()")
    assert shared_tab.take_faults() == []
