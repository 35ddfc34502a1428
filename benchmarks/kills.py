"""SIGKILL the service a thousand times while Kafka and HTTP deliver, then check every count.

To make a start cheap, each service is forked from a process that has done the imports, and of its
jobs runs only upkeep.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.support.broker import Broker
from tests.support.needs import eventually, free_port
from tests.support.topics import producer, send
from tests.support.traffic import Traffic

CLIENTS = ("confluent-kafka", "kafka-python")
PRELOADED = [
    "tapshift.service.running",
    "tapshift.stream.kafka.source",
    "tapshift.stream.kafka.confluent_client",
    "tapshift.stream.kafka.python_client",
]
SHARE_KILLED_WHILE_STARTING = 0.2


def run_service(options):
    from tapshift.clock import WallClock
    from tapshift.service import running
    from tapshift.service.jobs.upkeep import UpkeepJob
    from tapshift.settings import Settings

    running.service_jobs = lambda workspace: [UpkeepJob(workspace)]
    sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115 (until it is killed)
    running.serve(options["db"], Settings(**options), WallClock())


class Trial:
    def __init__(self, folder, broker, seed):
        self.broker, self.topic = broker, broker.create_topic(3)
        self.traffic, self.chance = Traffic(seed), random.Random(seed)
        self.produced, self.answered, self.stopping = 0, threading.Event(), threading.Event()
        port = free_port()
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        self.options = {"db": folder / "kills.duckdb", "port": port, "timezone": "UTC"}
        self.options |= {"kafka": broker.bootstrap, "topic": self.topic}
        self.forks = multiprocessing.get_context("forkserver")
        self.forks.set_forkserver_preload(PRELOADED)
        self.clients = itertools.cycle(CLIENTS)

    def start(self):
        options = self.options | {"kafka_client": next(self.clients)}
        service = self.forks.Process(target=run_service, args=[options])
        self.answered.clear()
        service.start()
        return service

    def deliver(self):
        """As a sender must: a body is posted until it is acknowledged."""
        sender = producer(self.broker)
        while not self.stopping.is_set():
            send(self.broker, self.topic, self.traffic.messages(200), partitions=3, using=sender)
            self.produced += 200
            body = b"\n".join(self.traffic.messages(50))
            eventually(lambda body=body: self.posted(body), 600)
            self.answered.set()

    def posted(self, body):
        with suppress(httpx.TransportError):
            return self.http.post("/v1/validations", content=body).raise_for_status()

    def kill_once(self):
        service = self.start()
        try:
            if self.chance.random() > SHARE_KILLED_WHILE_STARTING:
                assert self.answered.wait(120), "the service did not come back"
            time.sleep(self.chance.uniform(0, 1.2))
            assert service.is_alive()
        finally:
            service.kill()
            service.join()

    def kafka_sums(self):
        sources = self.http.get("/v1/status").json()["sources"]
        return next((one for one in sources if one["source"] != "http"), {"received": 0})

    def run(self, most, seconds):
        deadline, kills = time.monotonic() + seconds, 0
        with ThreadPoolExecutor(1) as thread:
            delivering = thread.submit(self.deliver)
            try:
                while kills < most and time.monotonic() < deadline:
                    self.kill_once()
                    kills += 1
            finally:
                self.stopping.set()
            service = self.start()
            try:
                delivering.result()
                return self.verdict(kills)
            finally:
                service.kill()

    def verdict(self, kills):
        eventually(lambda: self.posted(b"[]"), 120)
        before = self.kafka_sums()["received"]
        eventually(lambda: self.kafka_sums()["received"] >= self.produced, 120)
        rows = self.http.get("/v1/counts").json()
        found = {(datetime.fromisoformat(row["time"]), row["stop"]): row["entries"] for row in rows}
        exact = found == self.traffic.expected and self.kafka_sums()["received"] == self.produced
        print(f"{kills:,} kills; {self.traffic.expected.total():,} taps")
        print(f"{self.produced:,} Kafka messages, {before:,} of them read before the last kill")
        print(f"by stop and hour: {'exact' if exact else 'WRONG'}")
        return exact


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop killing by then")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with TemporaryDirectory() as name, Broker(Path(name)) as broker:
        sys.exit(not Trial(Path(name), broker, options.seed).run(options.kills, options.seconds))


if __name__ == "__main__":
    main()
