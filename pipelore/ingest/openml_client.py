"""The `openml` package with what it lacks: time-outs, retries of any fault, and cached lists."""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partialmethod
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from unittest.mock import patch

import joblib
import openml
import requests
from openml.exceptions import OpenMLNotAuthorizedError, OpenMLServerException
from openml.exceptions import OpenMLPrivateDatasetError as PrivateError

from pipelore.errors import PipeloreError
from pipelore.metalearn.memory import cache_folder

T = TypeVar("T")

EVALUATIONS_PER_PAGE = 5_000
PAUSES = (1.0, 4.0, 15.0)

_SETUPS_PER_REQUEST = 200  # their ids go in the address
_REQUESTS_LOST_BEFORE_GIVING_UP = 3
_DATABASE_BUSY = 107


class Client:
    def __init__(self, server: str | None, timeout: float) -> None:
        if server and not server.startswith(("http://", "https://")):
            raise PipeloreError("--server must be a web address that ends in /api/v1/xml.")
        self._server = (server or openml.config.server).rstrip("/")
        self._timeout = timeout
        self._lost = 0
        # New results are published all the time, so a list is kept only long enough to resume.
        self._listed = joblib.Memory(cache_folder() / "openml", verbose=0).cache(
            _list, cache_validation_callback=joblib.expires_after(days=1)
        )

    def tasks_of(self, kind: str, name: str) -> tuple[int, list[int]]:
        fetch: Any = openml.study.get_suite if kind == "suite" else openml.study.get_study
        study = self._call(f"the {kind} {name}", lambda: fetch(name))
        return study.id, study.tasks or []

    def task(self, number: int) -> Any:
        return self._call(f"task {number}", lambda: openml.tasks.get_task(number))

    def data_set(self, number: int) -> Any:
        return self._call(
            f"data set {number}",
            lambda: openml.datasets.get_dataset(number, download_qualities=True),
        )

    def table_file(self, number: int) -> Path:
        def fetch() -> Path:
            return Path(str(openml.datasets.get_dataset(number, download_data=True).data_file))

        return self._call(f"the table of data set {number}", fetch)

    def flow(self, number: int) -> Any:
        return self._call(f"flow {number}", lambda: openml.flows.get_flow(number))

    def evaluations(self, task: int, metric: str, study: int | None) -> list[Any]:
        found: list[Any] = []
        # A server may send shorter pages than were asked for, so only an empty one is the end.
        while page := self._list(
            "evaluations",
            function=metric,
            tasks=[task],
            study=study,
            offset=len(found),
            size=EVALUATIONS_PER_PAGE,
        ):
            if found and page[0].run_id == found[0].run_id:
                raise PipeloreError("OpenML sends the same page of evaluations again and again.")
            found += page
        return found

    def setups(self, numbers: list[int]) -> dict[int, Any]:
        return {
            setup.setup_id: setup
            for start in range(0, len(numbers), _SETUPS_PER_REQUEST)
            for setup in self._list("setups", setup=numbers[start : start + _SETUPS_PER_REQUEST])
        }

    def _list(self, what: str, **filters: Any) -> list[Any]:
        return self._call(f"a list of {what}", lambda: self._listed(self._server, what, filters))

    def _call(self, what: str, fetch: Callable[[], T]) -> T:
        if self._lost >= _REQUESTS_LOST_BEFORE_GIVING_UP:
            raise PipeloreError("It was not asked for, as OpenML has stopped answering.")
        for attempt in count():
            try:
                with self._configured():
                    found = fetch()
            except (OpenMLNotAuthorizedError, PrivateError) as error:
                raise PipeloreError(f"OpenML does not let you read {what}.") from error
            except Exception as error:  # a page of HTML in place of XML raises all sorts
                if refusal := _refusal(error):
                    raise PipeloreError(f"OpenML cannot give {what}: {refusal}.") from error
                if attempt == len(PAUSES):
                    self._lost += 1
                    raise PipeloreError(
                        f"OpenML did not give {what} in {attempt + 1} tries ({_fault(error)}). "
                        "Run this again later; it goes on where it stopped."
                    ) from error
                time.sleep(PAUSES[attempt])
            else:
                self._lost = 0
                break
        return found

    @contextmanager
    def _configured(self) -> Iterator[None]:
        """The package is set up through globals alone, and gives its requests no time-out."""
        timed = partialmethod(requests.Session.request, timeout=self._timeout)
        with (
            patch.multiple(openml.config, server=self._server, connection_n_retries=1),
            patch.object(requests.Session, "request", timed),
            # Its Parquet files come from another host, through a client with no time-out at all.
            patch.dict(os.environ, OPENML_SKIP_PARQUET="true"),
            # It logs through the root logger, which would set that up and print.
            patch.object(logging.root, "handlers", [logging.NullHandler()]),
        ):
            yield


def _list(server: str, what: str, filters: dict[str, Any]) -> list[Any]:
    """`server` is here for the cache's key."""
    listing: Any = {
        "evaluations": openml.evaluations.list_evaluations,
        "setups": openml.setups.list_setups,
    }[what]
    return list(listing(**filters).values())


def _refusal(error: Exception) -> str | None:
    """The reason, if asking again would bring the same answer."""
    if isinstance(error, OpenMLServerException) and error.code != _DATABASE_BUSY:
        return error.message.removesuffix(" - None")
    is_of_another_sort = isinstance(error, ValueError) and "entity type" in str(error)
    return str(error) if is_of_another_sort or isinstance(error, NotImplementedError) else None


def _fault(error: Exception) -> str:
    # The error's own text quotes the address, which may hold the user's API key.
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "it stalled"
    return "no connection" if isinstance(error, requests.ConnectionError) else "a faulty reply"
