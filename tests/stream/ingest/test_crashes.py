"""SIGKILL at random moments while Kafka and HTTP both deliver. `CRASH_KILLS=50` runs longer."""

import itertools
import json
import os
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import httpx
import psutil
import pytest

from tests.support.needs import eventually
from tests.support.topics import producer, send

KILLS = int(os.environ.get("CRASH_KILLS", "4"))
START = datetime(2025, 11, 10, tzinfo=UTC)

pytestmark = [pytest.mark.xdist_group("kafka"), pytest.mark.timeout(200 + 40 * KILLS)]


class Traffic:
    """Taps in no order, some sent again and some damaged, with a count of its own."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.expected = Counter()
        self._repeatable = []

    def messages(self, count, *, anonymous):
        return [self._message(anonymous) for _ in range(count)]

    def _message(self, anonymous):
        kind = self.chance.random()
        if kind < 0.2 and self._repeatable:
            return self.chance.choice(self._repeatable)
        time = START + timedelta(seconds=self.chance.randrange(2 * 86_400))
        tap = {"time": time.isoformat(), "stop": f"S{self.chance.randrange(30)}"}
        if kind > 0.99:
            return json.dumps(tap).encode()[:-3]
        self.expected[time.replace(minute=0, second=0), tap["stop"]] += 1
        if anonymous and kind > 0.6:  # Only the offsets can keep these from counting twice.
            return json.dumps(tap).encode()
        self._repeatable.append(json.dumps(tap | {"id": len(self._repeatable)}).encode())
        return self._repeatable[-1]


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
            parts.append(traffic.messages(300, anonymous=True))
            produced += 300
        while len(bodies) < 100:
            bodies.append(b"\n".join(traffic.messages(100, anonymous=False)))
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
