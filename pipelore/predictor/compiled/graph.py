"""The steps of all a model's fitted pipelines as one graph, in which equal steps are one node."""

import pickle
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property, lru_cache, partial
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from threadpoolctl import ThreadpoolController

from pipelore.features.expressions import Call, Strings
from pipelore.features.transformer import DeriveFeatures
from pipelore.pipelines.parts.frames import ReadColumns
from pipelore.predictor.compiled.arrays import RowArrays
from pipelore.predictor.compiled.steps import NeedsFramesError, compiled, last_step
from pipelore.tables.columns import Column, parse_column, respelling_for
from pipelore.tables.inference.notation import Conventions
from pipelore.tables.text_dtype import TEXT_DTYPE

_ROWS = 0  # the node of the parsed rows
_FEW_ROWS = 64
_MICROSECONDS_PER_DAY = 86_400e6


class Node(NamedTuple):
    function: Callable[..., Any]
    inputs: tuple[int, ...]


class PipelineGraph:
    def __init__(
        self, columns: Sequence[Column], pipelines: Mapping[str, Any], class_count: int
    ) -> None:
        """`pipelines` are by file. Those that need frames are left out of `outputs`."""
        self._columns, self._class_count = columns, class_count
        self._places = {column.name: place for place, column in enumerate(columns)}
        self._nodes, self._by_key = [Node(lambda: None, ())], dict[Hashable, int]()
        self._plans: dict[tuple[str, ...], list[tuple[int, list[int]]]] = {}
        self.outputs: dict[str, int] = {}
        for file, pipeline in pipelines.items():
            with suppress(NeedsFramesError):
                self.outputs[file] = self._add_pipeline([step for _, step in pipeline.steps])

    def estimates(self, rows: RowArrays, files: tuple[str, ...]) -> list[np.ndarray]:
        """What `predict_with` would give for each of these pipelines."""
        values: dict[int, Any] = {_ROWS: rows}
        # Waking OpenMP's other threads can take many times as long as a few rows do.
        threads = self._openmp.limit(limits=1) if len(rows.numbers) <= _FEW_ROWS else nullcontext()
        with threads, np.errstate(all="ignore"):  # a derived feature may divide by zero
            for number, spent in self._plan(files):
                function, inputs = self._nodes[number]
                values[number] = function(*[values[each] for each in inputs])
                for each in spent:
                    del values[each]
        return [values[self.outputs[file]] for file in files]

    @cached_property
    def _openmp(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="openmp")

    def _plan(self, files: tuple[str, ...]) -> list[tuple[int, list[int]]]:
        """The nodes to compute, in order, each with those that are no longer needed after it."""
        if files not in self._plans:
            needed, plan = {_ROWS, *(self.outputs[file] for file in files)}, []
            for number in reversed(range(1, len(self._nodes))):
                if number in needed:
                    plan.append((number, list(set(self._nodes[number].inputs) - needed)))
                    needed.update(self._nodes[number].inputs)
            self._plans[files] = plan[::-1]
        return self._plans[files]

    def _add(self, key: Hashable, make: Callable[[], Callable[..., Any]], *inputs: int) -> int:
        if (key, inputs) not in self._by_key:
            self._nodes.append(Node(make(), inputs))
            self._by_key[key, inputs] = len(self._nodes) - 1
        return self._by_key[key, inputs]

    def _add_pipeline(self, steps: list[Any]) -> int:
        derived = {}
        if isinstance(derive := steps[0], DeriveFeatures):
            derived = {name: self._add_call(derive, e) for name, e in derive.expressions.items()}
            steps = steps[1:]
        if type(steps[0]) is not ReadColumns:
            raise NeedsFramesError
        node = self._add_reading(steps[0], derived)
        for step in steps[1:-1]:
            node = self._add(_digest(step), partial(compiled, step), node)
        return self._add(id(steps[-1]), partial(last_step, steps[-1], self._class_count), node)

    def _add_call(self, derive: DeriveFeatures, call: str | Call) -> int:
        if isinstance(call, str):
            place, known = self._places[call], tuple(derive.spellings_.get(call, ()))
            make = partial(_reading_an_input, self._columns[place], place, known)
            return self._add((place, known), make, _ROWS)
        inputs = [self._add_call(derive, each) for each in call.inputs]
        if not isinstance(call.function, type):
            key, function = (call.function, call.settings), call.function
            return self._add(key, partial(_finite, function, call.settings), *inputs)
        fitted = derive.fitted_[call]
        return self._add(_digest(fitted), partial(_finite, fitted.transform, ()), *inputs)

    def _add_reading(self, read: ReadColumns, derived: Mapping[str, int]) -> int:
        """The node of the matrix that `read` would make."""
        own, made = list[tuple[int, int]](), list[tuple[int, int]]()
        for position, column in enumerate(read.columns):
            if column.kind in ("text", "identifier", "image"):
                raise NeedsFramesError
            if column.name in read.categories_:
                made.append((position, self._add_codes(column, read, derived.get(column.name))))
            elif column.name in derived:
                made.append((position, derived[column.name]))
            else:
                own.append((position, self._places[column.name]))
        positions, nodes = [position for position, _ in made], [node for _, node in made]
        rescaling, names = read.rescaling_, [column.name for column in read.columns]
        rescaled = [] if rescaling is None else list(map(names.index, read.rescaled_))
        sources = np.zeros(len(names), dtype=int)
        sources[[position for position, _ in own]] = [place for _, place in own]

        def matrix_of(rows: RowArrays, *columns: np.ndarray) -> np.ndarray:
            matrix = rows.numbers[:, sources]
            if columns:
                matrix[:, positions] = np.array(columns).T
            if rescaling is not None:
                matrix[:, rescaled] = rescaling.apply(matrix[:, rescaled])
            return matrix

        key = tuple(own), tuple(positions), tuple(rescaled), _digest(rescaling)
        return self._add(key, lambda: matrix_of, _ROWS, *nodes)

    def _add_codes(self, column: Column, read: ReadColumns, derived: int | None) -> int:
        categories = tuple(read.categories_[column.name].tolist())
        if derived is not None:
            return self._add(categories, partial(_coding_strings, column, categories), derived)
        place = self._places[column.name]
        return self._add(
            (place, "codes", categories), partial(_coding, column, place, categories), _ROWS
        )


