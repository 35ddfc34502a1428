import resource
import stat
from pathlib import Path

import duckdb
import pytest

from tapshift.service.catalogue import OPERATIONS
from tests.support.needs import eventually
from tests.support.running import Service

TAPS = [{"id": str(n), "time": f"2025-06-06T08:{n:02}:00+01:00", "stop": "A"} for n in range(5)]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    arguments = ["serve", "--db", folder / "db", "--port", 0, "--timezone", "Europe/Lisbon"]
    running = Service(arguments, folder / "log")
    running.post_taps(TAPS)
    yield running
    running.stop()


def test_commands_go_through_the_service_and_print_the_same(serve, tapshift, db, tmp_path):
    service = serve("--timezone", "Europe/Lisbon")
    service.post_taps(TAPS)
    (tmp_path / "more.csv").write_text("time,stop\n2025-06-06 09:00,B\n")
    assert tapshift("load", tmp_path / "more.csv", "--db", db).status == 0
    assert tapshift("backup", tmp_path / "it's a copy", "--db", db).status == 0
    assert "already exists" in tapshift("backup", tmp_path / "it's a copy", "--db", db).error
    through = tapshift("counts", "--db", db, "--format", "csv")
    assert service.http.get("/v1/counts?format=csv").text == through.out
    assert stat.S_IMODE(Path(f"{db}.serving").stat().st_mode) == 0o600

    assert service.stop() == 0
    assert through.csv().select("stop", "entries").rows() == [("A", 5), ("B", 1)]
    assert tapshift("counts", "--db", db, "--format", "csv") == through
    assert tapshift("counts", "--db", tmp_path / "it's a copy", "--format", "csv") == through


def test_commands_reach_the_service_whatever_duckdb_calls_a_lock_and_outlive_it(
    serve, tapshift, db, monkeypatch
):
    service = serve("--timezone", "Europe/Lisbon")
    service.post_taps(TAPS)

    def as_on_windows(*_):
        raise duckdb.IOException("IO Error: Cannot open file. File is already open in python.exe")

    monkeypatch.setattr(duckdb, "connect", as_on_windows)
    assert tapshift("counts", "--db", db, "--format", "csv").csv()["entries"].sum() == 5
    monkeypatch.undo()
    service.kill()
    assert tapshift("counts", "--db", db, "--format", "csv").csv()["entries"].sum() == 5


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_a_page_on_another_origin_can_neither_post_nor_read(service, headers):
    assert service.http.post("/v1/validations", json=TAPS, headers=headers).status_code == 403
    assert service.http.get("/v1/counts", headers=headers).status_code == 403


def test_a_rebound_name_cannot_read_the_page(service):
    assert service.http.get("/", headers={"Host": "rebound.example"}).status_code == 403


def test_options_are_parameters(service):
    rows = service.get("/v1/counts", by="network", every="day", **{"from": "2025-06-06"})
    assert rows == [{"time": "2025-06-06T03:00:00+01:00", "entries": 5, "exits": 0}]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v1/counts?by=colour", 400, "no kind of place"),
        ("/v1/counts?colour=red", 400, "colour: no such name"),
        ("/v1/counts?format=xml", 400, "format: "),
        ("/v1/alerts/show?id=none", 404, "no incident"),
        ("/v1/backup?file=copy", 404, "Not Found"),
    ],
)
def test_a_bad_request_is_told_the_cause(service, path, status, cause):
    answer = service.http.get(path)
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_the_openapi_document_lists_each_operation_with_its_options(service):
    paths = service.get("/openapi.json")["paths"]
    remote = [operation.name for operation in OPERATIONS if operation.access != "local"]
    assert {"/v1/" + name.replace(" ", "/") for name in remote} <= paths.keys()
    assert {"by", "from", "format"} <= {p["name"] for p in paths["/v1/counts"]["get"]["parameters"]}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_while_writes_fail_nothing_is_acknowledged_and_nothing_is_lost(serve):
    service = serve("--timezone", "Europe/Lisbon")
    service.post_taps(TAPS[:2])
    unlimited = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
    refused = service.http.post("/v1/validations", json=TAPS)
    assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
    assert service.http.get("/readyz").status_code == 503

    resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, unlimited)
    eventually(lambda: service.http.get("/readyz").is_success)  # With no taps to show it.
    assert service.post_taps(TAPS)["counted"] == 3
    assert service.get("/v1/counts")[0]["entries"] == 5
