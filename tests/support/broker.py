"""A real Apache Kafka broker on loopback: in a container, or else from Apache's own jars.

`KAFKA_TEST_BROKER=jars` chooses the jars without looking for a Docker engine.
"""

import os
import shlex
import subprocess
import tempfile
import uuid
from contextlib import closing, suppress
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.needs import eventually, free_port, program

VERSION = "4.4.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "tapshift"
USER, PASSWORD = "reader", "a secret of the tests"
PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
JAVA_OPTIONS = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xshare:auto"]
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>tapshift</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies><dependency>
    <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
    <version>{VERSION}</version>
  </dependency></dependencies>
</project>"""


class Broker:
    """One node with a listener for each of `PROTOCOLS`. Its ports and log outlive a restart."""

    def __init__(self, folder):
        self.folder = folder
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        self.ports = {name: free_port() for name in (*PROTOCOLS, "CONTROLLER")}
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in self.ports.items()}
        self.bootstrap = self.addresses["PLAINTEXT"]
        self._runner = _Container(self) if _docker_runs() else _Jars(self)
        self._write_certificate()
        (folder / "server.properties").write_text(self._properties())

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self._runner.start()
        self.admin = AdminClient({"bootstrap.servers": self.bootstrap, "log_level": 0})
        try:
            eventually(self._answers, seconds=120)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self._runner.kill()

    def create_topic(self, partitions=1, name=None, **config):
        name = name or f"taps-{uuid.uuid4().hex[:8]}"
        self.admin.create_topics([NewTopic(name, partitions, config=config)])[name].result()
        eventually(lambda: self.partitions(name) == partitions)
        return name

    def delete_topic(self, name):
        self.admin.delete_topics([name])[name].result()
        eventually(lambda: not self.partitions(name))

    def partitions(self, name):
        topic = self.admin.list_topics(timeout=30).topics.get(name)
        return len(topic.partitions) if topic else 0

    def script(self, classpath):
        """Format the log folder if it is new, then become the broker."""
        java = shlex.join(["java", *JAVA_OPTIONS, "-cp", classpath])
        scram = [
            f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)
        ]
        storage = shlex.join(["format", "-t", "dGFwc2hpZnQtdGVzdHMtMQ", "-c", "server.properties"])
        return (
            f"cd {shlex.quote(str(self.folder))}; "
            f"[ -d log ] || {java} kafka.tools.StorageTool {storage} {shlex.join(scram)}; "
            f"exec {java} kafka.Kafka server.properties"
        )

    def _answers(self):
        with suppress(KafkaException):
            return self.admin.list_topics(timeout=1).brokers
        return None

    def _write_certificate(self):
        """One self-signed certificate serves as the authority's, the broker's and a client's."""
        request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=tapshift-tests"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", self.key, "-out", self.certificate]
        command = [program("openssl"), *request.split(), *names, *files]
        subprocess.run(command, check=True, capture_output=True)
        (self.folder / "store.pem").write_text(self.key.read_text() + self.certificate.read_text())

    def _properties(self):
        listeners = [f"{name}://{self._runner.host}:{port}" for name, port in self.ports.items()]
        modules = "org.apache.kafka.common.security"
        logins = {
            "plain": f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
            "scram-sha-256": f"{modules}.scram.ScramLoginModule required;",
            "scram-sha-512": f"{modules}.scram.ScramLoginModule required;",
            # Takes unsigned tokens, but checks their scope and ends a session when one expires.
            "oauthbearer": f"{modules}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="taps";',
        }
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(f"{p}://{self.addresses[p]}" for p in PROTOCOLS),
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{name}:{name}" for name in PROTOCOLS)]
            ),
            "log.dirs": "log",
            "log.retention.ms": -1,  # Simulated messages carry old times, and would soon expire.
            "log.cleaner.dedupe.buffer.size": 2**21,
            "log.cleaner.backoff.ms": 500,
            "auto.create.topics.enable": "false",
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "store.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate.name,
            "ssl.client.auth": "required",
            "connections.max.reauth.ms": 3_600_000,
            "sasl.enabled.mechanisms": ",".join(logins).upper(),
        } | {
            f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
            for listener in ("sasl_plaintext", "sasl_ssl")
            for mechanism, login in logins.items()
        }
        return "".join(f"{name}={value}\n" for name, value in properties.items())


class _Jars:
    host = "127.0.0.1"

    def __init__(self, broker):
        program("java")
        self._script = broker.script(f"{fetch_jars()}/*")
        self._output = broker.folder / "output.txt"

    def start(self):
        with self._output.open("a") as output:
            self._process = subprocess.Popen(
                ["sh", "-ec", self._script], stdout=output, stderr=output
            )

    def kill(self):
        self._process.kill()
        self._process.wait()


class _Container:
    host = "0.0.0.0"  # Inside the container. Its ports are published on loopback alone.

    def __init__(self, broker):
        from testcontainers.core.container import DockerContainer

        self._container = (
            DockerContainer(f"apache/kafka:{VERSION}", user=f"{os.getuid()}:{os.getgid()}")
            .with_volume_mapping(broker.folder, str(broker.folder), "rw")
            .with_command(["sh", "-ec", broker.script("/opt/kafka/libs/*")])
        )
        for port in broker.ports.values():
            self._container.with_bind_ports(port, ("127.0.0.1", port))

    def start(self):
        self._container.start()

    def kill(self):
        self._container.stop()


def _docker_runs():
    installed = "DOCKER_HOST" in os.environ or Path("/var/run/docker.sock").exists()
    if os.environ.get("KAFKA_TEST_BROKER") == "jars" or not installed:
        return False
    import docker

    with suppress(docker.errors.DockerException, OSError), closing(docker.from_env()) as engine:
        return engine.ping()
    return False


def fetch_jars():
    jars = CACHE / f"kafka-{VERSION}"
    if not jars.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as project:
            Path(project, "pom.xml").write_text(_POM)
            fetch = ["-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
            subprocess.run([program("mvn"), *fetch], cwd=project, check=True)
            Path(project, "jars").rename(jars)  # Only a whole download is ever found.
    return jars
