"""`POST /v1/validations`: taps in, and an answer once they are durable."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from typing import Any

import orjson
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from tapshift.errors import InputError, LimitError
from tapshift.stream.ingest.intake import Intake
from tapshift.stream.ingest.messages import NOT_JSON, NOT_UTF8
from tapshift.stream.ingest.posts import MAX_BODY_BYTES, TOO_LARGE, Posts, Receipt

PATH = "/v1/validations"
MAX_HELD_BYTES = 4 * MAX_BODY_BYTES
_REQUEST_BYTES = 2**16  # What a request costs besides its body. This limits their number.
_UPLOAD_SECONDS = 120
_ENCODINGS = ("identity", "gzip", "x-gzip")
_UNREADABLE = (
    "the body is neither NDJSON nor a JSON array in UTF-8 "
    "(curl keeps the line ends with `--data-binary`, and drops them with `-d`)"
)
_EXAMPLE = {"id": "7f3a", "time": "2025-03-04T08:15:00Z", "stop": "A1"}
_OPENAPI: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "application/x-ndjson": {"schema": {"type": "string"}},
            "application/json": {
                "schema": {"type": "array", "items": {"type": "object"}},
                "example": [_EXAMPLE],
            },
        },
    }
}


def router(intake: Intake) -> APIRouter:
    routes, posts, uploads = APIRouter(), Posts(intake), _Uploads()

    async def validations(request: Request) -> Response:
        async with uploads.body_of(request) as body:
            receipt = await asyncio.wrap_future(
                posts.submit(body, request.headers.get("idempotency-key"))
            )
        if _is_unreadable(receipt):
            return JSONResponse({"error": _UNREADABLE, **asdict(receipt)}, 400)
        return Response(orjson.dumps(receipt), media_type="application/json")

    # The plain route answers, more cheaply than FastAPI's, which is for the OpenAPI document.
    routes.add_route(PATH, validations, ["POST"])
    routes.post(
        PATH,
        summary="Count validations, sent as NDJSON or a JSON array, with or without gzip.",
        response_model=Receipt,
        openapi_extra=_OPENAPI,
    )(validations)
    return routes


@dataclass
class _Uploads:
    """Bounds the memory of the bodies that are arriving, or waiting to be counted."""

    held: int = 0  # Only the event loop touches it.

    @asynccontextmanager
    async def body_of(self, request: Request) -> AsyncIterator[bytes]:
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise LimitError(TOO_LARGE)
        if request.headers.get("content-encoding", "identity").lower() not in _ENCODINGS:
            raise HTTPException(415, "the only content encoding understood is gzip")
        body = bytearray()
        self._hold(_REQUEST_BYTES)
        try:
            await self._receive(request, body)
            yield bytes(body)
        finally:
            self.held -= _REQUEST_BYTES + len(body)

    async def _receive(self, request: Request, body: bytearray) -> None:
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS):
                async for chunk in request.stream():
                    if len(body) + len(chunk) > MAX_BODY_BYTES:
                        raise LimitError(TOO_LARGE)
                    self._hold(len(chunk))
                    body += chunk
        except TimeoutError:
            raise HTTPException(408, f"the body took over {_UPLOAD_SECONDS} seconds") from None
        except ClientDisconnect:
            raise InputError("the body was cut short") from None

    def _hold(self, size: int) -> None:
        if self.held + size > MAX_HELD_BYTES:
            busy = "too many validations are waiting, and none of these was counted: send again"
            raise HTTPException(429, busy, {"Retry-After": "1"})
        self.held += size


def _is_unreadable(receipt: Receipt) -> bool:
    reasons = {reject.reason for reject in receipt.rejects}
    return 0 < receipt.rejected == receipt.received and reasons <= {NOT_JSON, NOT_UTF8}
