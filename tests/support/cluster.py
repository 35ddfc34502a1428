"""Three real Kafka brokers on loopback, which can be killed and frozen one by one."""

import signal
import subprocess
import uuid
from contextlib import suppress

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.broker import JAVA_OPTIONS, fetch_jars
from tests.support.needs import eventually, free_port, program

BROKERS, CONTROLLER = (1, 2, 3), 4
NODES = (CONTROLLER, *BROKERS)
CLUSTER_ID = "dGFwc2hpZnQtdGVzdHMtMw"


class Cluster:
    def __init__(self, folder):
        self._folder, self._processes = folder, {}
        self._java = [program("java"), *JAVA_OPTIONS, "-cp", f"{fetch_jars()}/*"]
        self._ports = {node: free_port() for node in NODES}
        self.bootstrap = ",".join(f"127.0.0.1:{self._ports[node]}" for node in BROKERS)

    def __enter__(self):
        try:
            for node in NODES:
                self._format(node)
                self.start(node)
            self.admin = AdminClient({"bootstrap.servers": self.bootstrap, "log_level": 0})
            eventually(lambda: len(getattr(self._metadata(), "brokers", ())) == len(BROKERS), 180)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for node in self._processes:
            self.kill(node)

    def start(self, node):
        self._processes[node] = self._run(node, "kafka.Kafka", "server.properties")

    def kill(self, node):
        self._processes[node].kill()
        self._processes[node].wait()

    def freeze(self, node):
        self._processes[node].send_signal(signal.SIGSTOP)

    def thaw(self, node):
        self._processes[node].send_signal(signal.SIGCONT)

    def create_topic(self, partitions, replicas, **config):
        name = f"taps-{uuid.uuid4().hex[:8]}"
        self.admin.create_topics([NewTopic(name, partitions, replicas, config=config)])[
            name
        ].result()
        self.wait_until_whole(name)
        return name

    def partitions(self, topic):
        """Each has a `leader`, `replicas` and `isrs`. None is listed while no broker answers."""
        found = getattr(self._metadata(), "topics", {}).get(topic)
        return [found.partitions[number] for number in sorted(found.partitions)] if found else []

    def wait_until_whole(self, topic):
        def whole():
            assert all(process.poll() is None for process in self._processes.values())
            found = self.partitions(topic)
            return found and all(p.leader > 0 and len(p.isrs) == len(p.replicas) for p in found)

        eventually(whole, 180)

    def _metadata(self):
        with suppress(KafkaException):
            return self.admin.list_topics(timeout=2)

    def _format(self, node):
        role, listener = (
            ("broker", "PLAINTEXT") if node in BROKERS else ("controller", "CONTROLLER")
        )
        properties = {
            "process.roles": role,
            "node.id": node,
            "controller.quorum.voters": f"{CONTROLLER}@127.0.0.1:{self._ports[CONTROLLER]}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{listener}://127.0.0.1:{self._ports[node]}",
            "log.dirs": "log",
            "log.retention.ms": -1,
            "log.cleaner.dedupe.buffer.size": 2**21,
            "auto.create.topics.enable": "false",
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            "replica.lag.time.max.ms": 4000,
            "offsets.topic.num.partitions": 1,
        }
        (self._folder / str(node)).mkdir()
        lines = "".join(f"{name}={value}\n" for name, value in properties.items())
        (self._folder / str(node) / "server.properties").write_text(lines)
        if node == CONTROLLER:
            storage = ["format", "-t", CLUSTER_ID, "-c", "server.properties"]
            assert self._run(node, "kafka.tools.StorageTool", *storage).wait() == 0
        else:  # All that a broker needs of that tool, which takes seconds to start.
            (log := self._folder / str(node) / "log").mkdir()
            meta = f"version=1\ncluster.id={CLUSTER_ID}\nnode.id={node}\n"
            (log / "meta.properties").write_text(meta)

    def _run(self, node, *arguments):
        folder = self._folder / str(node)
        with (folder / "output.txt").open("a") as output:
            return subprocess.Popen(
                [*self._java, *arguments], cwd=folder, stdout=output, stderr=output
            )
