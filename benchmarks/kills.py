"""SIGKILL the service a thousand times while Kafka and HTTP deliver, then check every count.

To make a kill cheap, each service is forked from a process that has done the imports, has only the
route for posts and the upkeep job, and cuts Kafka's batches short. The last one is the whole app.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from fastapi import FastAPI

from tapshift.clock import WallClock
from tapshift.service import running
from tapshift.service.http.validations import router
from tapshift.service.jobs.upkeep import UpkeepJob
from tapshift.settings import Settings
from tapshift.store.database import Database
from tapshift.stream.kafka import consumer
from tests.support.broker import Broker
from tests.support.needs import eventually, free_port
from tests.support.topics import producer, send
from tests.support.traffic import Traffic

CLIENTS = ("confluent-kafka", "kafka-python")
PRELOADED = [
    "tests.support.broker",
    "tests.support.topics",
    "tapshift.service.running",
    "tapshift.service.jobs.upkeep",
    "pyarrow.dataset",
    "tapshift.stream.kafka.source",
    "tapshift.stream.kafka.confluent_client",
    "tapshift.stream.kafka.python_client",
]
SHARE_KILLED_WHILE_STARTING = 0.2
KILLED_WITHIN_SECONDS = 0.4  # Time for a few transactions of each source.
PATIENCE_SECONDS = 900


def run_service(options, writer, commits, is_last):
    """`writer` is shared, and holds the name of the thread that is within a transaction.
    `commits` counts those of other threads, and then Kafka's."""
    write = Database.write

    @contextmanager
    def watched_write(database, **how):
        with write(database, **how) as transaction:
            writer.value = name = threading.current_thread().name.encode()[:5]
            yield transaction
        if writer.value == name:
            writer.value = b""
        commits[name == b"kafka"] += 1

    Database.write = watched_write
    consumer._POLL_SECONDS = consumer._BATCH_SECONDS = 0.02
    running.service_jobs = lambda workspace: [UpkeepJob(workspace)]
    if not is_last:
        running.create_app = lambda _, intake, *__: FastAPI(routes=router(intake).routes)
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
        self.writer, self.interrupted = self.forks.RawArray("c", 8), Counter()
        self.commits = self.forks.RawArray("q", 2)

    def start(self, is_last=False):
        options = self.options | {"kafka_client": next(self.clients)}
        service = self.forks.Process(
            target=run_service, args=[options, self.writer, self.commits, is_last]
        )
        self.writer.value = b""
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
            eventually(lambda body=body: self.posted(body), PATIENCE_SECONDS)
            self.answered.set()

    def posted(self, body):
        with suppress(httpx.TransportError):
            return self.http.post("/v1/validations", content=body).raise_for_status()

    def kill_once(self):
        service = self.start()
        try:
            if self.chance.random() > SHARE_KILLED_WHILE_STARTING:
                assert self.answered.wait(PATIENCE_SECONDS), "the service did not come back"
            time.sleep(self.chance.uniform(0, KILLED_WITHIN_SECONDS))
            assert service.is_alive()
        finally:
            service.kill()
            service.join()
        self.interrupted[self.writer.value.decode() or "none"] += 1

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
                    if not kills % 100:
                        print(f"{kills:,} kills so far", flush=True)
            finally:
                self.stopping.set()
            service = self.start(is_last=True)
            try:
                delivering.result()
                return self.verdict(kills)
            finally:
                service.kill()

    def verdict(self, kills):
        eventually(lambda: self.posted(b"[]"), PATIENCE_SECONDS)
        eventually(lambda: self.kafka_sums()["received"] >= self.produced, 120)
        rows = self.http.get("/v1/counts").json()
        found = {(datetime.fromisoformat(row["time"]), row["stop"]): row["entries"] for row in rows}
        exact = found == self.traffic.expected and self.kafka_sums()["received"] == self.produced
        print(f"{kills:,} kills; {self.traffic.expected.total():,} taps")
        print(f"{self.produced:,} Kafka messages in {self.commits[1]:,} transactions")
        print(f"kills by the thread whose transaction they cut short: {dict(self.interrupted)}")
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
