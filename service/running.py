"""The running service: its parts, started in order and stopped in reverse."""

import gc
import ipaddress
import logging
import secrets
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from tapshift.clock import Clock
from tapshift.errors import InputError
from tapshift.service.address import Address, published
from tapshift.service.allocator import tune_for_service
from tapshift.service.http.app import create_app
from tapshift.service.jobs.roster import service_jobs
from tapshift.service.scheduler import Scheduler
from tapshift.service.workers import workers
from tapshift.service.workspace import Workspace
from tapshift.settings import Settings
from tapshift.settings.server import ServerSettings
from tapshift.store.history import History
from tapshift.store.network import remember_network
from tapshift.store.opening import open_database, patiently
from tapshift.stream.ingest.intake import Intake

log = logging.getLogger(__name__)

# A further source of taps, entered before the jobs start and left before the database closes.
Feed = Callable[[Workspace, Intake], AbstractContextManager[object]]
_DRAIN_SECONDS = 10
# A batch of taps lets go of the interpreter hundreds of times. While a job runs, each would cost
# it Python's default of 5 ms to get it back.
_SWITCH_SECONDS = 0.0005


def serve(path: Path, settings: Settings, clock: Clock, feed: Feed | None = None) -> None:
    """Run until interrupted or terminated."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    sys.setswitchinterval(_SWITCH_SECONDS)
    tune_for_service()
    gc.freeze()  # Each full collection would stop every thread to look at the imports' objects.
    with _listen(settings) as listener:
        with patiently(lambda: open_database(path)) as database, database.write() as transaction:
            remember_network(transaction, settings)
        while True:
            with patiently(lambda: open_database(path)) as database:
                workspace = Workspace(database, History(database), settings, clock, serving=True)
                _serve_until_broken(path, workspace, listener, feed)
            if not database.broken:
                return
            # What is held in memory may now differ from the file, so everything starts afresh.
            log.error("%s; opening it again", database.problem)
            feed = None


def _serve_until_broken(
    path: Path, workspace: Workspace, listener: socket.socket, feed: Feed | None
) -> None:
    database, settings = workspace.database, workspace.settings
    with ExitStack() as parts:
        # The spare worker answers questions while the jobs are fitting.
        workspace = replace(workspace, executor=parts.enter_context(workers(settings, spare=1)))
        intake = workspace.intake
        scheduler = Scheduler(service_jobs(workspace), workspace.clock)
        if feed:
            parts.enter_context(feed(workspace, intake))
        source_problem = parts.enter_context(_consuming(intake, settings))

        scheduler.start()
        parts.callback(scheduler.stop)
        parts.callback(workspace.executor.shutdown)  # Ends any fit that a job is waiting for.
        parts.callback(scheduler.pause)

        address = _address_of(listener)
        app = create_app(workspace, intake, scheduler.records, source_problem, address.key)
        parts.enter_context(published(address, path))
        zone = workspace.history.calendar().timezone
        print(f"Tapshift is at {address.url} ({path}, {zone})", flush=True)
        _answer_requests(app, listener, until=lambda: database.broken)


def _answer_requests(app: FastAPI, listener: socket.socket, until: Callable[[], bool]) -> None:
    async def check() -> None:
        server.should_exit |= until()

    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
        callback_notify=check,
        timeout_notify=1,
    )
    server = uvicorn.Server(config)
    server.run([listener.dup()])  # Uvicorn closes the socket that it is given.


@contextmanager
def _consuming(intake: Intake, settings: Settings) -> Iterator[Callable[[], str | None]]:
    """Read Kafka if it is set up. Yields a check for what, if anything, is stopping that."""
    if not (settings.kafka or settings.topic):
        yield lambda: None
        return
    from tapshift.stream.kafka.source import KafkaSource

    source = KafkaSource(intake)
    source.start()
    try:
        yield lambda: source.problem
    finally:
        source.stop()


def _listen(settings: ServerSettings) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(settings.host, settings.port)[0]
        if not settings.tokens() and not ipaddress.ip_address(address[0]).is_loopback:
            raise InputError(
                f"other machines could reach {settings.host}: set TAPSHIFT_TOKEN to listen there"
            )
        listener = socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        where = f"{settings.host}:{settings.port}"
        raise InputError(f"cannot listen on {where}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def _address_of(listener: socket.socket) -> Address:
    host, port, *_ = listener.getsockname()
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return Address(reachable, port, secrets.token_urlsafe())
