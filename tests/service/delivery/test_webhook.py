import base64
import hashlib
import hmac

from standardwebhooks import Webhook

from tests.support.alerting import HOSTILE_NAMES, Desk, incident

KEY = bytes(range(32))
SECRET = "whsec_" + base64.b64encode(KEY).decode()


def test_a_webhook_is_signed_as_the_specification_says(workspace, receiver):
    desk = Desk(workspace, webhook=receiver.url, webhook_secret=SECRET)
    desk.record(incident(desk.now, ["São Sebastião"]))
    desk.deliver()
    (request,) = receiver.requests
    headers = request.headers
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + request.body
    digest = hmac.digest(KEY, signed, hashlib.sha256)
    assert headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()
    # This also checks the timestamp against the wall clock, from which the test's clock is far.
    assert Webhook(SECRET).verify(request.body, headers)["type"] == "incident.opened"


def test_the_body_holds_the_incident_in_local_time_with_a_link(workspace, receiver):
    workspace.clock.time = workspace.clock.time.replace(month=7)
    desk = Desk(workspace, webhook=receiver.url, public_url="https://example.org/tapshift/")
    desk.record(incident(desk.now, HOSTILE_NAMES))
    desk.deliver()
    (event,) = receiver.events
    assert event["timestamp"] == event["data"]["opened_at"] == "2025-07-12T13:00:00+01:00"
    assert [stop["name"] for stop in event["data"]["stops"]] == HOSTILE_NAMES
    assert event["data"]["url"] == "https://example.org/tapshift/#/incident/drop-1"
    assert "webhook-signature" not in receiver.requests[0].headers