def _digest(fitted: object) -> bytes:
    return blake2b(pickle.dumps(fitted), digest_size=16).digest()


def _finite(function: Callable[..., Any], settings: tuple[Any, ...]) -> Callable[..., Any]:
    def called(*inputs: Any) -> Any:
        values = function(*inputs, *settings)
        if isinstance(values, np.ndarray) and values.dtype.kind == "f":
            return np.where(np.isinf(values), np.nan, values)
        return values

    return called


def _reading_an_input(column: Column, place: int, known: Sequence[str]) -> Callable[..., Any]:
    """A column as expressions read it."""
    if column.kind in ("numeric", "boolean", "image"):
        return lambda rows: rows.numbers[:, place]
    if column.kind == "date":
        return lambda rows: rows.numbers[:, place] / _MICROSECONDS_PER_DAY
    respell = respelling_for(column, known)

    def as_strings(rows: RowArrays) -> Strings:
        codes, distinct = rows.labels[place]
        strings = Strings(codes, pa.array(list(map(respell, distinct)), pa.large_string()))
        return (
            strings.renamed(pc.utf8_lower(strings.distinct)) if column.merges_variants else strings
        )

    return as_strings


def _coding(column: Column, place: int, categories: Sequence[str]) -> Callable[..., np.ndarray]:
    codes, respell = (
        {label: at for at, label in enumerate(categories)},
        respelling_for(column, categories),
    )

    def coded(rows: RowArrays) -> np.ndarray:
        own = rows.labels[place]
        return np.array([*[codes.get(respell(e), -1) for e in own.distinct], -1])[own.codes]

    return coded


def _coding_strings(column: Column, categories: Sequence[str]) -> Callable[..., np.ndarray]:
    """The codes of a derived feature, whose text is parsed as a table's cells are."""
    codes = {label: at for at, label in enumerate(categories)}

    def coded(strings: Strings) -> np.ndarray:
        distinct = strings.distinct.to_pylist()
        others = tuple(each for each in distinct if each not in codes)
        labels = dict(zip(others, _as_labels(column, others), strict=True)) if others else {}
        own = [codes.get(labels.get(each, each), -1) for each in distinct]
        return np.array([*own, -1])[strings.codes]

    return coded


@lru_cache(maxsize=16)  # the pipelines of all folds meet the same new ones
def _as_labels(column: Column, texts: tuple[str, ...]) -> list[Any]:
    return list(parse_column(column, pd.Series(texts, dtype=TEXT_DTYPE), Conventions()))
