"""Stands before every route and WebSocket: host, origin, token and size.

There is no cookie, because browsers send cookies to every port of a host. A browser that opens a
page gets `static/enter.js` instead, which keeps the token for this origin and fetches the page.
"""

import re
import secrets
from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from miena.web import assets

MAX_BODY_BYTES = 64_000
MAX_TABLE_BYTES = 10_000_000
MAX_UPLOAD_BYTES = 8_000_000_000

_ENTRANCE = f'<!doctype html><script src="{assets.ADDRESS}/enter.js"></script>'
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "media-src 'self' blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'self'; "
    "base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_KEPT = {"Cache-Control": "max-age=31536000, immutable"}


class Guard:
    def __init__(self, app: ASGIApp, token: str, names: Collection[str]) -> None:
        """`names` are the host names by which this server may be reached."""
        self._app, self._token = app, token.encode()
        self._names = {name.lower().strip("[]") for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        limit = _limit_of(scope["path"])
        answer, received = self._answer(request, limit), 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > limit:
                raise HTTPException(413, _too_large(limit))
            return message

        async def headed(message: Message) -> None:
            if message["type"] == "http.response.start":
                kept = message["status"] == 200 and scope["path"].startswith(f"{assets.ADDRESS}/")
                MutableHeaders(scope=message).update(_HEADERS | _KEPT if kept else _HEADERS)
            await send(message)

        if scope["type"] == "http":
            await (answer or self._app)(scope, counted, headed)
        elif answer:
            await send({"type": "websocket.close", "code": 1008})
        else:
            await self._app(scope, receive, send)

    def _answer(self, request: HTTPConnection, limit: int) -> Response | None:
        """A refusal or the entrance page, or None to let the request in."""
        host, secure = (
            request.headers.get("host", "").lower(),
            request.scope["scheme"] in ("https", "wss"),
        )
        name = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
        if name.strip("[]") not in self._names:
            return PlainTextResponse("This server does not answer to that name.", 403)
        own_origin = f"{'https' if secure else 'http'}://{host}"
        if request.headers.get("origin", own_origin).lower() != own_origin:
            return PlainTextResponse("Requests from other sites are refused.", 403)

        path, in_header = request.scope["path"], request.headers.get("authorization", "")
        if request.scope.get("method") == "GET":
            if path.startswith("/static/"):  # The same for everyone, and a script sends no token.
                return None
            if request.headers.get("sec-fetch-mode") == "navigate" and not in_header:
                is_data = path.startswith("/api/") and path != "/api/docs"
                if not (is_data and "token" in request.query_params):
                    return HTMLResponse(_ENTRANCE, 401 if is_data else 200)
        offered = (request.query_params.get("token", ""), in_header.partition(" ")[2])
        if not any(secrets.compare_digest(each.encode(), self._token) for each in offered):
            return PlainTextResponse(
                "Open the link that miena printed when it started: it holds the token.", 401
            )
        length = request.headers.get("content-length", "")
        if length.isdecimal() and int(length) > limit:
            return PlainTextResponse(_too_large(limit), 413)
        return None


def _limit_of(path: str) -> int:
    if re.fullmatch(r"/api/patients/[^/]+/recordings", path):
        return MAX_UPLOAD_BYTES
    if re.fullmatch(r"/api/\w+/[^/]+/exercises", path):
        return MAX_TABLE_BYTES
    return MAX_BODY_BYTES


def _too_large(limit: int) -> str:
    unit, step = next(u for u in (("GB", 10**9), ("MB", 10**6), ("kB", 1000)) if limit >= u[1])
    size = f"{limit // step} {unit}"
    return f"That is over the limit of {size}. Send less."
