"""The web page: its HTML at `/`, and its scripts and styles under `/static/`."""

import gzip
from functools import cache
from html import escape
from importlib import metadata, util
from pathlib import Path
from string import Template
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import FastAPI, Header, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from tapshift.service.health import Health
from tapshift.service.workspace import Workspace
from tapshift.store.incidents import read_incidents

_FILES = Path(__file__).parents[1] / "web"
_FOREVER = "public, max-age=31536000, immutable"


def install(app: FastAPI, workspace: Workspace, health: Health) -> None:
    # The version in its address lets a browser keep the one large file for good.
    plotly_path = f"static/plotly-{metadata.version('plotly')}.js"

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        template = Template((_FILES / "index.html").read_text(encoding="utf-8"))
        troubles = "; ".join([*health.faults(), *health.warnings()])
        html = template.substitute(
            plotly=plotly_path, health=escape(troubles), incidents=_open_incidents(workspace)
        )
        return HTMLResponse(html, headers={"Cache-Control": "no-store"})

    @app.get(f"/{plotly_path}", include_in_schema=False)
    def plotly(accept_encoding: Annotated[str, Header()] = "") -> Response:
        headers = {"Cache-Control": _FOREVER, "Vary": "Accept-Encoding"}
        if "gzip" not in accept_encoding:
            return Response(_plotly_script(), headers=headers, media_type="text/javascript")
        headers["Content-Encoding"] = "gzip"
        return Response(_packed_plotly_script(), headers=headers, media_type="text/javascript")

    # An editable install is a tree of links.
    app.mount("/static", _RevalidatedFiles(directory=_FILES, follow_symlink=True))


class _RevalidatedFiles(StaticFiles):
    """Checked on every visit, so that an upgrade never leaves old and new modules mixed."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


def _open_incidents(workspace: Workspace) -> str:
    """What a reader without scripts gets. Anyone may fetch the HTML, token or not."""
    if workspace.settings.tokens():
        return "<p>This service asks for its token.</p>"
    with workspace.database.read() as reader:
        incidents = read_incidents(reader, only_open=True)
    items = (
        f'<li><a href="#/incident/{quote(incident.id)}">{escape(incident.summary)}</a></li>\n'
        for incident in reversed(incidents)
    )
    return f"<ul>\n{''.join(items)}</ul>" if incidents else "<p>There are no open incidents.</p>"


def _plotly_script() -> bytes:
    """The browser script that Plotly's wheel carries, found without importing Plotly."""
    package = util.find_spec("plotly")
    assert package and package.origin
    return (Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes()


@cache
def _packed_plotly_script() -> bytes:
    return gzip.compress(_plotly_script(), compresslevel=5)
