"""Build a composition for a table: as it was written, and with what it lacks there."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils import get_tags

from pipelore.features.registry import expression_of
from pipelore.features.transformer import DeriveFeatures
from pipelore.pipelines.compositions.classes import entry_for
from pipelore.pipelines.compositions.estimators import make_estimator
from pipelore.pipelines.compositions.matching import Match, match
from pipelore.pipelines.compositions.needs import labels_without_gaps, refuses_gaps, refuses_labels
from pipelore.pipelines.compositions.routes import (
    Path,
    Route,
    picked_later,
    reads_a_series,
    routed,
)
from pipelore.pipelines.compositions.tree import Composition, Node
from pipelore.pipelines.operators.operator import Context
from pipelore.pipelines.parts.filling import FillGaps
from pipelore.pipelines.parts.restoring import Given, RestoreColumns
from pipelore.pipelines.parts.text import hashed_words
from pipelore.pipelines.parts.written import WrittenClassifier, WrittenRegressor
from pipelore.tables.columns import Column

_MOST_LEVELS = 32
_TREES = ("random_forest", "extra_trees", "decision_tree")


def build_composition(
    composition: Composition,
    columns: Sequence[Column],
    spare: Sequence[Column],
    context: Context,
    class_count: int = 0,
) -> Pipeline:
    """A pipeline that derives any columns, restores the user's frame, and holds their model."""
    matched = match(composition, columns, spare)
    root, routes = routed(composition.estimator, tuple(matched.columns), matched.selected)
    own = {each.name for each in composition.columns}
    dtypes, encoders = _repairs(routes, matched, own)
    estimator = make_estimator(root, context.seed, encoders, _filler)
    if not matched.is_as_written:
        _keep_dense(estimator)

    filled: set[str] = set()
    for route in routes:
        used = {dtypes[name] for name in route.columns}
        refused = {each for each in used if refuses_gaps(route.steps, each, _allows_nan)}
        filled.update(name for name in route.columns if dtypes[name] in refused)
        filled.update(labels_without_gaps(route))
    given = tuple(
        Given(column.name, dtypes[name], None if name == column.name else name, name in filled)
        for name, column in matched.columns.items()
    )
    restore = RestoreColumns(tuple(matched.columns.values()), given, reads_a_series(root))
    if context.classify:
        model: Any = WrittenClassifier(estimator, seed=context.seed)
    else:
        model = WrittenRegressor(estimator, context.seed)
    steps = [("columns", restore), ("model", model)]
    if matched.derived:
        read = {name for feature in matched.derived.values() for name in feature.columns}
        sources = tuple(column for column in (*columns, *spare) if column.name in read)
        expressions = {column.name: expression_of(each) for column, each in matched.derived.items()}
        derive = DeriveFeatures(sources, expressions, context.classify, context.seed, class_count)
        steps.insert(0, ("features", derive))
    return Pipeline(steps)


def _allows_nan(step: Node) -> bool:
    return get_tags(make_estimator(step, 0)).input_tags.allow_nan


def _filler(model: Node) -> FillGaps | None:
    """The step that goes before a model, if it refuses missing cells in some input."""

    def allows_sparse_nan(step: Node) -> bool:
        return entry_for(step).algorithm not in _TREES and _allows_nan(step)

    if refuses_gaps([model], "number", _allows_nan):
        return FillGaps()
    return (
        FillGaps(only_sparse=True) if refuses_gaps([model], "number", allows_sparse_nan) else None
    )


def _repairs(
    routes: Iterable[Route], matched: Match, own: set[str]
) -> tuple[dict[str, str], dict[Path, Any]]:
    """The columns' dtypes, and an encoder for each route on which labels would be refused."""
    dtypes: dict[str, str] = dict(matched.dtypes)
    encoders = {}
    for route in routes:
        unread = []
        for name in route.columns:
            if dtypes[name] in ("text", "category", "date") and refuses_labels(
                route.steps, dtypes[name], is_new=name not in own
            ):
                if (kind := matched.columns[name].kind) in ("numeric", "boolean", "date"):
                    dtypes[name] = "days" if kind == "date" else "number"
                else:
                    unread.append(name)
        if unread and not route.is_series:
            texts = [name for name in unread if matched.columns[name].kind == "text"]
            encoders[route.path] = _encoder(route, unread, texts)
    return dtypes, encoders


def _encoder(route: Route, names: list[str], texts: list[str]) -> ColumnTransformer:
    needs_frames = picked_later([route]) or any(entry_for(s).shape == "frame" for s in route.steps)
    texts = [] if needs_frames else texts  # hashed words have no names
    one_hot = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_LEVELS, sparse_output=False
    )
    branches = [
        ("labels", one_hot, [name for name in names if name not in texts]),
        ("texts", FunctionTransformer(hashed_words), texts),
    ]
    encoder = ColumnTransformer(
        [branch for branch in branches if branch[2]],
        remainder="passthrough",
        verbose_feature_names_out=False,
    )
    return encoder.set_output(transform="pandas") if needs_frames else encoder


def _keep_dense(estimator: Any) -> None:
    """On another table, one-hot columns may tip a branch's output into a sparse matrix."""
    for pipeline in (estimator, *estimator.get_params().values()):
        steps = [step for _, step in pipeline.steps] if isinstance(pipeline, Pipeline) else []
        for step, following in pairwise(e for e in steps if not isinstance(e, str | FillGaps)):
            if isinstance(step, ColumnTransformer) and not get_tags(following).input_tags.sparse:
                step.set_params(sparse_threshold=0)
