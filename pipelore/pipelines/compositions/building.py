"""Build a composition for a table: as it was written, and with what it lacks there."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils import get_tags

from pipelore.features.registry import expression_of
from pipelore.features.transformer import DeriveFeatures
from pipelore.pipelines.compositions.classes import entry_for
from pipelore.pipelines.compositions.matching import LABEL_DTYPES, NUMBER_DTYPES, Match, match
from pipelore.pipelines.compositions.needs import refuses_gaps, refuses_labels
from pipelore.pipelines.compositions.routes import (
    Names,
    Path,
    Route,
    picked_later,
    reads_a_series,
    routed,
    selects,
)
from pipelore.pipelines.compositions.tree import Composition, Node, Selection, Selector, Span
from pipelore.pipelines.operators.libraries.building import make
from pipelore.pipelines.operators.operator import Context
from pipelore.pipelines.parts.restoring import Given, RestoreColumns
from pipelore.pipelines.parts.text import hashed_words
from pipelore.pipelines.parts.written import WrittenClassifier, WrittenRegressor
from pipelore.tables.columns import Column

_MOST_LEVELS = 32
_ANSWERS_TO = {"number": NUMBER_DTYPES, "bool": ("bool",), "date": ("datetime", "datetimetz")}


def build_composition(
    composition: Composition,
    columns: Sequence[Column],
    spare: Sequence[Column],
    context: Context,
    class_count: int = 0,
) -> Pipeline:
    """A pipeline that derives any columns, restores the user's frame, and holds their model."""
    matched = match(composition, columns, spare)
    root, routes = routed(
        composition.estimator,
        tuple(matched.columns),
        lambda selection, names: _selected(selection, names, matched),
    )
    own = {each.name for each in composition.columns}
    dtypes, encoders = _repairs(routes, matched, own)
    estimator = make_estimator(root, context.seed, encoders)
    if not matched.is_as_written:
        _keep_dense(estimator)

    def allows_nan(step: Node) -> bool:
        return get_tags(make_estimator(step, 0)).input_tags.allow_nan

    filled: set[str] = set()
    for route in routes:
        used = {dtypes[name] for name in route.columns}
        refused = {each for each in used if refuses_gaps(route.steps, each, allows_nan)}
        filled.update(name for name in route.columns if dtypes[name] in refused)
    given = tuple(
        Given(column.name, dtypes[name], None if name == column.name else name, name in filled)
        for name, column in matched.columns.items()
    )
    restore = RestoreColumns(tuple(matched.columns.values()), given, reads_a_series(root))
    if context.classify:
        model: Any = WrittenClassifier(estimator, seed=context.seed)
    else:
        model = WrittenRegressor(estimator)
    steps = [("columns", restore), ("model", model)]
    if matched.derived:
        read = {name for feature in matched.derived.values() for name in feature.columns}
        sources = tuple(column for column in (*columns, *spare) if column.name in read)
        expressions = {column.name: expression_of(each) for column, each in matched.derived.items()}
        derive = DeriveFeatures(sources, expressions, context.classify, context.seed, class_count)
        steps.insert(0, ("features", derive))
    return Pipeline(steps)


def make_estimator(
    node: Node, seed: int, encoders: Mapping[Path, Any] | None = None, path: Path = ()
) -> Any:
    """The unfitted estimator of a checked tree. `encoders` go before those at their paths."""
    encoders = encoders or {}
    settings = node.settings | _for_new_labels(node)
    for place, part in enumerate(node.parts):
        inner = (
            make_estimator(part.estimator, seed, encoders, (*path, place))
            if isinstance(part.estimator, Node)
            else encoders.get((*path, place), part.estimator)
        )
        if part.name is None:
            settings[part.setting] = inner
        else:
            columns = () if part.columns is None else (_as_sklearn(part.columns),)
            settings.setdefault(part.setting, []).append((part.name, inner, *columns))
    made = make(entry_for(node), settings, seed if node.seed is None else node.seed)
    if node.gives_frames:
        made.set_output(transform="pandas")
    if path not in encoders:
        return made
    if isinstance(made, Pipeline):
        return made.set_params(steps=[("added_encoding", encoders[path]), *made.steps])
    return Pipeline([("added_encoding", encoders[path]), (node.name.lower(), made)])


def _for_new_labels(node: Node) -> dict[str, Any]:
    """Settings by which an encoder takes a label that it never saw, where it would have raised."""
    if "handle_unknown" not in node.settings:
        if node.name == "OneHotEncoder":
            return {"handle_unknown": "ignore"}
        if node.name == "OrdinalEncoder":
            return {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    return {}


def _as_sklearn(selection: Selection) -> Any:
    match selection:
        case Span(start, stop, step):
            return slice(start, stop, step)
        case Selector(pattern, include, exclude):
            dtypes = {"dtype_include": list(include), "dtype_exclude": list(exclude)}
            return make_column_selector(pattern, **{k: v for k, v in dtypes.items() if v})
    return list(selection) if isinstance(selection, tuple) else selection


def _selected(selection: Selection, offered: Names, matched: Match) -> str | Names:
    if isinstance(selection, str):
        return selection if selection in offered else ()
    if isinstance(selection, Selector):
        dtypes = ((name, _ANSWERS_TO.get(matched.dtypes[name], LABEL_DTYPES)) for name in offered)
        return tuple(name for name, words in dtypes if selects(selection, name, words))
    named = map(str, selection if isinstance(selection, tuple) else ())
    present = set(offered)
    names = (each for name in named for each in (name, *matched.followers.get(name, ())))
    return tuple(name for name in names if name in present)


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
        for step, following in pairwise(each for each in steps if not isinstance(each, str)):
            if isinstance(step, ColumnTransformer) and not get_tags(following).input_tags.sparse:
                step.set_params(sparse_threshold=0)
