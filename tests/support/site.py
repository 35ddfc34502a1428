"""The service's HTTP front in the tests' own process, on a workspace whose clock and jobs a test
drives. One address serves any workspace, so a tab loads its scripts once."""

import socket
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import format_datetime
from functools import cache

import httpx
import uvicorn

from tapshift.clock import ManualClock
from tapshift.service.cli import main
from tapshift.service.http.app import create_app
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.store.history import History
from tapshift.store.opening import open_database
from tests.support.needs import eventually


class Site:
    def __init__(self, url):
        self.url = url
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False)

    def show(self, workspace, source_problem=lambda: None):
        self._app = cache(lambda: create_app(workspace, workspace.intake, {}, source_problem, "-"))
        self._clock = workspace.clock
        self.http.headers.pop("Authorization", None)

    def get(self, path, **parameters):
        return self.http.get(path, params=parameters).raise_for_status().json()

    def post(self, path, **parameters):
        return self.http.post(path, params=parameters).raise_for_status().json()

    async def __call__(self, scope, receive, send):
        async def dated(message):  # The page counts ages from this header.
            if message["type"] == "http.response.start":
                now = format_datetime(self._clock.now(), usegmt=True)
                message["headers"] = [*message["headers"], (b"date", now.encode())]
            await send(message)

        await self._app()(scope, receive, dated)


@contextmanager
def loaded(path, arguments):
    main(["load", *map(str, arguments), "--db", str(path)])
    with open_database(path) as database:
        clock = ManualClock(datetime(2026, 1, 1, tzinfo=UTC))
        yield Workspace(database, History(database), Settings(), clock)


@contextmanager
def hosting():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        site = Site(f"http://127.0.0.1:{listener.getsockname()[1]}")
        quiet = {"log_config": None, "access_log": False, "date_header": False, "lifespan": "off"}
        server = uvicorn.Server(uvicorn.Config(site, **quiet))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield site
        finally:
            server.should_exit = True
            thread.join()
