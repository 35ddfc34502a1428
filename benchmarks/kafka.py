"""Messages from Kafka for each CPU-second, beside three stream frameworks.

Each reads a short topic and a long one from their starts. The difference in CPU time leaves
start-up out. The broker's time, and that of Tapshift's analytics workers, is not counted.
"""

import argparse
import json
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from confluent_kafka import ConsumerGroupTopicPartitions

from benchmarks.formats import AVRO_SCHEMA, encoder
from benchmarks.traffic import entries, messages, serving
from tests.support.broker import CACHE, Broker
from tests.support.registry import LocalRegistry
from tests.support.topics import producer

PARTITIONS = 4
SHORT = 5000
PEER_SCRIPT = Path(__file__).with_name("kafka_peers.py")
PEER_PACKAGES = {
    "pathway": ["pathway==0.33.0", "opentelemetry-sdk<1.40"],
    "quix": ["quixstreams==3.28.1"],
    "bytewax": ["bytewax==0.21.1", "confluent-kafka"],
}


def fill(broker, count, encode):
    topic = broker.create_topic(PARTITIONS)
    sender = producer(broker, **{"linger.ms": 100})
    for part in messages(count).iter_slices(50_000):
        for stop, payload in part.iter_rows():
            sender.produce(topic, encode(payload), stop)
        sender.flush()
    return topic


def run_tapshift(client, broker, topic, count, registry):
    group = f"{client}-{topic}"
    source = ["--kafka", broker.bootstrap, "--topic", topic]
    source += ["--schema-registry", registry] if registry else []
    with serving(*source, "--kafka-client", client, "--kafka-group", group) as service:
        while committed(broker, group) < count:
            time.sleep(0.25)
        seconds = sum(psutil.Process(service.process.pid).cpu_times()[:2])
        assert entries(service) == count
    return seconds


def committed(broker, group):
    answer = broker.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group]
    return 0 if answer.exception() else sum(p.offset for p in answer.result().topic_partitions)


def run_peer(peer, job, broker, topic, count, registry):
    environment = CACHE / "peers" / peer
    if not environment.exists():
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, environment], check=True)
    python = environment / "bin" / "python"
    install = ["uv", "pip", "install", "-q", "--python", python, "fastavro", *PEER_PACKAGES[peer]]
    subprocess.run(install, check=True)
    with TemporaryDirectory() as folder:
        command = [
            python,
            "-P",
            PEER_SCRIPT,
            peer,
            broker.bootstrap,
            topic,
            str(count),
            folder,
            job,
            json.dumps(AVRO_SCHEMA if registry else None),
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stderr
    return float(done.stdout.split()[-1])


# Each with the number of messages that keeps it busy for some seconds.
CONTENDERS = {
    "Tapshift, confluent-kafka": (partial(run_tapshift, "confluent-kafka"), 2_000_000),
    "Tapshift, kafka-python": (partial(run_tapshift, "kafka-python"), 2_000_000),
    "Pathway": (partial(run_peer, "pathway", "deduplicate"), 2_000_000),
    "Quix Streams": (partial(run_peer, "quix", "deduplicate"), 200_000),
    "Bytewax": (partial(run_peer, "bytewax", "deduplicate"), 200_000),
    "Pathway, repeats kept": (partial(run_peer, "pathway", "count"), 2_000_000),
    "Quix Streams, repeats kept": (partial(run_peer, "quix", "count"), 200_000),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a quarter of the messages")
    parser.add_argument("--format", choices=["json", "avro", "protobuf"], default="json")
    options = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        Broker(Path(folder)) as broker,
        closing(LocalRegistry()) as registry,
    ):
        encode = encoder(options.format, registry.url)
        url = None if options.format == "json" else registry.url
        topics = {SHORT: fill(broker, SHORT, encode)}
        print(f"{'':28}{'messages':>10}{'a CPU-second':>14}")
        for name, (run, full_count) in CONTENDERS.items():
            if options.format == "protobuf" and not name.startswith("Tapshift"):
                continue
            count = full_count // (4 if options.quick else 1)
            topics[count] = topics.get(count) or fill(broker, count, encode)
            start_up, whole = (run(broker, topics[size], size, url) for size in (SHORT, count))
            print(f"{name:28}{count:10,}{(count - SHORT) / (whole - start_up):14,.0f}", flush=True)


if __name__ == "__main__":
    main()
