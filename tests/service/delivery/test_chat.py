import json

import pytest

from tapshift.errors import InputError
from tests.support.alerting import HOSTILE_NAMES, Desk, ended, incident

NAMES = [
    *HOSTILE_NAMES,
    "<!channel>",
    "<at>all</at>",
    "@everyone",
    "[pay](http://x)",
    "A\r\nBcc: b",
]
PAGE = "https://example.org"


def send(workspace, url):
    desk = Desk(workspace, notify=url, public_url=PAGE)
    desk.record(incident(desk.now, NAMES))
    desk.deliver()
    assert desk.deliveries()["state"].item() == "delivered"
    return desk


def assert_only_text(text):
    for active in ("<", ">", "@everyone", "](", "\nBcc"):
        assert active not in text
    for kept in ("img src=x onerror=alert(1)", "=1+1", "a\"b'; --", "!channel"):
        assert kept in text
    assert text.rstrip().endswith(f"{PAGE}/#/incident/drop-1")


@pytest.fixture
def redirected(monkeypatch, receiver):
    """Sends to the receiver what Apprise addresses to a chat's own host."""
    import requests

    request = requests.Session.request
    monkeypatch.setattr(
        requests.Session,
        "request",
        lambda session, method, url, **rest: request(session, method, receiver.url, **rest),
    )
    return receiver


def test_names_stay_text_in_slack(workspace, redirected):
    send(workspace, "slack://T0000000/B0000000/XXXXXXXXXXXXXXXXXXXXXXXX")
    (attachment,) = redirected.events[0]["attachments"]
    assert attachment["title"] == "Opened: minor drop (drop-1)"
    assert_only_text(attachment["text"])
    assert "github" not in json.dumps(redirected.events)


def test_names_stay_text_in_teams(workspace, redirected):
    send(workspace, f"workflows://{redirected.address}/workflow/signature")
    card = redirected.events[0]["attachments"][0]["content"]
    assert_only_text(card["body"][-1]["text"].replace("\\", ""))
    assert not card["msteams"].get("entities")


@pytest.mark.parametrize(
    "recipients",
    ["to={bad},{good}", "to={good},{bad}", "to={good}&cc={bad}", "to={bad}&bcc={good}"],
)
def test_a_recipient_who_bounces_costs_the_other_no_repeat_and_no_wait(workspace, mail, recipients):
    good, bad = "good@example.org", "bad@example.org"
    mail.unknown.add(bad)
    desk = Desk(workspace, notify=f"{mail.url}&{recipients.format(good=good, bad=bad)}")
    first = incident(desk.now)
    desk.record(first)
    desk.deliver()
    desk.restart()
    desk.record(ended(first, desk.now))
    desk.deliver()
    assert mail.changes(good) == ["Opened", "Resolved"]

    mail.unknown.clear()
    desk.deliver(minutes=2)
    assert mail.changes(good) == mail.changes(bad) == ["Opened", "Resolved"]


def test_a_room_that_fails_costs_the_other_no_repeat(workspace, receivers, monkeypatch):
    import requests

    rooms, request = {"good": receivers(), "bad": receivers()}, requests.Session.request
    rooms["bad"].status = 404

    def to_its_room(session, method, url, **rest):
        return request(session, method, rooms[json.loads(rest["data"])["topic"]].url, **rest)

    monkeypatch.setattr(requests.Session, "request", to_its_room)
    desk = Desk(workspace, notify=f"ntfy://{rooms['good'].address}/good/bad?mode=private")
    desk.record(incident(desk.now))
    for _ in range(3):
        desk.deliver(minutes=2)
    assert (len(rooms["good"].requests), len(rooms["bad"].requests)) == (1, 3)


def test_names_stay_text_in_email(workspace, mail):
    send(workspace, f"{mail.url}&to=b@example.org")
    (letter,) = mail.letters["b@example.org"]
    assert letter["subject"] == "Opened: minor drop (drop-1)"
    assert letter.get_content_type() == "text/plain"
    assert_only_text(letter.get_content())


def test_a_chat_that_was_down_hears_the_opening_and_then_the_end(workspace, receiver):
    desk = Desk(workspace, notify=f"json://{receiver.address}")
    first = incident(desk.now, [f"Stop {number}" for number in range(25)], summary="Entries fell.")
    desk.record(first, ended(first, desk.now))
    receiver.status = 500
    desk.deliver()
    receiver.status = 200
    desk.deliver(seconds=5)
    opening, end = receiver.events
    assert opening["message"].endswith("Stop 19 (down) and 5 more.")
    assert (end["type"], end["title"]) == ("success", "Resolved: minor drop (drop-1)")


def test_an_unusable_url_is_refused_at_start_by_name(workspace):
    with pytest.raises(InputError, match="the URL for slack;") as refusal:
        Desk(workspace, notify="slack://hunter2")
    assert "hunter2" not in str(refusal.value)
