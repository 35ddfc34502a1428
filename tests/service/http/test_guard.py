import pytest

from tapshift.errors import InputError
from tapshift.service.address import COMMAND_PATH
from tapshift.service.catalogue import OPERATIONS
from tapshift.settings import read_settings
from tests.support.running import Service

TOKENS = {
    "TAPSHIFT_TOKEN": "old-full-token,new-full-token",
    "TAPSHIFT_READ_TOKEN": "old-read-token, new-read-token",
    "TAPSHIFT_INGEST_TOKEN": "old-ingest-token,new-ingest-token",
}
READS = [("GET", path) for path in ("/v1/counts", "/metrics", "/openapi.json")]
INGEST = [("POST", "/v1/validations")]
WRITES = [("POST", "/v1/" + o.name.replace(" ", "/")) for o in OPERATIONS if o.access == "write"]
ALLOWED = {"full": READS + INGEST + WRITES, "read": READS, "ingest": INGEST}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    arguments = ["serve", "--db", folder / "db", "--port", 0, "--timezone", "UTC"]
    running = Service(arguments, folder / "log", TOKENS)
    yield running
    running.stop()


def status(service, token, method, path):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return service.http.request(method, path, headers=headers, json=[]).status_code


@pytest.mark.parametrize("age", ["old", "new"])
@pytest.mark.parametrize("role", ALLOWED)
def test_each_token_may_do_its_own_work_and_no_other(service, role, age):
    token = f"{age}-{role}-token"
    for request in ALLOWED["full"]:
        expected = (200, 400) if request in ALLOWED[role] else (403,)
        assert status(service, token, *request) in expected, request
    assert status(service, token, "POST", COMMAND_PATH) == 401
    assert token not in service.log


@pytest.mark.parametrize("token", [None, "wrong", TOKENS["TAPSHIFT_TOKEN"]])
def test_without_a_valid_token_only_health_and_the_empty_page_answer(service, token):
    assert {status(service, token, *request) for request in ALLOWED["full"]} == {401}
    assert {status(service, token, "GET", path) for path in ("/", "/healthz", "/readyz")} == {200}


def test_a_lesser_token_alone_shuts_out_those_with_none(serve):
    service = serve("--timezone", "UTC", env={"TAPSHIFT_INGEST_TOKEN": "only-for-taps"})
    assert {status(service, None, *request) for request in ALLOWED["full"]} == {401}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"token": "one-for-both", "read_token": "one-for-both"}, "must differ"),
        ({"read_token": "long-enough,short"}, "at least 8"),
        ({"token": " "}, "at least 8"),
    ],
)
def test_tokens_that_would_not_protect_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        read_settings(**given)


def test_flags_take_one_token_or_two():
    assert len(read_settings(token=("first-token,second-token",)).tokens()) == 2
