"""Who may ask: this server's own page, or a program, and with a token only those who know it."""

import ipaddress
import re
import secrets

from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES_OF_JSON = 2**16
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # A deleted case must not live on in the browser's cache.
    "Cache-Control": "no-store",
}
# The files of the page, which hold no data and must load in order to ask for the token.
_OPEN_TO_ALL = re.compile(r"/(|docs|openapi\.json|static/[\w.-]+)")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        self._for_small_bodies = RequestBodyLimitMiddleware(app, MOST_BYTES_OF_JSON)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] != "http":
            return
        # Only uploads are posted, and they have limits of their own.
        app = self._app if scope["method"] == "POST" else self._for_small_bodies
        await (self._refusal(Request(scope)) or app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request) -> JSONResponse | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        # Another site can point its own name at 127.0.0.1, but cannot learn a token.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host).strip("[]")):
            return _refused(403, "Without a token, this server answers only as localhost.")
        is_link_to_page = path == "/" and headers.get("sec-fetch-dest") == "document"
        is_foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        origin = headers.get("origin")
        if (is_foreign and not is_link_to_page) or (
            origin is not None and origin not in (f"http://{host}", f"https://{host}")
        ):
            return _refused(403, "Requests from other sites are refused.")
        if self._token and not _OPEN_TO_ALL.fullmatch(path):
            given = headers.get("authorization", "").encode()
            if not secrets.compare_digest(given, f"Bearer {self._token}".encode()):
                message = "This server needs its token, as Authorization: Bearer TOKEN."
                return _refused(401, message, {"WWW-Authenticate": "Bearer"})
        return None


def _refused(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": message}, status, headers)
