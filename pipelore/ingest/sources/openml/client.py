"""A client that parses the XML records of version 1 of OpenML's API."""

import hashlib
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar
from urllib.parse import quote
from xml.etree.ElementTree import Element, fromstring

from pipelore.errors import PipeloreError
from pipelore.ingest.sources.openml.transport import RefusedError, Requests
from pipelore.tables.io.files import Upload

T = TypeVar("T")

EVALUATIONS_PER_PAGE = 5_000

_SETUPS_PER_REQUEST = 200  # their ids go in the address
# New results are published all the time, so what can change is kept only long enough to resume.
_A_DAY = 86_400.0
_NO_QUALITIES = range(362, 366)  # none were found, or computing them has not ended or has failed
_NO_STUDY_OF_RUNS = 555


@dataclass(frozen=True)
class Study:
    id: int
    is_a_suite: bool
    tasks: list[int]
    runs: frozenset[int]
    tags: list[str]  # a legacy study is the runs that have one of these


class OpenmlTask(NamedTuple):
    id: int
    type_id: int
    type: str
    data_set: int
    target: str


class DataSet(NamedTuple):
    id: int
    name: str
    licence: str
    usual_target: str
    unused_columns: list[str]
    url: str
    checksum: str


class Evaluation(NamedTuple):
    run: int
    setup: int
    value: float  # NaN if it has none


class FlowSetup(NamedTuple):
    flow: int
    values: dict[int, dict[str, str | None]]  # by flow or component, then by parameter


class Flow(NamedTuple):
    id: int
    name: str  # that of its class, if it has one
    defaults: dict[str, str]
    components: dict[str, "Flow"]


class Client:
    def __init__(self, requests: Requests) -> None:
        self._requests = requests
        self._legacy: set[int] = set()

    def study(self, kind: str, name: str) -> Study:
        """`kind` is "study" or "suite", and `name` an id or an alias."""
        study = self._get(f"the {kind} {name}", f"study/{quote(name, safe='')}", _study, _A_DAY)
        # A legacy study may have been meant as either.
        if study.is_a_suite != (kind == "suite") and not study.tags:
            other = "suite" if study.is_a_suite else "study"
            raise PipeloreError(f"{name} is a {other} on OpenML. Give it as --{other}.")
        return study

    def task(self, number: int) -> OpenmlTask:
        return self._get(f"task {number}", f"task/{number}", _task)

    def data_set(self, number: int) -> DataSet:
        return self._get(f"data set {number}", f"data/{number}", _data_set, _A_DAY)

    def qualities(self, number: int) -> dict[str, float]:
        """The data set's meta-features, which OpenML calls qualities. Empty if it has none."""
        what = f"the qualities of data set {number}"
        try:
            return self._get(what, f"data/qualities/{number}", _qualities, _A_DAY)
        except RefusedError as error:
            if error.code in _NO_QUALITIES:
                return {}
            raise

    def table(self, data: DataSet) -> Upload:
        def checked(body: bytes) -> Upload:
            if (
                data.checksum
                and hashlib.md5(body, usedforsecurity=False).hexdigest() != data.checksum
            ):
                raise ValueError("another checksum")
            return Upload(f"data set {data.id}.arff", body)

        return self._requests.get(f"the table of data set {data.id}", data.url, checked, math.inf)

    def flow(self, number: int) -> Flow:
        return self._get(f"flow {number}", f"flow/{number}", _flow)

    def evaluations(self, task: int, metric: str, study: Study | None) -> list[Evaluation]:
        if study is None:
            return self._evaluations(metric, f"task/{task}")
        if study.id not in self._legacy:
            try:
                return self._evaluations(metric, f"task/{task}/study/{study.id}")
            except RefusedError as error:
                if error.code != _NO_STUDY_OF_RUNS:
                    raise
                self._legacy.add(study.id)
        filters = [f"task/{task}/tag/{quote(tag, safe='')}" for tag in study.tags]
        found = {
            each.run: each
            for chosen in filters or [f"task/{task}"]
            for each in self._evaluations(metric, chosen)
        }
        # A run that was tagged outside the study's period is not among its runs.
        return [each for run, each in found.items() if run in study.runs]

    def setups(self, numbers: list[int]) -> dict[int, FlowSetup]:
        found: dict[int, FlowSetup] = {}
        for start in range(0, len(numbers), _SETUPS_PER_REQUEST):
            ids = ",".join(map(str, numbers[start : start + _SETUPS_PER_REQUEST]))
            path = f"setup/list/limit/{_SETUPS_PER_REQUEST}/offset/0/setup/{ids}"
            found |= self._get("a list of setups", path, _setups, _A_DAY)
        return found

    def _evaluations(self, metric: str, filters: str) -> list[Evaluation]:
        start = f"evaluation/list/function/{quote(metric, safe='')}/limit/{EVALUATIONS_PER_PAGE}"
        found: list[Evaluation] = []
        # A server may send shorter pages than were asked for, so only an empty one is the end.
        while page := self._get(
            "a list of evaluations", f"{start}/offset/{len(found)}/{filters}", _evaluations, _A_DAY
        ):
            if found and page[0].run == found[0].run:
                raise PipeloreError("OpenML sends the same page of evaluations again and again.")
            found += page
        return found

    def _get(
        self, what: str, path: str, read: Callable[[Element], T], keep_seconds: float = math.inf
    ) -> T:
        def parsed(body: bytes) -> T:
            root = fromstring(body.strip())
            if root.tag.rpartition("}")[2] in ("html", "error"):
                raise ValueError("a page in place of a record")
            return read(root)

        return self._requests.get(what, f"{self._requests.server}/{path}", parsed, keep_seconds)


