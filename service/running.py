"""The running service: its parts, started in order and stopped in reverse."""

import ipaddress
import logging
import secrets
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

import uvicorn

from tapshift.errors import InputError
from tapshift.service.address import Address, published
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
from tapshift.stream.intake import Intake

log = logging.getLogger(__name__)

# A further source of taps, entered before the jobs start and left before the database closes.
Feed = Callable[[Workspace, Intake], AbstractContextManager[object]]
_DRAIN_SECONDS = 10


def serve(path: Path, settings: Settings, feed: Feed | None = None) -> None:
    """Run until interrupted or terminated."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as parts:
        listener = parts.enter_context(_listen(settings))
        database = parts.enter_context(patiently(lambda: open_database(path)))
        with database.write() as transaction:
            remember_network(transaction, settings)
        executor = parts.enter_context(workers(settings))
        workspace = Workspace(
            database, History(database), settings, executor=executor, serving=True
        )
        intake = Intake(database, settings, workspace.clock)
        if feed:
            parts.enter_context(feed(workspace, intake))
        problem = parts.enter_context(_consuming(workspace, intake))

        scheduler = Scheduler(service_jobs(workspace), workspace.clock)
        scheduler.start()
        parts.callback(scheduler.stop)
        parts.callback(executor.shutdown)  # Ends any fit that a job is waiting for.
        parts.callback(scheduler.pause)

        address = _address_of(listener)
        app = create_app(workspace, intake, scheduler.records, problem, address.key)
        parts.enter_context(published(address, path))
        host = f"[{address.host}]" if ":" in address.host else address.host
        zone = workspace.history.calendar().timezone
        print(f"Tapshift is at http://{host}:{address.port}/ ({path}, {zone})", flush=True)
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
        )
        uvicorn.Server(config).run([listener])


@contextmanager
def _consuming(workspace: Workspace, intake: Intake) -> Iterator[Callable[[], str | None]]:
    """Read Kafka if it is set up. Yields a check for what, if anything, is stopping that."""
    if not (workspace.settings.kafka or workspace.settings.topic):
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
        if settings.token is None and not ipaddress.ip_address(address[0]).is_loopback:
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
