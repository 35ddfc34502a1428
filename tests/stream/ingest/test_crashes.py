"""SIGKILL at random moments while Kafka and HTTP both deliver. `CRASH_KILLS=50` runs longer."""

import itertools
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime

import httpx
import psutil
import pytest

from tests.support.needs import eventually
from tests.support.topics import producer, send
from tests.support.traffic import Traffic

KILLS = int(os.environ.get("CRASH_KILLS", "2"))

pytestmark = [pytest.mark.xdist_group("kafka"), pytest.mark.timeout(200 + 40 * KILLS)]


def post_until_cut_off(service, bodies, answers):
    """As a client must: a body stays on the list until it is acknowledged, and no longer."""
    try:
        while bodies:
            service.http.post("/v1/validations", content=bodies[-1]).raise_for_status()
            bodies.pop()
            answers.release()
    except httpx.TransportError:
        pass


def produce_until(stopped, broker, topic, parts):
    sender = producer(broker)
    while parts and not stopped.wait(0.1):
        send(broker, topic, parts.pop(), partitions=3, using=sender)


def kill_with_workers(service):
    workers = psutil.Process(service.process.pid).children(recursive=True)
    service.kill()
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def kill_in_mid_flow(service, seconds, bodies, parts, broker, topic):
    """Kill it some seconds after both sources have begun to flow."""
    stopped, answers = threading.Event(), threading.Semaphore(0)
    with ThreadPoolExecutor() as senders:
        posting = senders.submit(post_until_cut_off, service, bodies, answers)
        producing = senders.submit(produce_until, stopped, broker, topic, parts)
        try:
            assert answers.acquire(timeout=60)
            eventually(lambda: service.http.get("/readyz").is_success)
            stopped.wait(seconds)
        finally:
            kill_with_workers(service)
            stopped.set()
    posting.result()
    producing.result()


def kafka_sums(service):
    sources = service.get("/v1/status")["sources"]
    return next((source for source in sources if source["source"] != "http"), {"received": 0})


def test_every_tap_is_counted_once_however_often_the_service_is_killed(broker, topic, serve):
    traffic, bodies, parts, produced = Traffic(seed=1), [], [], 0
    clients = itertools.cycle(["kafka-python", "confluent-kafka"])
    source = ["--kafka", broker.bootstrap, "--topic", topic]
    flags = ["--timezone", "UTC", "--workers", 1, *source, "--kafka-client"]
    for _ in range(KILLS):
        while len(parts) < 100:
            parts.append(traffic.messages(300))
            produced += 300
        while len(bodies) < 100:
            bodies.append(b"\n".join(traffic.messages(100)))
        service = serve(*flags, next(clients))
        kill_in_mid_flow(service, traffic.chance.uniform(0, 1.5), bodies, parts, broker, topic)

    service = serve(*flags, next(clients))
    send(broker, topic, itertools.chain(*parts), partitions=3)
    post_until_cut_off(service, bodies, threading.Semaphore())
    eventually(lambda: kafka_sums(service)["received"] >= produced)
    assert kafka_sums(service)["received"] == produced
    counts = service.get("/v1/counts")
    found = {(datetime.fromisoformat(row["time"]), row["stop"]): row["entries"] for row in counts}
    assert found == traffic.expected
    print(f"{KILLS} kills, {traffic.expected.total():,} taps, {produced:,} Kafka messages")
