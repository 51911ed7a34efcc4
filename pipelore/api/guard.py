"""Middleware that checks a request's host, origin, key and size before its body is read."""

import socket
import time
from ipaddress import ip_address
from secrets import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pipelore.api.errors import error_response
from pipelore.api.logs import fault_of, log
from pipelore.api.settings import Settings, is_loopback
from pipelore.api.wording import HEADER, wording

# These are sent by POST, as they carry a table, but they change nothing.
_READING_POSTS = (
    "/recommendations",
    "/recommendations/from-profile",
    "/columns",
    "/predictions",
    "/reasons",
)

_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    "object-src 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {"X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        own = () if is_loopback(settings.host) else (socket.gethostname(),)
        names = "localhost", settings.host, *own, *settings.allowed_hosts
        self._names = {_host_in(name) for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                _add_headers(scope["path"], MutableHeaders(scope=message))
            await send(message)

        fault = {}
        try:
            headers = Headers(scope=scope)
            wording.set("browser" if headers.get(HEADER) == "browser" else "api")
            self._check_caller(scope, headers)
            await self._app(scope, self._limited(headers, receive), send_with_headers)
        except HTTPException as refusal:
            response = error_response(refusal.status_code, refusal.detail, refusal.headers)
            await response(scope, receive, send_with_headers)
        except Exception as error:  # the last resort, so that the log never quotes the message
            fault = {"fault": fault_of(error)}
            if not status:
                response = error_response(500, "The server has a fault, which is in its log.")
                await response(scope, receive, send_with_headers)
        route = getattr(scope.get("route"), "path", None)
        milliseconds = round(1_000 * (time.perf_counter() - started), 1)
        log("request", method=scope["method"], route=route, status=status, ms=milliseconds, **fault)
        return None

    def _check_caller(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "")
        if not self._is_own(_host_in(host)):
            raise HTTPException(403, "This server has no such name. Add it with --allow-host.")
        is_api = scope["path"].startswith("/v1")
        origin = headers.get("origin")
        is_elsewhere = origin is not None and origin.partition("://")[2].lower() != host.lower()
        if is_elsewhere or (
            is_api and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        ):
            raise HTTPException(403, "A page on another site cannot use this server.")
        if is_api and self._settings.key:
            self._check_key(scope, headers)

    def _is_own(self, host: str) -> bool:
        """Whether `host` names this server. This stops DNS rebinding, which needs a host name."""
        try:
            address = ip_address(host)
        except ValueError:
            return bool(host) and host in self._names
        return address.is_loopback or host in self._names or not is_loopback(self._settings.host)

    def _check_key(self, scope: Scope, headers: Headers) -> None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = token.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", "")
        may_write, may_read = (
            key is not None and compare_digest(given.encode("latin-1"), key.encode())
            for key in (self._settings.key, self._settings.read_key)
        )
        if not (may_write or may_read):
            message = "Send the server's key, as `Authorization: Bearer KEY`."
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        is_a_question = scope["method"] == "POST" and scope["path"].endswith(_READING_POSTS)
        is_reading = scope["method"] in ("GET", "HEAD") or is_a_question
        if not (may_write or is_reading):
            # The header tells this refusal from those that no other key would lift.
            challenge = {"WWW-Authenticate": 'Bearer error="insufficient_scope"'}
            raise HTTPException(403, "This key may only read.", challenge)

    def _limited(self, headers: Headers, receive: Receive) -> Receive:
        is_upload = headers.get("content-type", "").startswith("multipart/form-data")
        most = self._settings.upload_bytes if is_upload else self._settings.json_bytes
        refusal = HTTPException(413, f"The request is larger than the limit of {most:,} bytes.")
        if int(headers.get("content-length", 0)) > most:
            raise refusal
        seen = 0

        async def counted() -> Message:
            nonlocal seen
            message = await receive()
            seen += len(message.get("body", b""))
            if seen > most:
                raise refusal
            return message

        return counted


def _host_in(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


def _add_headers(path: str, headers: MutableHeaders) -> None:
    headers.update(_HEADERS)
    # Swagger's page starts itself from an inline script.
    inline = "; script-src 'self' 'unsafe-inline'" if path == "/docs" else ""
    headers["Content-Security-Policy"] = _POLICY + inline
    headers.setdefault("Cache-Control", "no-store" if path.startswith("/v1") else "no-cache")
