"""A webhook receiver on loopback that can fail, hang and recover."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    status: int

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """Answers with `status` and `reply_headers`, but only while `answering` is set."""

    def __init__(self):
        self.requests = []
        self.status = 200
        self.reply_headers = {}
        self.answering = threading.Event()
        self.answering.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.receiver = self
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.address}/hook"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    @property
    def events(self):
        """The bodies of the requests that were taken."""
        return [request.json for request in self.requests if request.status < 300]

    @property
    def changes(self):
        return [event["type"].removeprefix("incident.") for event in self.events]

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.receiver
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, receiver.status)
        receiver.requests.append(request)
        receiver.answering.wait()
        with suppress(ConnectionError):  # The sender may have given up.
            self.send_response(request.status)
            for name, value in {"content-length": "2", **receiver.reply_headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def receivers():
    """Makes receivers, and closes them afterwards."""
    made = []

    def make():
        made.append(Receiver())
        return made[-1]

    yield make
    for receiver in made:
        receiver.close()


@pytest.fixture
def receiver(receivers):
    return receivers()
