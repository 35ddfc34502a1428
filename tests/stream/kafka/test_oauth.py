import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest
from pydantic import SecretStr

from tests.support.needs import eventually
from tests.support.topics import send, taps

pytestmark = pytest.mark.xdist_group("kafka")

SECRET = "a secret: 100%"
LOGIN = "Basic " + base64.b64encode(b"tapshift:a+secret%3A+100%25").decode()
LIFE_SECONDS = 3


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["content-length"])).decode())
        assert form["grant_type"] == ["client_credentials"]
        if self.server.is_down or self.headers["authorization"] != LOGIN:
            self.send_error(503 if self.server.is_down else 401)
            return
        self.server.issued.append(now := time.time())
        claims = {"sub": "tapshift", "iat": now, "exp": now + LIFE_SECONDS, "scope": form["scope"]}
        parts = (json.dumps(part).encode() for part in ({"alg": "none"}, claims))
        token = "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token, "expires_in": LIFE_SECONDS}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.issued, server.is_down = [], False
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def sign_in(read, broker, topic, endpoint):
    settings = {
        "kafka": (broker.addresses["SASL_SSL"],),
        "kafka_ca_file": broker.certificate,
        "kafka_username": "tapshift",
        "kafka_password": SecretStr(SECRET),
        "kafka_oauth_url": SecretStr(f"http://127.0.0.1:{endpoint.server_port}/token"),
        "kafka_oauth_scope": "taps",
        "kafka_oauth_extensions": ("logicalCluster=one",),
    }
    return lambda **changes: read(topic, **settings | changes)


def test_reading_outlasts_its_tokens_and_waits_while_there_are_none(
    sign_in, broker, topic, endpoint, caplog, impatient
):
    reading = sign_in()
    send(broker, topic, taps(2))
    assert reading.catch_up().counted == 2
    eventually(lambda: endpoint.issued[-1] > endpoint.issued[0] + LIFE_SECONDS + 1)
    send(broker, topic, taps(3))
    assert reading.catch_up().counted == 5
    assert "trying again" not in caplog.text

    endpoint.is_down = True
    eventually(lambda: "OAuth token: it answered 503" in str(reading.source.problem))
    send(broker, topic, taps(3))
    endpoint.is_down = False
    assert reading.catch_up().counted == 8


def test_a_wrong_secret_is_named_and_not_shown(sign_in, caplog):
    reading = sign_in(kafka_password=SecretStr("not the secret"))
    eventually(lambda: "OAuth token: it answered 401" in reading.source.problem)
    assert "not the secret" not in caplog.text
