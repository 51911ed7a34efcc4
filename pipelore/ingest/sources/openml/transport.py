"""Requests to an OpenML server, with time-outs, retries and a cache.

The `openml` package is not used: its requests cannot be given a time-out, it is set up through
globals, and importing it makes folders in the home folder.
"""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit
from xml.etree import ElementTree

import requests

from pipelore.errors import PipeloreError
from pipelore.paths import atomic_write, cache_folder
from pipelore.tables.io.limits import check_bytes

T = TypeVar("T")

PAUSES = (1.0, 4.0, 15.0)

_PUBLIC_SERVER = "https://www.openml.org/api/v1/xml"
_REQUESTS_LOST_BEFORE_GIVING_UP = 3
_DATABASE_BUSY = 107
_NO_RESULTS = (542, 674)  # of evaluations and of setups
_EMPTY_LIST = b"<none/>"


class RefusedError(PipeloreError):
    """An error of OpenML's own, which asking again would not change."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Requests:
    def __init__(self, server: str | None, timeout: float, *, caches: bool = True) -> None:
        if server and not server.startswith(("http://", "https://")):
            raise PipeloreError("--server must be a web address that ends in /api/v1/xml.")
        settings = _users_settings()
        usual = settings.get("server") or _PUBLIC_SERVER
        self.server = (server or usual).rstrip("/")
        self._key, self._site_of_key = settings.get("apikey"), _site(usual)
        self._timeout, self._caches = timeout, caches
        self._lost = 0

    def get(self, what: str, url: str, read: Callable[[bytes], T], keep_seconds: float) -> T:
        """Fetch `url` through the cache, and parse it by `read`. A bad reply is retried."""
        file = cache_folder() / "openml" / hashlib.sha256(url.encode()).hexdigest()[:32]
        with suppress(Exception):  # whatever is wrong with the cache, the server is asked
            if time.time() - file.stat().st_mtime < keep_seconds:
                return read(file.read_bytes())
        if self._lost >= _REQUESTS_LOST_BEFORE_GIVING_UP:
            raise PipeloreError("It was not asked for, as OpenML has stopped answering.")
        for pause in (0, *PAUSES):
            time.sleep(pause)
            try:
                found = read(body := self._download(what, url))
            except PipeloreError:
                self._lost = 0
                raise
            except (OSError, ValueError, TypeError, LookupError, SyntaxError) as error:
                fault = _fault(error)
            else:
                self._lost = 0
                self._keep(file, body)
                return found
        self._lost += 1
        raise PipeloreError(
            f"OpenML did not give {what} in {len(PAUSES) + 1} tries ({fault}). Run this again "
            "later; it goes on where it stopped."
        )

    def _download(self, what: str, url: str) -> bytes:
        # A reply may name any address, and the key is for one site.
        key = {"api_key": self._key} if self._key and _site(url) == self._site_of_key else {}
        body = bytearray()
        with requests.get(url, params=key, timeout=self._timeout, stream=True) as reply:
            for chunk in reply.iter_content(1 << 20):
                body += chunk
                check_bytes(f"OpenML's reply for {what}", len(body))
        if reply.ok:
            return bytes(body)
        if reply.status_code in (401, 403):
            raise PipeloreError(f"OpenML does not let you read {what}.")
        error = ElementTree.fromstring(body.strip())
        code = int(error.findtext("{*}code", ""))
        if code in _NO_RESULTS:
            return _EMPTY_LIST
        if code == _DATABASE_BUSY:
            raise ValueError("the database is busy")
        texts = (error.findtext(f"{{*}}{name}") for name in ("message", "additional_information"))
        reason = " - ".join(text.strip() for text in texts if text).removesuffix(".")
        raise RefusedError(f"OpenML cannot give {what}: {reason}.", code)

    def _keep(self, file: Path, body: bytes) -> None:
        if self._caches:
            with suppress(OSError):
                file.parent.mkdir(parents=True, exist_ok=True)
                with atomic_write(file) as draft:
                    draft.write_bytes(body)


def _users_settings() -> dict[str, str]:
    """The server and API key from the file that OpenML's own clients use, if there is one."""
    folder = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    for file in (Path(folder, "openml", "config"), Path("~/.openml/config")):
        with suppress(OSError, RuntimeError):
            text = file.expanduser().read_text("utf-8-sig", "replace")
            return dict(re.findall(r"""(?m)^\s*(server|apikey) *[=:] *["']?([^\s"']*)""", text))
    return {}


def _site(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, re.sub(r"^(www|api)\.", "", parts.netloc.casefold())


def _fault(error: Exception) -> str:
    """Describe a failed request in a few words."""
    # The error's own text quotes the address, which may hold the user's API key.
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "it stalled"
    return "no connection" if isinstance(error, requests.ConnectionError) else "a faulty reply"
