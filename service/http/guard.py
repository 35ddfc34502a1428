"""Who may ask: holders of the token, and no web page but our own."""

import hmac
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tapshift.service.address import COMMAND_PATH
from tapshift.settings.server import ServerSettings

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_HEALTH_PATHS = ("/healthz", "/readyz")
_BROWSER_RULES = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    settings: ServerSettings
    local_key: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_BROWSER_RULES)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_with_rules)

    def _refusal(self, scope: Scope) -> Response | None:
        path, headers = scope["path"], Headers(scope=scope)
        if path == COMMAND_PATH:
            return _unless_bearing(self.local_key, headers)
        if path in _HEALTH_PATHS:
            return None
        # Without a token, a page could point its own name at loopback and count as our origin.
        ours = (*_LOOPBACK_NAMES, self.settings.host, *self.settings.host_names)
        if not self.settings.token and _host_name(headers.get("host", "localhost")) not in ours:
            return JSONResponse({"error": "unknown host name: list it in host_names"}, 403)
        # Links to the page come from anywhere, and it is the page that asks for the token.
        if path == "/" or path.startswith("/static/"):
            return None
        if _from_another_page(headers):
            return JSONResponse({"error": "pages on other origins may not use this service"}, 403)
        token = self.settings.token
        return _unless_bearing(token.get_secret_value(), headers) if token else None


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _from_another_page(headers: Headers) -> bool:
    # Browsers state this themselves on HTTPS and loopback, and it survives proxies.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _unless_bearing(secret: str, headers: Headers) -> Response | None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and hmac.compare_digest(given.encode("latin-1"), secret.encode()):
        return None
    error = {"error": "send the service's token as `Authorization: Bearer ...`"}
    return JSONResponse(error, 401, {"WWW-Authenticate": "Bearer"})
