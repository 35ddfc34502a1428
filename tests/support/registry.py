"""Schema registries on loopback, and Confluent's own serializers to fill them."""

import json
import re
import subprocess
import tarfile
import tempfile
import threading
import uuid
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import httpx
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.support.broker import CACHE
from tests.support.needs import eventually, free_port, program

APICURIO_VERSION = "2.3.1.Final"
_JAVA_OPTIONS = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]


@contextmanager
def apicurio(folder):
    """A real registry, in memory. Yields the address of its Confluent API."""
    port = free_port()
    listening = ["-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"]
    command = [program("java"), *_JAVA_OPTIONS, *listening, "-jar", _fetch_apicurio()]
    url = f"http://127.0.0.1:{port}/apis/ccompat/v6"

    def answers():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/subjects", trust_env=False).is_success

    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        eventually(answers, 120)
        yield url
    finally:
        process.kill()
        process.wait()


def _fetch_apicurio():
    home = CACHE / f"apicurio-{APICURIO_VERSION}"
    if not home.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            artifact = f"io.apicurio:apicurio-registry-app:{APICURIO_VERSION}:tar.gz:all"
            Path(folder, "pom.xml").write_text(
                "<project><modelVersion>4.0.0</modelVersion><groupId>tapshift</groupId>"
                "<artifactId>registry</artifactId><version>1</version></project>"
            )
            fetch = ["-q", "-B", "dependency:copy", f"-Dartifact={artifact}", "-DoutputDirectory=."]
            subprocess.run([program("mvn"), *fetch], cwd=folder, check=True)
            with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
                archive.extractall(Path(folder, "app"), filter="data")
            Path(folder, "app").rename(home)  # Only a whole download is ever found.
    return next(home.glob("*-runner.jar"))


class LocalRegistry:
    """The few routes of Confluent's API that are used, for what Apicurio lacks: GUIDs, Protobuf as
    descriptors, and failing on demand with `status`."""

    def __init__(self):
        self.entries, self.status, self.authorizations = [], None, set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def register(self, subject, given):
        versions = [entry for entry in self.entries if entry["subject"] == subject]
        for entry in versions:
            if entry["schema"] == given["schema"]:
                return entry
        names = {"id": len(self.entries) + 1, "guid": str(uuid.uuid4()), "subject": subject}
        self.entries.append(given | names | {"version": len(versions) + 1})
        return self.entries[-1]

    def find(self, path):
        for entry in self.entries:
            version = "/subjects/{subject}/versions/{version}".format(**entry)
            if path in (f"/schemas/ids/{entry['id']}", f"/schemas/guids/{entry['guid']}", version):
                return entry
        return None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server.registry, unquote(urlsplit(self.path).path)
        registry.authorizations.add(self.headers["authorization"])
        if registry.status:
            self._answer(registry.status, {"error_code": registry.status})
        elif entry := registry.find(path):
            self._answer(200, entry)
        else:
            code = 40403 if path.startswith("/schemas/") else 404
            self._answer(404, {"error_code": code, "message": "Not found"})

    def do_POST(self):
        subject = unquote(re.match(r"/subjects/([^/?]+)", self.path)[1])
        given = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self._answer(200, self.server.registry.register(subject, given))

    def _answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def avro(url, schema, references=(), **options):
    """A function from a record to its message, whose schema it registers."""
    written = Schema(json.dumps(schema), "AVRO", list(references))
    return _serializing(AvroSerializer(client(url), written, conf=_conf(options)))


def protobuf(url, kind, **options):
    return _serializing(ProtobufSerializer(kind, client(url), _conf(options)))


def client(url):
    return SchemaRegistryClient({"url": url})


def _conf(options):
    named = {name.replace("_", "."): value for name, value in options.items()}
    subject = uuid.uuid4().hex  # Its own, so that no rule of compatibility is in the way.
    return {"subject.name.strategy": lambda *_: subject} | named


def _serializing(serializer):
    def serialize(record, headers=None):
        return serializer(record, SerializationContext("taps", MessageField.VALUE, headers))

    return serialize


def record(name, /, **fields):
    """An Avro schema."""
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def logical(name, kind="long"):
    return {"type": kind, "logicalType": name}
