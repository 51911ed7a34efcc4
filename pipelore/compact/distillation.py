"""Distil a model into an ONNX file, and check the file's predictions against the model's."""

import json
import timeit
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from onnx import helper

from pipelore.compact.builder import DOUBLE, GraphBuilder, session_of
from pipelore.compact.documents import Compacted, CompactTarget, Scores
from pipelore.compact.inputs import LABEL_KINDS, NUMBER_KINDS, InputNodes, feed_of
from pipelore.compact.made_up_rows import made_up_rows
from pipelore.compact.network_nodes import label_nodes, level_nodes, student_nodes
from pipelore.compact.student import Student
from pipelore.errors import PipeloreError, listed
from pipelore.features.feature import Feature
from pipelore.kg.records import RunRecord
from pipelore.monitoring.labelled_rows import LabelCollector
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, ModelSet, reader_of
from pipelore.predictor.new_rows import Chunk, RowReader
from pipelore.tables.columns import Column, parse_columns
from pipelore.tables.names import clean_names, locate
from pipelore.tasks.metrics import DEFAULT_METRICS, METRICS, Metric

_FEWEST_ROWS, _MOST_ROWS, _MOST_ROWS_CHECKED = 20, 50_000, 2_000
_ROWS_PER_REAL_ROW, _FEWEST_MADE_UP, _MOST_MADE_UP, _MOST_CELLS = 10, 30_000, 80_000, 6_000_000
_MOST_MADE_UP_WITH_TEXT = 10_000  # for which the model is slow
_WHY_NOT = {
    "text": "Reading the text in {}",
    "image": "Reading the pictures in {}",
    "identifier": "The features that are derived from the ids in {}",
}

Outputs = dict[str, tuple[str, int, int | str | None]]


class _Taught(NamedTuple):
    model: Model
    names: list[str]  # of its outputs: the prediction, and any probabilities


