"""Leaders killed and frozen under load, with both clients reading taps that have no ids.

`FAILOVERS=20 pytest -s tests/stream/kafka/test_failover.py` runs longer, and restarts brokers.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tapshift.clock import WallClock
from tapshift.store.network import remember_network
from tapshift.store.opening import open_database
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.memory import Memory
from tests.support.cluster import Cluster
from tests.support.needs import eventually
from tests.support.topics import Reading, producer, taps

FAILOVERS = int(os.environ.get("FAILOVERS", "2"))

pytestmark = [pytest.mark.xdist_group("cluster"), pytest.mark.timeout(300 + 90 * FAILOVERS)]


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as running:
        yield running


@pytest.fixture
def read_with_both(cluster, workspace, impatient):
    with ExitStack() as opened:

        def start(client, topics):
            database = opened.enter_context(open_database(None))
            with database.write() as transaction:
                remember_network(transaction, workspace.settings)
            brokers = tuple(cluster.bootstrap.split(","))
            given = {"kafka": brokers, "topic": topics, "kafka_client": client}
            settings = workspace.settings.model_copy(update=given)
            reading = Reading(Intake(database, Memory(), settings, WallClock()))
            opened.callback(reading.source.stop)
            return reading

        yield lambda *topics: [start(name, topics) for name in ("kafka-python", "confluent-kafka")]


def produce_until(stopped, cluster, topic):
    """Return how many messages the log took, each exactly once."""
    sender, errors, sent = producer(cluster, **{"enable.idempotence": True}), [], 0
    while not stopped.wait(0.05):
        for payload in taps(30):
            sender.produce(
                topic, payload, partition=sent % 3, on_delivery=lambda e, _: errors.append(e)
            )
            sent += 1
        sender.poll(0)
    assert (sender.flush(120), set(errors)) == (0, {None})
    return sent


def test_no_failover_counts_a_message_twice_or_skips_one(cluster, read_with_both):
    topic = cluster.create_topic(3, 3, **{"min.insync.replicas": "2"})
    # This one has no other replica, so its failover lasts until its leader is back.
    lone = cluster.create_topic(1, 1)
    sender = producer(cluster)
    for payload in taps(1000):
        sender.produce(lone, payload)
    assert sender.flush(60) == 0
    readings, stopped = read_with_both(topic, lone), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        producing = thread.submit(produce_until, stopped, cluster, topic)
        try:
            for number in range(FAILOVERS):
                for reading in readings:
                    reading.catch_up()
                fail_over(cluster, topic, lone, readings, number)
        finally:
            stopped.set()
    sent = producing.result() + 1000
    assert [(one.catch_up().counted, one.gaps) for one in readings] == [(sent, [])] * 2
    eventually(lambda: not any(reading.source.problem for reading in readings))
    print(f"{FAILOVERS} failovers, {sent:,} messages")


def fail_over(cluster, topic, lone, readings, number):
    """Freeze and kill by turns. The last one killed stays dead, if it is not the lone topic's."""
    (only,) = eventually(lambda: cluster.partitions(lone))[0].replicas
    leading = [partition.leader for partition in eventually(lambda: cluster.partitions(topic))]
    is_last = number == FAILOVERS - 1
    node = leading[number % 3] if number else only
    if is_last:
        node = next((leader for leader in leading if leader != only), node)
    stop, resume = (cluster.kill, cluster.start) if number % 2 else (cluster.freeze, cluster.thaw)

    def leaders(name):
        return {partition.leader for partition in cluster.partitions(name)} or {node}

    stop(node)
    eventually(lambda: node not in leaders(topic) | leaders(lone), 120)
    if node == only:
        eventually(lambda: all("cannot read" in str(one.source.problem) for one in readings), 120)
    if node == only or not is_last:
        resume(node)
        cluster.wait_until_whole(topic)
        cluster.wait_until_whole(lone)
