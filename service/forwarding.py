"""Running a command through the service that holds its database."""

import http.client
import json
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from tapshift.errors import StoreBusyError, TapshiftError
from tapshift.execution import Progress
from tapshift.service.address import COMMAND_PATH, Address
from tapshift.service.dispatch import Answer
from tapshift.service.rendering import Form

_BUSY = "another process is using the database"


def forward(
    address: Address, name: str, values: Mapping[str, Any], form: Form, progress: Progress
) -> Answer:
    """See `service.http.commands` for the other end."""
    body = json.dumps({"name": name, "values": values, "form": form}, default=str)
    headers = {"Authorization": f"Bearer {address.key}", "Content-Type": "application/json"}
    with closing(http.client.HTTPConnection(address.host, address.port)) as connection:
        try:
            connection.request("POST", COMMAND_PATH, body, headers)
        except ConnectionRefusedError:
            raise StoreBusyError(_BUSY) from None
        try:
            return _read_reply(connection.getresponse(), progress)
        except (http.client.HTTPException, ConnectionError, json.JSONDecodeError):
            raise TapshiftError("the service stopped before it had answered") from None


def _read_reply(reply: http.client.HTTPResponse, progress: Progress) -> Answer:
    if reply.status != http.HTTPStatus.OK:  # A killed service left its note; its port is another's.
        raise StoreBusyError(_BUSY)
    while "progress" in (message := json.loads(reply.readline())):
        progress(*message["progress"])
    if "error" in message:
        raise TapshiftError(message["error"])
    return Answer(reply.read(), message["notes"])
