"""The file's inputs, and the nodes that turn them into the student's matrix.

The student is trained on what these very nodes compute, so the two cannot differ.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from pipelore.compact.builder import DOUBLE, FLOAT, STRING, GraphBuilder, session_of
from pipelore.features.feature import Feature
from pipelore.tables.columns import Column

NUMBER_KINDS, LABEL_KINDS = ("numeric", "boolean", "date"), ("categorical",)

_SECONDS_PER_DAY = 86_400.0
# In days: the hour, the weekday, the day of the month and that of the year.
_CYCLES = np.array([1, 7, 365.2425 / 12, 365.2425])
_MOST_LEVELS_APART, _MOST_IN_ALL, _FEWEST_ROWS_OF_A_LEVEL = 40, 400, 2
_MOST_MEANS, _ROWS_OF_THE_PRIOR = 4, 10.0
_MOST_DERIVED = 32
_OPERATORS = {"difference": "Sub", "absolute_difference": "Sub", "sum": "Add", "total": "Add"}
_OPERATORS |= {"ratio": "Div", "product": "Mul", "product_of_three": "Mul"}


def feed_of(columns: Sequence[Column], features: pd.DataFrame) -> dict[str, np.ndarray]:
    """Parsed rows as the file takes them: a date in seconds since 1970, a missing label as ""."""
    feed = {}
    for column in columns:
        values = features[column.name]
        if column.kind in LABEL_KINDS:
            cells = values.to_numpy(dtype=object, na_value="")
        elif column.kind == "date":
            cells = (values.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        else:
            cells = values.to_numpy(dtype=float)
        feed[column.name] = cells[:, None]
    return feed


class InputNodes:
    """Adds the inputs to `graph`. All targets share them."""

    def __init__(self, graph: GraphBuilder, columns: Sequence[Column], real: pd.DataFrame) -> None:
        """`real` has the rows that are not made up. A label that is rare there is not kept."""
        self._graph, self.columns, self._real = graph, columns, real
        self._numbers: dict[str, str] = {}
        for column in columns:
            value = graph.input(column.name, STRING if column.kind in LABEL_KINDS else DOUBLE)
            if column.kind in NUMBER_KINDS:
                self._numbers[column.name] = self._without_sentinels(value, column)

    def matrix(
        self, rows: pd.DataFrame, scores: np.ndarray, features: Iterable[Feature]
    ) -> tuple[str, np.ndarray]:
        """The node of one target's matrix, and its values for `rows`.

        `scores` are the model's for those rows, and `features` are those that it derives.
        """
        feed, parts = feed_of(self.columns, rows), list[str]()
        if self._numbers:
            numbers = [*self._numbers.values(), *self._cycles(), *self._derived(features)]
            parts.append(self._scaled(self._graph.beside(numbers), feed))
        labelled = [each for each in self.columns if each.kind in LABEL_KINDS]
        most = int(np.clip(_MOST_IN_ALL // max(1, len(labelled)), 4, _MOST_LEVELS_APART))
        parts += [self._encoded(each, rows[each.name], scores, most) for each in labelled]
        matrix = self._graph.beside(parts)
        return matrix, self._values(matrix, FLOAT, feed)

    def _values(self, node: str, kind: int, feed: dict[str, np.ndarray]) -> np.ndarray:
        file = self._graph.file({" values": (node, kind, "columns")}, {})
        return session_of(file).run(None, feed)[0]

    def _without_sentinels(self, value: str, column: Column) -> str:
        for code in column.sentinels:
            is_code = self._graph.add("Equal", value, np.array(code))
            value = self._graph.add("Where", is_code, np.array(np.nan), value)
        return value

    def _cycles(self) -> Iterator[str]:
        """For each date, how far it is through each cycle, from 0 to 1."""
        add = self._graph.add
        for column in (each for each in self.columns if each.kind == "date"):
            turns = add("Div", self._numbers[column.name], _SECONDS_PER_DAY * _CYCLES)
            yield add("Sub", turns, add("Floor", turns))

    def _derived(self, features: Iterable[Feature]) -> Iterator[str]:
        """Those of the model's features that are plain arithmetic. The student learns the rest."""
        plain = [
            each
            for each in features
            if each.recipe in _OPERATORS and all(name in self._numbers for name in each.inputs)
        ]
        for feature in plain[:_MOST_DERIVED]:
            value, *others = (self._numbers[str(name)] for name in feature.inputs)
            for other in others:
                value = self._graph.add(_OPERATORS[feature.recipe], value, other)
            yield (
                self._graph.add("Abs", value) if feature.recipe == "absolute_difference" else value
            )

    def _scaled(self, numbers: str, feed: dict[str, np.ndarray]) -> str:
        """Centred, scaled and softly clipped. A gap is 0, and has a mark if the column has any."""
        add, values = self._graph.add, self._values(numbers, DOUBLE, feed)
        gaps = ~np.isfinite(values)
        known = pd.DataFrame(np.where(gaps, np.nan, values))
        low, centre, high = known.quantile([0.16, 0.5, 0.84]).fillna(0.0).to_numpy()
        spread = np.where(high > low, (high - low) / 2, known.std().fillna(0.0).to_numpy())
        standard = add("Div", add("Sub", numbers, centre), np.where(spread > 0, spread, np.inf))
        is_gap = add("Or", add("IsNaN", standard), add("IsInf", standard))
        filled = add("Where", is_gap, np.array(0.0), standard)
        bounded = add("Cast", add("Clip", filled, np.array(-1e9), np.array(1e9)), to=FLOAT)
        # Unlike a bound, this keeps the order of a long tail, on which the booster may split.
        squashed = add("Asinh", bounded)
        if not gaps.any():
            return squashed
        marks = add("Gather", is_gap, np.flatnonzero(gaps.any(axis=0)), axis=1)
        return self._graph.beside([squashed, add("Cast", marks, to=FLOAT)])

    def _encoded(self, column: Column, values: pd.Series, scores: np.ndarray, most: int) -> str:
        """A mark for each of the `most` commonest labels, and the model's mean scores for any."""
        counts = self._real[column.name].value_counts()
        labels = counts.index[counts >= _FEWEST_ROWS_OF_A_LEVEL].tolist()
        codes = pd.Index(labels, dtype=object).get_indexer(values.astype(object))
        table = np.eye(len(labels) + 1, min(most, len(labels)))  # the last row is for other labels
        if len(labels) > 2:
            table = np.c_[table, _mean_scores(codes, len(labels), scores)]
        places = {
            spelling: place
            for place, label in enumerate(labels)
            for spelling in (label.lower(), label.upper(), label.title()) * column.merges_variants
        } | {label: place for place, label in enumerate(labels)}
        code = self._graph.add(
            "LabelEncoder",
            column.name,
            keys_strings=[*places, ""],
            values_int64s=[*places.values(), len(labels)],
            default_int64=len(labels),
        )
        table = table if table.shape[1] else np.zeros((1, 1))
        return self._graph.add("GatherND", table.astype(np.float32), code)


def _mean_scores(codes: np.ndarray, count: int, scores: np.ndarray) -> np.ndarray:
    """Each label's smoothed mean of the scores' main directions, with a spread of about one."""
    centred = scores - scores.mean(axis=0)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, ::-1]
    main = centred @ directions[:, : min(_MOST_MEANS, max(1, scores.shape[1] - 1))]
    codes = codes % (count + 1)
    sizes = np.bincount(codes, minlength=count + 1) + _ROWS_OF_THE_PRIOR
    means = np.column_stack([np.bincount(codes, each, count + 1) / sizes for each in main.T])
    return means / (means[codes].std() or 1.0)
