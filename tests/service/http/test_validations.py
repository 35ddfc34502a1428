import asyncio
import gzip
import json
import random
import threading
from contextlib import contextmanager

import httpx
import pytest
from fastapi.testclient import TestClient

from tapshift.errors import StoreError
from tapshift.service.http import validations
from tapshift.service.http.app import create_app
from tapshift.store.tallies import read_tallies
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.posts import MAX_BODY_BYTES, MAX_RECORDS, REJECTS_LISTED
from tapshift.tally import Tally

PATH = "/v1/validations"
SUMS = ("counted", "repeated", "ignored", "rejected")


@pytest.fixture
def app(workspace):
    intake = workspace.intake
    return create_app(workspace, intake, {}, lambda: None, "key")


@pytest.fixture
def http(app):
    return TestClient(app, "http://localhost")


def tap(**fields):
    return {"time": "2025-11-12T08:00:00Z", "stop": "A"} | fields


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def stored(workspace):
    with workspace.database.read() as reader:
        return read_tallies(reader).get("http", Tally())


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("spell", [lines, lambda *records: json.dumps(records).encode()])
def test_the_answer_accounts_for_every_record(http, workspace, spell, pack):
    body = spell(tap(id=1), tap(id="1"), tap(action="Purchase"), tap(time="2031-01-01T10:00"), 7)
    headers = {"Content-Type": "application/x-www-form-urlencoded"}  # As curl sends it.
    assert http.post(PATH, content=pack(body), headers=headers).json() == {
        "received": 5,
        "counted": 1,
        "repeated": 1,
        "ignored": 1,
        "rejected": 2,
        "rejects": [
            {"position": 4, "reason": "future-dated"},
            {"position": 5, "reason": "not a JSON object"},
        ],
    }
    assert stored(workspace).received == 5


def test_an_empty_body_counts_nothing(http):
    assert http.post(PATH, content=b"[]").json()["received"] == 0


def test_a_body_with_nothing_readable_is_an_error_that_lists_few_rejects(http):
    answer = http.post(PATH, content=b"2025-11-12 08:00,A\n" * 100)
    assert answer.status_code == 400
    assert "NDJSON" in answer.json()["error"]
    assert len(answer.json()["rejects"]) == REJECTS_LISTED


@pytest.mark.parametrize(
    ("status", "request_of"),
    [
        (413, lambda: {"content": b"{}", "headers": {"Content-Length": str(MAX_BODY_BYTES + 1)}}),
        (413, lambda: {"content": iter([b" " * 2**20] * 33)}),
        (413, lambda: {"content": gzip.compress(b" " * 2**20) * 1000}),
        (413, lambda: {"content": b"{}\n" * (MAX_RECORDS + 1)}),
        (413, lambda: {"content": b"[" + b"1," * 10**7 + b"1]"}),
        (415, lambda: {"content": lines(tap()), "headers": {"Content-Encoding": "br"}}),
        (400, lambda: {"content": gzip.compress(lines(tap()))[:-4]}),
        (400, lambda: {"content": json.dumps([tap(), tap()])[:-9]}),
    ],
)
def test_a_refused_body_counts_nothing(http, workspace, status, request_of):
    answer = http.post(PATH, **request_of())
    assert (answer.status_code, list(answer.json())) == (status, ["error"])
    assert stored(workspace).received == 0


def test_a_store_that_cannot_be_written_asks_for_the_body_again(http, monkeypatch):
    def full_disk(*_):
        raise StoreError("no space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Intake, "take_each", full_disk)
        answer = http.post(PATH, json=[tap(id=1)])
    assert (answer.status_code, "Retry-After" in answer.headers) == (503, True)
    assert http.post(PATH, json=[tap(id=1)]).json()["counted"] == 1


@contextmanager
def stalled_intake(monkeypatch):
    """Yields the event that lets it go on, and the sizes of the batches that it took."""
    resume, sizes, take_each = threading.Event(), [], Intake.take_each

    def slowly(intake, batch):
        resume.wait()
        sizes.append(len(batch.offsets))
        return take_each(intake, batch)

    monkeypatch.setattr(Intake, "take_each", slowly)
    try:
        yield resume, sizes
    finally:
        resume.set()


def test_waiting_posts_share_a_transaction_and_those_past_the_limit_get_429(
    app, workspace, monkeypatch
):
    monkeypatch.setattr(validations, "MAX_HELD_BYTES", 40 * 2**16)

    async def flood(resume):
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
            bodies = (lines(*[tap()] * size, {}) for size in range(1, 61))
            posts = [asyncio.create_task(http.post(PATH, content=body)) for body in bodies]
            await asyncio.wait(posts, return_when=asyncio.FIRST_COMPLETED)
            resume.set()
            return await asyncio.gather(*posts), await http.post(PATH, json=[tap()])

    with stalled_intake(monkeypatch) as (resume, batches):
        answers, afterwards = asyncio.run(flood(resume))
    taken = {size: answer.json() for size, answer in enumerate(answers, 1) if answer.is_success}
    refused = {(a.status_code, a.headers["Retry-After"]) for a in answers if not a.is_success}
    assert refused == {(429, "1")}
    assert len(batches) <= 4 < len(taken)
    for size, receipt in taken.items():
        assert (receipt["counted"], receipt["rejects"][0]["position"]) == (size, size + 1)
    assert afterwards.is_success
    assert stored(workspace).counted == sum(taken) + 1


ODD_VALUES = [
    *(None, True, 0, -1, 2**63, 10**30, 1.5, 1e308, float("nan"), [], [[1]], {"a": {}}),
    *("", " ", "\x00", "\ud800", "é" * 300, "'; --", "1,328", "exit", "٣", "1e9", "-0"),
    *("2025-02-30 08:00", "2025-03-30 01:30", "0000-01-01T00:00Z", "9999-12-31T23:59:59-23:59"),
    *("03/04/2025 10:00", "2025-11-12", "24:00", "2025-11-12T08:00:60Z", 1762934400, 1762934400e3),
]


def test_no_body_breaks_the_service_or_its_sums(http, workspace):
    chance, totals = random.Random(7), dict.fromkeys(SUMS, 0)
    fields = ("time", "stop", "id", "route", "mode", "action", "riders", "count")
    for _ in range(60):
        records = [
            tap(**{name: chance.choice(ODD_VALUES) for name in chance.sample(fields, 2)})
            for _ in range(chance.choice([1, 3, 80]))
        ]
        body = bytearray(chance.choice([lines(*records), json.dumps(records).encode()]))
        for _ in range(chance.choice([0, 0, 5])):
            body[chance.randrange(len(body))] = chance.randrange(256)
        answer = http.post(PATH, content=bytes(body))
        assert answer.status_code in (200, 400), body
        receipt = answer.json()
        assert receipt.get("received", 0) == sum(receipt.get(name, 0) for name in SUMS)
        totals = {name: total + receipt.get(name, 0) for name, total in totals.items()}
    assert totals == {name: getattr(stored(workspace), name) for name in SUMS}
    assert totals["counted"] > 0 < totals["rejected"]
    assert http.get("/v1/counts").is_success
