import re
from datetime import UTC, datetime

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from tapshift.incidents import Incident
from tapshift.service.health import Health
from tapshift.service.http import page
from tapshift.store.incidents import write_incidents


@pytest.fixture
def client(workspace):
    app = FastAPI()
    page.install(app, workspace, Health(workspace.database, lambda: None, {}))
    return TestClient(app)


def test_summaries_in_the_html_stay_text(client, workspace):
    times = dict.fromkeys(("since", "opened_at", "updated_at"), datetime(2025, 1, 1, tzinfo=UTC))
    riders = dict.fromkeys(("observed", "expected", "riders_affected"), 1)
    summary = "<img src=x onerror=alert(1)> and $plotly closed"
    incident = Incident(id="a", kind="drop", severity="minor", summary=summary, **times, **riders)
    assert "no open incidents" in client.get("/").text
    with workspace.database.write() as transaction:
        write_incidents(transaction, [incident])

    assert "&lt;img src=x onerror=alert(1)&gt; and $plotly closed" in client.get("/").text


def test_plotly_is_compressed_and_kept_for_good(client):
    [path] = re.findall(r"static/plotly-[^\"]+", client.get("/").text)
    packed, plain = (client.get(path, headers={"Accept-Encoding": way}) for way in ("gzip", ""))

    assert packed.content == plain.content
    assert b"plotly.js" in plain.content[:100]
    assert packed.num_bytes_downloaded < len(plain.content) / 2
    assert "immutable" in packed.headers["cache-control"]


def test_the_pages_own_files_are_checked_on_every_visit(client):
    first = client.get("/static/main.js")
    again = client.get("/static/main.js", headers={"If-None-Match": first.headers["etag"]})
    assert (first.headers["cache-control"], again.status_code) == ("no-cache", 304)


def test_no_file_outside_the_pages_folder_is_served(client):
    assert client.get("/static/%2e%2e/http/page.py").status_code == 404
