"""`/v1/<command>`: each operation, with its options as parameters."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

import anyio
from fastapi import APIRouter, HTTPException, Request, Response

from tapshift.service.catalogue import OPERATIONS, Operation
from tapshift.service.dispatch import options_of, perform, public_fields, repeats
from tapshift.service.rendering import Format
from tapshift.service.workspace import Workspace

_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "table": "text/plain"}
# Questions have threads of their own, so that no number of them can hold up taps or scrapes.
_ANSWERED_AT_ONCE = 6
_MOST_WAITING = 64


def router(workspace: Workspace) -> APIRouter:
    routes = APIRouter()
    threads = anyio.CapacityLimiter(_ANSWERED_AT_ONCE)
    for operation in OPERATIONS:
        if operation.access != "local":
            routes.add_api_route(
                "/v1/" + operation.name.replace(" ", "/"),
                _endpoint(workspace, operation, threads),
                methods=["GET" if operation.access == "read" else "POST"],
                operation_id=operation.name.replace(" ", "_"),
                summary=operation.summary,
                openapi_extra={"parameters": _parameters(operation)},
            )
    return routes


def _endpoint(
    workspace: Workspace, operation: Operation, threads: anyio.CapacityLimiter
) -> Callable[..., Awaitable[Response]]:
    fields = public_fields(options_of(operation))
    settings = workspace.settings
    defaults = {name: getattr(settings, name) for name in fields.keys() & settings.model_fields_set}

    async def endpoint(request: Request, format: Format = "json") -> Response:  # noqa: A002
        if threads.statistics().tasks_waiting >= _MOST_WAITING:
            raise HTTPException(429, "too many questions at once", {"Retry-After": "2"})
        values = dict(defaults)
        for key in request.query_params.keys() - {"format"}:
            name, given = key.replace("-", "_"), request.query_params.getlist(key)
            values[name] = given if name in fields and repeats(fields[name]) else given[-1]
        answer = await anyio.to_thread.run_sync(
            perform, workspace, operation, values, format, limiter=threads
        )
        notes = {"Tapshift-Notes": json.dumps(list(answer.notes))} if answer.notes else {}
        headers = {"Cache-Control": "no-store", **notes}
        return Response(answer.body, headers=headers, media_type=_MEDIA_TYPES[format])

    return endpoint


def _parameters(operation: Operation) -> list[dict[str, Any]]:
    schema = options_of(operation).model_json_schema()
    return [
        {
            "name": name,
            "in": "query",
            "required": name in schema.get("required", ()),
            "description": property_schema.pop("description", ""),
            "schema": property_schema,
        }
        for name, property_schema in schema["properties"].items()
    ]