def _all(element: Element, path: str) -> Iterator[Element]:
    return element.iterfind("/".join(f"{{*}}{name}" for name in path.split("/")))


def _texts(element: Element, path: str) -> list[str]:
    return [(each.text or "").strip() for each in _all(element, path)]


def _text(element: Element, path: str) -> str:
    return next(iter(_texts(element, path)), "")


def _number(element: Element, path: str) -> float:
    with suppress(ValueError):
        return float(_text(element, path))
    return math.nan


def _study(root: Element) -> Study:
    return Study(
        int(_text(root, "id")),
        _text(root, "main_entity_type") == "task",
        list(map(int, _texts(root, "tasks/task_id"))),
        frozenset(map(int, _texts(root, "runs/run_id"))),
        _texts(root, "tag/name"),
    )


def _task(root: Element) -> OpenmlTask:
    return OpenmlTask(
        int(_text(root, "task_id")),
        int(_text(root, "task_type_id")),
        _text(root, "task_type"),
        int(_text(root, "input/data_set/data_set_id") or 0),
        _text(root, "input/data_set/target_feature"),
    )


def _data_set(root: Element) -> DataSet:
    return DataSet(
        int(_text(root, "id")),
        _text(root, "name"),
        _text(root, "licence"),
        _text(root, "default_target_attribute"),
        [*_texts(root, "row_id_attribute"), *_texts(root, "ignore_attribute")],
        _text(root, "url"),
        _text(root, "md5_checksum"),
    )


def _qualities(root: Element) -> dict[str, float]:
    return {_text(each, "name"): _number(each, "value") for each in _all(root, "quality")}


def _evaluations(root: Element) -> list[Evaluation]:
    return [
        Evaluation(int(_text(each, "run_id")), int(_text(each, "setup_id")), _number(each, "value"))
        for each in _all(root, "evaluation")
    ]


def _setups(root: Element) -> dict[int, FlowSetup]:
    setups = {}
    for each in _all(root, "setup"):
        setups[int(_text(each, "setup_id"))] = setup = FlowSetup(int(_text(each, "flow_id")), {})
        for parameter in _all(each, "parameter"):
            values = setup.values.setdefault(int(_text(parameter, "flow_id")), {})
            values[_text(parameter, "parameter_name")] = _text(parameter, "value") or None
    return setups


def _flow(root: Element) -> Flow:
    return Flow(
        int(_text(root, "id")),
        _text(root, "class_name") or _text(root, "name").partition("(")[0],
        {
            _text(each, "name"): default
            for each in _all(root, "parameter")
            if (default := _text(each, "default_value"))
        },
        {
            _text(each, "identifier"): _flow(flow)
            for each in _all(root, "component")
            for flow in _all(each, "flow")
        },
    )
