"""The route through which a command on this machine runs while the service holds the database.

The reply is lines of JSON: any number of `progress`, then `error`, or `notes` and the raw answer.
"""

import json
import logging
import queue
import threading
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

import anyio
from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from tapshift.errors import TapshiftError
from tapshift.service.address import COMMAND_PATH
from tapshift.service.catalogue import OPERATIONS
from tapshift.service.dispatch import perform
from tapshift.service.rendering import Form
from tapshift.service.workspace import Workspace

log = logging.getLogger(__name__)


class Command(BaseModel):
    name: str
    values: dict[str, Any]
    form: Form


def router(workspace: Workspace) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.post(COMMAND_PATH)
    async def run_command(command: Command) -> StreamingResponse:
        return StreamingResponse(_Run(workspace, command).reply())

    return routes


class _Run:
    def __init__(self, workspace: Workspace, command: Command) -> None:
        self._workspace = replace(workspace, progress=self._report)
        self._command = command
        self._chunks: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._abandoned = threading.Event()

    async def reply(self) -> AsyncIterator[bytes]:
        threading.Thread(target=self._run, name="command", daemon=True).start()
        try:
            while chunk := await anyio.to_thread.run_sync(self._chunks.get, abandon_on_cancel=True):
                yield chunk
        finally:
            self._abandoned.set()

    def _run(self) -> None:
        command = self._command
        try:
            operation = next(entry for entry in OPERATIONS if entry.name == command.name)
            answer = perform(self._workspace, operation, command.values, command.form)
            self._say(notes=list(answer.notes))
            self._chunks.put(answer.body)
        except (TapshiftError, OSError) as error:
            self._say(error=str(error))
        except Exception:
            log.exception("the %s command failed", command.name)
            self._say(error="the service failed to run this command: its log has the cause")
        finally:
            self._chunks.put(None)

    def _report(self, task: str, done: float, total: float) -> None:
        if self._abandoned.is_set():
            raise TapshiftError("the command was interrupted")
        self._say(progress=[task, done, total])

    def _say(self, **message: object) -> None:
        self._chunks.put(json.dumps(message).encode() + b"\n")
