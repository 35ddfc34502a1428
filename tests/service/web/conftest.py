"""All files share one browser, and most one tab on one site, since each takes seconds to start."""

from contextlib import ExitStack
from functools import cache

import pytest

from tapshift.service.cli import main
from tests.support.browser import Tab, chromium
from tests.support.running import Service
from tests.support.site import hosting

# Far from every network here, so that a time shown in the browser's zone would be noticed.
BROWSER_ZONE = "Pacific/Kiritimati"


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Starts `tapshift demo`, or `tapshift serve` on what `load` names, until the file is done."""
    with ExitStack() as running:

        def start_service(command, *flags, load=()):
            folder = tmp_path_factory.mktemp("page")
            db = ["--db", str(folder / "city.duckdb")] if command == "serve" else []
            if load:
                main(["load", *map(str, load), *db])
            service = Service([command, *db, "--port", 0, *flags], folder / "service.log")
            running.callback(service.stop)
            return service

        yield start_service


@pytest.fixture(scope="package")
def site():
    with hosting() as hosted:
        yield hosted


@pytest.fixture(scope="package")
def tabs(browser):
    """The tab on an address."""
    return cache(lambda url: Tab(browser.new_context(timezone_id=BROWSER_ZONE), url))


@pytest.fixture
def shared_tab(tabs, service):
    return tabs(service.url)


@pytest.fixture
def tab(shared_tab):
    shared_tab.page.set_viewport_size({"width": 1280, "height": 800})
    yield shared_tab
    # No view's choices or timers carry over to the next test.
    shared_tab.page.unroute_all()
    shared_tab.open("nowhere")
    assert shared_tab.take_faults() == []
