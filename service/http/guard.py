"""Who may ask: holders of a token, as far as it allows, and no web page but our own."""

import hmac
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tapshift.service.address import COMMAND_PATH
from tapshift.settings.server import Role, ServerSettings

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
_RULE_HEADERS = Headers(_BROWSER_RULES).raw


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    settings: ServerSettings
    local_key: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        role = self._role(headers)

        async def send_with_rules(message: Message) -> None:
            if message["type"] == "http.response.start":
                # The page hides the buttons that its reader may not use.
                told = [(b"tapshift-role", role.encode())] if role else []
                message["headers"] = [*message.get("headers", ()), *_RULE_HEADERS, *told]
            await send(message)

        await (self._refusal(scope, headers, role) or self.app)(scope, receive, send_with_rules)

    def _role(self, headers: Headers) -> Role | None:
        if not (tokens := self.settings.tokens()):
            return "full"
        borne = (role for token, role in tokens if _bears(headers, token.get_secret_value()))
        return next(borne, None)

    def _refusal(self, scope: Scope, headers: Headers, role: Role | None) -> Response | None:
        path = scope["path"]
        if path == COMMAND_PATH:
            return None if _bears(headers, self.local_key) else _challenge()
        if path in _HEALTH_PATHS:
            return None
        # Without a token, a page could point its own name at loopback and count as our origin.
        ours = (*_LOOPBACK_NAMES, self.settings.host, *self.settings.host_names)
        if not self.settings.tokens() and _host_name(headers.get("host", "localhost")) not in ours:
            return _forbid("unknown host name: list it in host_names")
        # Links to the page come from anywhere, and it is the page that asks for the token.
        if path == "/" or path.startswith("/static/"):
            return None
        if _from_another_page(headers):
            return _forbid("pages on other origins may not use this service")
        return _unless_allowed(role, scope["method"], path)


def _unless_allowed(role: Role | None, method: str, path: str) -> Response | None:
    match role:
        case None:
            return _challenge()
        case "read" if method not in ("GET", "HEAD"):
            return _forbid("this token may only read")
        case "ingest" if (method, path) != ("POST", "/v1/validations"):
            return _forbid("this token may only post taps, to /v1/validations")
    return None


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


def _bears(headers: Headers, secret: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    is_equal = hmac.compare_digest(given.encode("latin-1"), secret.encode())
    return is_equal and scheme.lower() == "bearer"


def _challenge() -> Response:
    error = {"error": "send the service's token as `Authorization: Bearer ...`"}
    return JSONResponse(error, 401, {"WWW-Authenticate": "Bearer"})


def _forbid(cause: str) -> Response:
    return JSONResponse({"error": cause}, 403)
