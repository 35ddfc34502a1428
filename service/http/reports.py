"""`/v1/report`: the ridership report, which unlike other answers may be a file."""

from datetime import date
from typing import Annotated, Literal

import anyio
from fastapi import APIRouter, HTTPException, Query, Response

from tapshift.periods import Period
from tapshift.service.rendering import to_json
from tapshift.service.reporting.forms import FILE_FORMS, as_document, file_name
from tapshift.service.reporting.gathering import gather
from tapshift.service.workspace import Workspace

_MADE_AT_ONCE, _MOST_WAITING = 2, 8  # Each holds weeks of every stop's counts in memory.


def router(workspace: Workspace) -> APIRouter:
    routes, threads = APIRouter(), anyio.CapacityLimiter(_MADE_AT_ONCE)

    def answer(period: Period, form: str) -> Response:
        report, headers = gather(workspace, period), {"Cache-Control": "no-store"}
        if form not in FILE_FORMS:
            body = to_json(as_document(report), report.timezone)
            return Response(body, headers=headers, media_type="application/json")
        headers["Content-Disposition"] = f'inline; filename="{file_name(report, form)}"'
        file = FILE_FORMS[form]
        return Response(file.write(report), headers=headers, media_type=file.media_type)

    @routes.get("/v1/report", operation_id="report", summary="The ridership report of a period.")
    async def report(
        first: Annotated[date, Query(alias="from")],
        last: Annotated[date, Query(alias="to")],
        form: Annotated[Literal["json", "html", "xlsx"], Query(alias="format")] = "json",
    ) -> Response:
        if threads.statistics().tasks_waiting >= _MOST_WAITING:
            raise HTTPException(429, "too many reports at once", {"Retry-After": "10"})
        return await anyio.to_thread.run_sync(answer, Period(first, last), form, limiter=threads)

    return routes
