"""Make the scikit-learn estimator that a composition's tree describes."""

from collections.abc import Callable, Mapping
from typing import Any

from sklearn.compose import make_column_selector
from sklearn.pipeline import Pipeline

from pipelore.pipelines.compositions.classes import PIPELINES, entry_for, steps_of
from pipelore.pipelines.compositions.routes import Path
from pipelore.pipelines.compositions.tree import Node, Selection, Selector, Span
from pipelore.pipelines.operators.libraries.building import make


def make_estimator(
    node: Node,
    seed: int,
    encoders: Mapping[Path, Any] | None = None,
    filler: Callable[[Node], Any] = lambda model: None,
    path: Path = (),
) -> Any:
    """The unfitted estimator of a checked tree.

    `encoders` go before the estimators at their paths. `filler` gives any step that goes between
    a pipeline's model and the steps before it.
    """
    encoders = encoders or {}
    settings = node.settings | _for_new_labels(node)
    for place, part in enumerate(node.parts):
        inner = (
            make_estimator(part.estimator, seed, encoders, filler, (*path, place))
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
    if (model := _model_after_steps(node)) and (step := filler(model)):
        made.steps.insert(-1, ("added_filling", step))
    if path not in encoders:
        return made
    if isinstance(made, Pipeline):
        return made.set_params(steps=[("added_encoding", encoders[path]), *made.steps])
    return Pipeline([("added_encoding", encoders[path]), (node.name.lower(), made)])


def _model_after_steps(node: Node) -> Node | None:
    if node.name not in PIPELINES or len(node.inner()) < 2:
        return None
    last = steps_of(node.inner()[-1])
    return last[0] if len(last) == 1 and entry_for(last[0]).role == "model" else None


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
