"""The web page in a real Chromium, watched for errors and for requests that leave its origin."""

import re
from contextlib import contextmanager

import polars as pl
from playwright.sync_api import expect, sync_playwright

from tests.support.needs import program

PATIENCE_MILLISECONDS = 60_000
_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
_UNFINISHED = "[aria-busy], [data-drawing], .without-scripts"

# Each view, with the title of a card that shows it worked.
VIEWS = {
    "now": "Across the network",
    "incidents": None,
    "compare": "Where demand changed",
    "compare/places": "most changed",
    "compare/hours": "hour by hour",
    "compare/patterns": "Watches",
    "forecast": "The whole network",
    "forecast/months": "month by month",
    "forecast/groups": "The tree of likeness",
    "forecast/models": "Group 1",
    "forecast/links": "What the equation misses",
    "plans": "Under way and to come",
    "data": "The days of",
}


@contextmanager
def chromium():
    executable = program("chromium")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=_OFFLINE)


class Tab:
    """One tab on a service."""

    def __init__(self, context, url):
        self.url = url
        self._faults, self._forgiven = [], []
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE_MILLISECONDS)
        self.page.on("pageerror", lambda error: self._faults.append(error.stack or error.message))
        self.page.on("dialog", self._dialog)
        self.page.on("console", self._console)
        self.page.on("request", self._request)

    def open(self, address):
        """Go to a view, as a link to it would, and wait until all of it is drawn."""
        self.page.goto(f"{self.url}/#/{address}")
        return self.settled()

    def settled(self):
        # The view starts work on `hashchange`, which is handled before the next frame.
        self.page.evaluate("() => new Promise(requestAnimationFrame)")
        expect(self.page.locator(_UNFINISHED)).to_have_count(0)
        return self.page.locator("main")

    def check_drawn(self, address):
        """The view has its card, something in every chart, and no trace of a missing value."""
        view = self.open(address)
        expect(self.card(VIEWS[address]) if VIEWS[address] else view).not_to_have_count(0)
        assert view.locator(".state.bad").count() == 0
        assert view.locator(".chart:not(:has(.trace, .hm))").count() == 0
        assert not re.search(r"undefined|\bnull\b|NaN|\[object|Infinity", view.text_content())

    def refresh(self):
        """What the timer does, without waiting for it."""
        self.page.evaluate("() => document.dispatchEvent(new Event('visibilitychange'))")

    def refresh_in_a_hurry(self):
        """A refresh whose patience is over at once."""
        self.page.evaluate("""() => {
            const wait = setTimeout;
            window.setTimeout = (action) => wait(action, 0);
            document.dispatchEvent(new Event("visibilitychange"));
            window.setTimeout = wait;
        }""")

    @contextmanager
    def minutes_by_hand(self):
        """Gives a refresh before which all that the page keeps for a minute has expired."""
        self.page.evaluate("""() => {
            window.timers = { wait: setTimeout.bind(window), due: [] };
            window.setTimeout = (action, delay) =>
                delay === 60_000 ? timers.due.push(action) : timers.wait(action, delay);
        }""")

        def a_minute_later():
            self.page.evaluate("() => timers.due.splice(0).forEach((action) => action())")
            self.refresh()

        try:
            yield a_minute_later
        finally:
            self.page.evaluate("() => { window.setTimeout = timers.wait; }")

    def card(self, title):
        return self.page.locator(".card", has=self.page.locator("h2", has_text=title))

    def figure(self, label):
        return self.page.locator(".figures > div", has_text=label).locator(".value")

    def traces(self, title):
        """The data that Plotly was given, for each chart of a card."""
        return self.card(title).locator(".chart").evaluate_all("all => all.map(one => one.data)")

    def download(self, title):
        with self.page.expect_download() as started:
            self.card(title).get_by_role("button", name="CSV").click()
        return started.value.path().read_text(encoding="utf-8")

    def rows(self, title):
        """A card's CSV as a frame."""
        return pl.read_csv(self.download(title).encode(), infer_schema_length=None)

    def forgive(self, cause):
        """Chromium logs each refused request. Allow those that the test means to provoke."""
        self._forgiven.append(cause)

    def take_faults(self):
        """All that went wrong and was not forgiven, since this was last asked."""
        faults, forgiven, self._faults, self._forgiven = self._faults, self._forgiven, [], []
        return [fault for fault in faults if not any(re.search(each, fault) for each in forgiven)]

    def _dialog(self, dialog):
        self._faults.append(f"a script opened a dialog: {dialog.message}")
        dialog.dismiss()

    def _console(self, message):
        if message.type == "error":
            self._faults.append(f"{message.text} at {message.location['url']}")

    def _request(self, request):
        if not request.url.removeprefix("blob:").startswith((f"{self.url}/", "data:")):
            self._faults.append(f"a request left the origin: {request.url}")
