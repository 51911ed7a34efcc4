"""Whether a column, on its route, reaches a step that refuses its labels or its missing cells.

Where that is not certain, the answer is no: a repair that was not needed would change the model.
"""

from collections.abc import Callable, Iterable, Sequence

from pipelore.pipelines.compositions.classes import entry_for, steps_of
from pipelore.pipelines.compositions.routes import Route, picked_by
from pipelore.pipelines.compositions.tree import Node

# With these settings, a model takes a frame's columns of the dtype `category`.
_READ_CATEGORIES = ("LGBM", "HistGradientBoosting")
_FILLING_FUNCTIONS = ("nan_to_num",)
# They leave a missing cell missing, where other steps refuse it or put a number in its place.
_KEEP_GAPS = (
    *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "QuantileTransformer"),
    *("PowerTransformer", "VarianceThreshold", "skrub.SquashingScaler", "SelectFromModel", "RFE"),
)


def expected_kind(steps: Sequence[Node]) -> str | None:
    """The kind of column that these steps were written for, if they show it."""
    for step in steps:
        reads = entry_for(step).reads
        if not _passes_labels(step) or reads == "categories":
            kinds = {"text": "text", "categories": "categorical", "dates": "date", "any": None}
            return kinds.get(reads, "numeric") if entry_for(step).role != "container" else None
    return None


def read_as_codes(route: Route) -> Iterable[str]:
    """The columns that a route treats as categories, even if they hold numbers."""
    for place, step in enumerate(route.steps):
        entry, picks = entry_for(step), list(picked_by(step))
        if picks and (entry.reads == "categories" or entry.role == "model"):
            at = dict(enumerate(route.columns)) if place == 0 else {}
            return [at.get(each, "") if isinstance(each, int) else each for each in picks]
        if not _passes_labels(step):
            return route.columns if (entry.reads, entry.shape) == ("categories", "matrix") else ()
    return ()


def labels_without_gaps(route: Route) -> Iterable[str]:
    """The `cat_features` that reach CatBoost, which takes missing cells only in other columns."""
    is_alone = [entry_for(step).algorithm for step in route.steps] == ["catboost"]
    return read_as_codes(route) if is_alone else ()


def refuses_labels(steps: Sequence[Node], dtype: str, *, is_new: bool) -> bool:
    """Whether strings, categories or dates reach a step that takes only numbers.

    A column that `is_new` to the composition is not among those that a step picks by name.
    """
    for step in steps:
        entry, picks = entry_for(step), any(True for _ in picked_by(step))
        if picks and not is_new:
            return False
        if readers := _readers_in(step):
            return any(refuses_labels(steps_of(each), dtype, is_new=is_new) for each in readers)
        if entry.role == "container":
            return False
        if _passes_labels(step) or (picks and entry.role != "model"):
            continue
        if dtype == "date" and entry.shape == "frame" and entry.reads in ("categories", "text"):
            continue
        if dtype == "category" and _reads_categories(step):
            return False
        return entry.reads in ("numbers", "counts") and entry.algorithm != "constant"
    return False


def refuses_gaps(steps: Sequence[Node], dtype: str, allows_nan: Callable[[Node], bool]) -> bool:
    """Whether a missing cell reaches a step that refuses it. `allows_nan` asks the library."""
    is_number = dtype in ("number", "bool", "days")
    for step in steps:
        entry = entry_for(step)
        if entry.shape == "frame" and any(True for _ in picked_by(step)):
            return False
        if entry.algorithm == "adaboost":  # which checks its input before its members see it
            return True
        if readers := _readers_in(step):
            return any(refuses_gaps(steps_of(each), dtype, allows_nan) for each in readers)
        if entry.role == "container":
            return False
        if entry.shape == "frame":
            # It chooses its columns by their dtype, and leaves the others alone.
            if entry.stage == "encode" and is_number and not step.parts:
                continue
            is_its_own = entry.reads != "any" and is_number == (entry.reads == "numbers")
            return is_its_own and not (entry.handles_missing or "missing_values" in step.settings)
        if not (entry.handles_missing or allows_nan(step)):
            return True
        if not _keeps_gaps(step):
            return entry.role == "model" and not allows_nan(step)
    return False


def _readers_in(step: Node) -> list[Node]:
    """The estimators to which a union or a meta-estimator hands its input."""
    entry = entry_for(step)
    if entry.role != "model":
        return step.inner("transformer_list")
    members, linear = step.inner("estimator", "estimators", "regressor"), [Node("Ridge")]
    if step.settings.get("passthrough"):
        return members + (step.inner("final_estimator") or linear)
    # One that is given no member takes a linear model.
    return members or linear * entry.wraps


def _passes_labels(step: Node) -> bool:
    """Whether labels come out of a step as they went in, but for their missing cells."""
    entry = entry_for(step)
    if step.name == "SimpleImputer":
        return step.settings.get("strategy") in ("most_frequent", "constant")
    if step.name == "FunctionTransformer":
        return step.settings.get("func") in (None, "ravel", "asarray")
    if entry.role == "resampler":
        return entry.reads == "any"
    leaves_them = entry.reads in ("numbers", "counts") or step.name.endswith("Imputer")
    return entry.shape == "frame" and leaves_them


def _reads_categories(model: Node) -> bool:
    return model.name.startswith(_READ_CATEGORIES) or "enable_categorical" in model.settings


def _keeps_gaps(step: Node) -> bool:
    if step.name == "FunctionTransformer":
        return step.settings.get("func") not in _FILLING_FUNCTIONS
    if step.name == "OrdinalEncoder":
        return "encoded_missing_value" not in step.settings
    return step.name in _KEEP_GAPS or entry_for(step).role == "resampler"