def distil(
    model: AnyModel,
    runs: Sequence[RunRecord],
    reader: RowReader,
    test: RowReader | None,
    on_step: Callable[[str], None],
) -> tuple[bytes, Compacted]:
    """The file's content, and its description. Without `test`, some rows are held out to check."""
    columns, not_exported = _exportable(model)
    rows = _some_rows(reader)
    if len(rows.features) < _FEWEST_ROWS:
        raise PipeloreError(
            f"Distilling takes {_FEWEST_ROWS} rows or more. Give the training table."
        )
    if test:
        checked = _some_rows(test)
    else:
        order = np.random.default_rng(0).permutation(len(rows.features))
        held_out, kept = np.split(order, [min(len(order) // 10, _MOST_ROWS_CHECKED)])
        checked, rows = _at(rows, held_out), _at(rows, kept)

    on_step("Making up rows like these.")
    features, given = _with_made_up_rows(model, rows)
    graph, outputs, taught = GraphBuilder(), Outputs(), list[_Taught]()
    inputs, by_id = InputNodes(graph, columns, rows.features), {run.id: run for run in runs}
    for each in model.trained if isinstance(model, ModelSet) else (model,):
        on_step(f"Teaching a small model to predict {each.record.target!r} as this one does.")
        own = _student_of(each, graph, inputs, features, given, _derived(by_id[each.record.run]))
        prefix = f"{each.record.target}_" if isinstance(model, ModelSet) else ""
        taken = [*(column.name for column in columns), *outputs]
        names = clean_names([*taken, *(prefix + name for name in own)])[len(taken) :]
        outputs |= zip(names, own.values(), strict=True)
        taught.append(_Taught(each, names))
    classes = {e.names[1]: e.model.record.classes for e in taught if e.model.record.classes}
    content = graph.file(outputs, {"run": model.record.run, "classes": json.dumps(classes)})

    session, feed = session_of(content), feed_of(columns, checked.features)
    made = dict(zip(outputs, session.run(None, feed), strict=True))
    one_row = {name: cells[:1] for name, cells in feed.items()}
    seconds = np.median(timeit.repeat(lambda: session.run(None, one_row), number=1, repeat=50))
    notices = [*reader.reading_notices(), *(test.reading_notices() if test else ())]
    targets = [_checked(each.model, each.names, made, checked, notices) for each in taught]
    return content, Compacted(
        file="",
        megabytes=round(len(content) / 1e6, 2),
        milliseconds=round(1_000 * float(seconds), 3),
        inputs={e.name: "string" if e.kind in LABEL_KINDS else "double" for e in columns},
        not_exported=not_exported,
        targets=targets,
        notices=list(dict.fromkeys(notices)),
    )


def _exportable(model: AnyModel) -> tuple[list[Column], list[str]]:
    """The columns that the file takes, and a sentence for each step that it cannot have."""
    record = reader_of(model).record
    joined = {each.column.name for each in record.related.joins} if record.related else set()
    own = [each for each in record.columns if each.name not in joined]
    steps = [
        words.format(listed(names))
        for kind, words in _WHY_NOT.items()
        if (names := [each.name for each in own if each.kind == kind])
    ]
    if record.related and joined:
        steps.append(f"Joining {listed(list(filter(None, record.related.tables)))}")
    columns = [each for each in own if each.kind in (*NUMBER_KINDS, *LABEL_KINDS)]
    lacking = [f"{each} cannot be exported." for each in steps]
    if not columns:
        raise PipeloreError(
            f"{' '.join(lacking)} The model reads nothing else. Use `pipelore serve --model`."
        )
    if isinstance(model, ModelSet) and (constants := [e.target for e in model.record.constants]):
        lacking.append(f"The model predicts a constant for {listed(constants)}, which is left out.")
    return columns, lacking


def _some_rows(reader: RowReader) -> Chunk:
    """All the rows or, of a large table, a random sample."""
    random, keys, kept = np.random.default_rng(0), np.empty(0), None
    for chunk in reader.chunks():
        keys = np.r_[keys, random.random(len(chunk.features))]
        if kept is not None:
            features = pd.concat([kept.features, chunk.features], ignore_index=True)
            labels = dict.fromkeys(chunk.features.select_dtypes("category").columns, "category")
            given = pd.concat([kept.given, chunk.given], ignore_index=True)
            given.attrs = kept.given.attrs
            chunk = chunk._replace(features=features.astype(labels), given=given)
        chosen = np.sort(np.argsort(keys)[:_MOST_ROWS])
        keys, kept = keys[chosen], _at(chunk, chosen)
    assert kept is not None  # a table without rows is refused
    return kept


def _at(rows: Chunk, places: np.ndarray) -> Chunk:
    features, given = (each.iloc[places].reset_index(drop=True) for each in rows[:2])
    return rows._replace(features=features, given=given)


def _with_made_up_rows(model: AnyModel, rows: Chunk) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The parsed rows, and the same for an estimator of the user's, with its other columns."""
    real, columns = rows.features, reader_of(model).record.columns
    count = int(np.clip(_ROWS_PER_REAL_ROW * len(real), _FEWEST_MADE_UP, _MOST_MADE_UP))
    count = min(count, _MOST_CELLS // len(columns))
    if any(each.kind in ("text", "image") for each in columns):
        count = min(count, _MOST_MADE_UP_WITH_TEXT)
    features = parse_columns(
        columns, pd.concat([real, made_up_rows(real, count)], ignore_index=True)
    )
    held = locate(list(real.columns), rows.given.columns.tolist())
    others = rows.given.iloc[:, [at for at in range(rows.given.shape[1]) if at not in held]]
    others = others.iloc[np.arange(len(features)) % len(real)].reset_index(drop=True)
    return features, pd.concat([features, others], axis=1)


def _derived(run: RunRecord) -> Iterator[Feature]:
    for recipe in filter(None, [run.recipe, *(each.recipe for each in run.cases)]):
        yield from recipe.features_in_use()


def _routes_for(model: Model, features: pd.DataFrame) -> tuple[np.ndarray, Any]:
    """Which blend stands for each row, and the record that says how to pick a label."""
    record, routes = model.record, model.routes_of(features)
    rule: Any = record
    for place, route in enumerate(record.routes):
        # The rows that the file will meet are later than any in the table.
        if route.case.kind == "later_rows" and route.can_tell:
            routes = np.where((routes < 0) | (routes > place), place, routes)
            rule = route if any(each.case == "later_rows" for each in record.members) else rule
    return routes, rule


def _student_of(
    model: Model,
    graph: GraphBuilder,
    inputs: InputNodes,
    features: pd.DataFrame,
    given: pd.DataFrame,
    derived: Iterator[Feature],
) -> Outputs:
    record, (routes, rule) = model.record, _routes_for(model, features)
    estimates = model.estimate(features, given, routes)
    is_relative = record.metric in ("rmsle", "mape") and estimates.min() > -1
    values = np.log1p(estimates) if is_relative else estimates
    centre, spread = np.array(values.mean()), np.array(values.std() or 1.0)
    scores = estimates if record.classes else ((values - centre) / spread)[:, None]
    matrix, X = inputs.matrix(features, scores, dict.fromkeys(derived))
    output = student_nodes(graph, matrix, Student.fit(X, scores, classify=bool(record.classes)))
    if record.classes:
        chances = graph.add("Softmax", output, axis=1)
        label, labels = label_nodes(
            graph, chances, record.classes, rule.class_factors, rule.adjustment
        )
        return {
            "prediction": (label, helper.np_dtype_to_tensor_dtype(labels.dtype), None),
            "probabilities": (chances, DOUBLE, len(labels)),
        }
    value = graph.add("Add", graph.add("Mul", output, spread), centre)
    value = graph.add("Sub", graph.add("Exp", value), np.array(1.0)) if is_relative else value
    if rule.adjustment and rule.adjustment.levels:
        return {"prediction": (level_nodes(graph, value, rule.adjustment.levels), DOUBLE, None)}
    # It keeps to the model's floor, and does not stray far from the model's range.
    reach, lowest = 0.25 * np.ptp(estimates), estimates.min()
    floor = max(lowest - reach, 0.0 if lowest >= 0 or model.floor is not None else -np.inf)
    bounded = graph.add("Clip", value, np.array(floor), np.array(estimates.max() + reach))
    return {"prediction": (graph.add("Reshape", bounded, np.array([-1])), DOUBLE, None)}


def _checked(
    model: Model, names: list[str], made: dict[str, np.ndarray], rows: Chunk, notices: list[str]
) -> CompactTarget:
    record, ours = model.record, made[names[-1]]
    estimates, numbers = model.finished(
        rows.features, rows.given, _routes_for(model, rows.features)[0]
    )
    own_numbers = numbers
    if record.classes:
        own_numbers = pd.Index(map(str, np.array(record.classes))).get_indexer(
            made[names[0]].astype(str)
        )
        agreement = float(np.mean(own_numbers == numbers))
        differences = (ours - estimates)[np.arange(len(numbers)), numbers]
    else:
        differences = ours - estimates
        agreement = float(1 - np.mean(differences**2) / (estimates.var() or 1.0))
    metric = DEFAULT_METRICS[record.problem] if record.scorer else METRICS[record.metric]
    return CompactTarget(
        target=record.target,
        metric=metric.name,
        outputs=names,
        rows_checked=len(ours),
        agreement=agreement,
        mean_difference=float(np.abs(differences).mean()),
        scores=_scores(model, metric, rows, ours, own_numbers, notices),
    )


def _scores(
    model: Model,
    metric: Metric,
    rows: Chunk,
    estimates: np.ndarray,
    numbers: np.ndarray,
    notices: list[str],
) -> Scores | None:
    """Both scores, if the rows have their target and are new to the model."""
    advice = "To measure how much of the score is lost, give new labelled rows as --test."
    if locate([model.record.target], rows.given.columns.tolist()) == [None]:
        notices.append(advice)
        return None
    try:
        (collector := LabelCollector(model)).add(rows)
        labelled = collector.rows(metric)
    except PipeloreError as error:
        notices.append(f"The file is not scored. {error}")
        return None
    if labelled.are_training_rows or model.training_summary is None:
        notices.append(
            f"The model may have learned these rows, so it is not scored on them. {advice}"
        )
        return None
    estimates, numbers = estimates[labelled.kept], numbers[labelled.kept]
    theirs, ours = (
        metric.compute(labelled.truth, each.applied)
        for each in (labelled, labelled.predicted_as(estimates, numbers))
    )
    if theirs is None or ours is None:
        return None
    lost = metric.loss(ours) / metric.loss(theirs) - 1 if metric.loss(theirs) else None
    return Scores(rows=labelled.rows, model=theirs, compact=ours, lost=lost)
