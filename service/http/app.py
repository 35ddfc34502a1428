"""The HTTP application, put together."""

from collections.abc import Callable, Mapping
from importlib import metadata

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from tapshift import errors
from tapshift.service.health import Health
from tapshift.service.http import commands, operations, page, reports, validations
from tapshift.service.http.guard import Guard
from tapshift.service.metrics import CONTENT_TYPE, Metrics
from tapshift.service.scheduler import JobRecord
from tapshift.service.workspace import Workspace
from tapshift.stream.ingest.intake import Intake

_STATUS_OF_ERROR = {
    errors.LimitError: 413,
    errors.NotFoundError: 404,
    errors.NotEnoughDataError: 409,
    errors.StoreError: 503,
    errors.TapshiftError: 400,
}


def create_app(
    workspace: Workspace,
    intake: Intake,
    jobs: Mapping[str, JobRecord],
    source_problem: Callable[[], str | None],
    local_key: str,
) -> FastAPI:
    health = Health(workspace.database, source_problem, jobs)
    # FastAPI's own documentation pages load scripts from the internet.
    app = FastAPI(
        title="Tapshift", version=metadata.version("tapshift"), docs_url=None, redoc_url=None
    )
    app.add_middleware(Guard, workspace.settings, local_key)
    for failure in (errors.TapshiftError, HTTPException, RequestValidationError):
        app.add_exception_handler(failure, _explain)
    app.include_router(validations.router(intake))
    app.include_router(operations.router(workspace))
    app.include_router(reports.router(workspace))
    app.include_router(commands.router(workspace))
    page.install(app, workspace, health)
    metrics = Metrics(workspace, jobs)

    @app.get("/metrics", summary="Metrics for Prometheus.")
    def scrape() -> Response:
        return Response(metrics.exposition(), media_type=CONTENT_TYPE)

    @app.get("/healthz", summary="Answers while the process lives.")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz", summary="Answers 503, with the cause, while counting or alerting is down.")
    async def readyz() -> dict[str, str]:
        if faults := health.faults():
            raise HTTPException(503, "; ".join(faults))
        warning = "; ".join(health.warnings())
        return {"status": "ok", "warning": warning} if warning else {"status": "ok"}

    return app


async def _explain(_request: Request, error: Exception) -> Response:
    """Every failure answers `{"error": "one line"}`."""
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        causes = (f"{finding['loc'][-1]}: {finding['msg']}" for finding in error.errors())
        return JSONResponse({"error": "; ".join(causes)}, 400)
    status = next(code for kind, code in _STATUS_OF_ERROR.items() if isinstance(error, kind))
    return JSONResponse(
        {"error": str(error)}, status, {"Retry-After": "5"} if status == 503 else {}
    )
