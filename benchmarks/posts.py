"""HTTP ingest's throughput, and how soon a lone tap shows in `counts` by either way in."""

import asyncio
import random
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil

from benchmarks.traffic import entries, messages, serving
from tests.support.broker import Broker
from tests.support.needs import eventually
from tests.support.topics import producer, send

PATH = "/v1/validations"
LOADS = ((10_000, 2, 100), (100, 16, 1000), (1, 64, 10_000), (1, 1, 1000))  # Size, clients, posts.
LONE_TAPS = 20


async def post_all(url, bodies, clients):
    """Each post's seconds. Validators have processors of their own, so these clients are bare: one
    from a library would take more of this machine than the service does."""
    waits, address = [], urlsplit(url)

    async def client():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while bodies:
            started, body = time.perf_counter(), bodies.pop()
            head = f"POST {PATH} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
            writer.write(head.encode() + body)
            answer = await reader.readuntil(b"}")
            assert answer.startswith(b"HTTP/1.1 200") and b'"rejected":0' in answer, answer
            waits.append(time.perf_counter() - started)
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return waits


def throughput(service, size, clients, posts):
    parts = messages(size * posts, seed=size * clients * posts).iter_slices(size)
    bodies = [part["json"].str.join("\n").item().encode() for part in parts][::-1]
    process = psutil.Process(service.process.pid)
    used, started = sum(process.cpu_times()[:2]), time.perf_counter()
    waits = asyncio.run(post_all(service.url, bodies, clients))
    used, seconds = sum(process.cpu_times()[:2]) - used, time.perf_counter() - started
    taps, median = size * posts, statistics.median(waits) * 1000
    print(f"{size:10,}{clients:9}{taps / seconds:12,.0f}{taps / used:14,.0f}{median:12.0f}")


def latency(name, service, deliver):
    waits = []
    for known, tap in enumerate(messages(LONE_TAPS, seed=len(name))["json"], entries(service)):
        time.sleep(random.random() / 2)  # Not in step with the consumer's batches.
        started = time.perf_counter()
        deliver(tap.encode())
        while entries(service) == known:
            time.sleep(0.02)
        waits.append(time.perf_counter() - started)
    print(f"{name:18}{statistics.median(waits):8.2f}{max(waits):9.2f}")


def kafka_latency(broker, client):
    topic, sender = broker.create_topic(4), producer(broker)
    source = ["--kafka", broker.bootstrap, "--topic", topic, "--kafka-client", client]
    with serving(*source) as service:
        eventually(lambda: service.http.get("/readyz").is_success)
        latency(client, service, lambda tap: send(broker, topic, [tap], using=sender))


def main():
    print(f"{'taps a post':>10}{'clients':>8}{'a second':>12}{'a CPU-second':>14}{'median ms':>12}")
    with serving() as service:
        service.http.post(PATH, content=messages(1, seed=0)["json"][0]).raise_for_status()
        for load in LOADS:
            throughput(service, *load)
    print(f"\n{'seconds to counts':18}{'median':>8}{'longest':>9}")
    with serving() as service:
        latency("HTTP", service, lambda tap: service.http.post(PATH, content=tap))
    with TemporaryDirectory() as folder, Broker(Path(folder)) as broker:
        for client in ("confluent-kafka", "kafka-python"):
            kafka_latency(broker, client)


if __name__ == "__main__":
    main()
