"""The use of estimators: fitting, transforming, cross-validating, and the boosters' own `train`."""

import re
from typing import Any

from pipelore.ingest.code import estimators, tables
from pipelore.ingest.code.literals import merged
from pipelore.ingest.code.state import Model, Splitter, State
from pipelore.ingest.code.values import (
    REST,
    Dataset,
    Either,
    Estimator,
    Imported,
    Term,
    Unknown,
    copied,
    nested_in,
    term,
)

_VALIDATING = ("cross_val_score", "cross_validate", "cross_val_predict")
_CURVES = ("learning_curve", "validation_curve")
_DATASETS = ("Dataset", "DMatrix", "QuantileDMatrix", "Pool")
FUNCTIONS = (*_VALIDATING, *_CURVES, "train_test_split", "clone", "make_scorer")

# Each booster's prefix for its classes, and the rounds of `train` by default.
_BOOSTERS = {"lightgbm": ("LGBM", 100), "xgboost": ("XGB", 10), "catboost": ("CatBoost", 1_000)}
_ROUNDS = re.compile(r"n_estimators|(num_)?iterations?|num_(boost_)?rounds?|num_trees?|n_iter")
_CLASSES = re.compile(r"binary|multi(?!rmse)|softmax|ova|cross_?entropy|xentropy|logloss")
_OBJECTIVES = ("objective", "application", "loss_function", "loss")
_FROM_FITTING = "comes from a search or a fit, so is only known when the code runs"


def attribute(estimator: Estimator, name: str) -> Any:
    if name in ("named_steps", "named_estimators"):
        return estimator
    return Unknown(_FROM_FITTING) if name.endswith("_") else estimators.part_named(estimator, name)


def method(
    state: State, estimator: Estimator, name: str, arguments: list[Any], named: dict[str, Any]
) -> Any:
    given = dict(zip(("X", "y", "groups"), arguments, strict=False)) | named
    features, target = given.get("X"), given.get("y")
    match name:
        case "set_params":
            estimators.set_params(state, estimator, named)
            return estimator
        case "set_output":
            estimators.set_params(state, estimator, {"set_output": named.get("transform")})
            return estimator
        case "get_params" | "get_xgb_params" if REST not in estimator.settings:
            return dict(estimator.settings)
        case "split":
            _note_splitter(state, estimator, features, given.get("groups"))
        case "fit" | "partial_fit" | "fit_predict" if _predicts(estimator, target):
            fit(state, estimator, features, target, named)
            return estimator
        case "fit":
            return estimator
        case "fit_transform" | "transform":
            return _transformed(estimator, features)
        case "fit_resample" | "fit_sample":
            return _transformed(estimator, features), target
    return Unknown()


def function(state: State, callee: Imported, arguments: list[Any], named: dict[str, Any]) -> Any:
    """A function of scikit-learn or of a booster, or `NotImplemented`."""
    name, first = callee.name, arguments[0] if arguments else None
    if name in _DATASETS:
        given = dict(zip(("data", "label"), arguments, strict=False)) | named
        return Dataset(given.get("data"), given.get("label"))
    if name in ("train", "cv") and callee.library in _BOOSTERS:
        _train(state, callee.library, arguments, named)
    elif name in (*_VALIDATING, *_CURVES):
        given = dict(zip(("estimator", "X", "y"), arguments, strict=False)) | named
        model = given.get("estimator")
        for each in model.options if isinstance(model, Either) else [model]:
            if isinstance(each, Estimator):
                fit(state, each, given.get("X"), given.get("y"), named)
        _note_validation(state, named, given.get("X"), named.get("groups"))
    elif name == "train_test_split":
        if named.get("shuffle") is False:
            state.found.splitters.append(Splitter(name, time=_order_of(first)))
        else:
            state.found.splitters.append(Splitter(name))
        return [e.copy() if isinstance(e, Unknown) else e for e in arguments for _ in range(2)]
    elif name == "clone":
        estimators.use_parts(first)
        clone = copied(first)
        if isinstance(clone, Estimator):
            clone.is_used = False
            state.found.built.append(clone)
        return clone
    elif name == "make_scorer":
        return first
    elif name == "early_stopping":
        return callee
    elif ".metrics" in callee.path or name.endswith(("_score", "_error", "_loss")):
        state.found.metrics[name] += 1
    else:
        return NotImplemented
    return Unknown(_FROM_FITTING)


def fit(
    state: State, estimator: Estimator, features: Any, target: Any, named: dict[str, Any]
) -> None:
    estimators.use_parts(estimator)  # also those that were added after it was built
    if isinstance(features, Dataset):
        features, target = features.features, features.target
    model = copied(estimator)
    state.spend(sum(1 for _ in nested_in(model)))
    inner = model.settings.get("estimator") if estimators.is_search(model) else model
    if isinstance(inner, Estimator):
        estimators.set_params(state, inner, _settings_in(named))
    if estimators.is_search(model):
        _note_validation(state, model.settings, features, named.get("groups"))
    if isinstance(metric := (model.settings | named).get("eval_metric"), str):
        state.found.metrics[f"val-{metric}"] += 1
    if isinstance(target, Unknown) and isinstance(target.selected, tuple) and not target.steps:
        target = (
            tables.item(state, target, target.selected[0]) if len(target.selected) == 1 else None
        )
    if isinstance(target, Term):
        state.found.targets.append(target)
    features = features.copy() if isinstance(features, Unknown) else features
    state.found.models.append(Model(model, estimator.place, features, target))


def _predicts(estimator: Estimator, target: Any) -> bool:
    if estimators.is_model(estimator):
        return True
    # A pipeline whose last step is unknown is reported, so that the user sees what was missed.
    steps = estimator.settings.get("steps") if estimator.name == "Pipeline" else ()
    last = steps[-1] if isinstance(steps, list) and steps else steps
    last = last[-1] if isinstance(last, tuple) and last else last
    return target is not None and isinstance(last, Unknown | Term)


def _transformed(transformer: Estimator, features: Any) -> Any:
    if transformer.name in ("LabelEncoder", "LabelBinarizer"):
        return term("encoded", features) if isinstance(features, Term) else features
    if transformer.name == "DictVectorizer" and isinstance(features, Unknown):
        return features.copy(has_dummies=True)  # of a table's records, it is `get_dummies`
    transformer.is_used = True
    if isinstance(features, Term):
        if len(features.reads) != 1:
            return Unknown(steps=(transformer,))
        [name] = features.reads
        is_text = transformer.name.endswith("Vectorizer")
        return Unknown(selected=name if is_text else (name,), steps=(transformer,))
    return tables.through(features if isinstance(features, Unknown) else Unknown(), transformer)


def _train(state: State, library: str, arguments: list[Any], named: dict[str, Any]) -> None:
    """A booster's own interface, as the scikit-learn class with the same settings."""
    order = ("data", "params") if library == "catboost" else ("params", "data")
    given = dict(zip((*order, "num_boost_round"), arguments, strict=False)) | named
    prefix, rounds = _BOOSTERS[library]
    settings = {str(key): value for key, value in merged(given.get("params")).items()}
    if "num_boost_round" in given and library != "lightgbm":
        settings = {key: value for key, value in settings.items() if not _ROUNDS.fullmatch(key)}
    if library == "xgboost":  # which ignores a count of rounds among the parameters
        settings.pop("n_estimators", None)
    if not any(_ROUNDS.fullmatch(key) for key in settings):
        settings["n_estimators"] = given.get("num_boost_round", given.get("iterations", rounds))
    if objective := given.get("obj") or given.get("fobj"):
        settings["objective"] = objective
    objective = next((settings[key] for key in _OBJECTIVES if key in settings), "")
    is_classifier = isinstance(objective, str) and _CLASSES.match(objective.lower())
    name = prefix + ("Classifier" if is_classifier else "Regressor")
    data = next(
        (given[key] for key in ("data", "train_set", "dtrain", "pool") if key in given), None
    )
    named = {"eval_metric": settings.get("metric")} | named
    fit(state, Estimator(library, name, settings, state.place), data, None, named)


def _settings_in(named: dict[str, Any]) -> dict[str, Any]:
    """The settings that a booster's `fit` may be given: early stopping, and which are labels."""
    found = {
        key: value
        for key, value in named.items()
        if key.endswith(("early_stopping_rounds", "cat_features")) and value is not None
    }
    callbacks = nested_in(named.get("callbacks"))
    if any(getattr(each, "name", "") in ("early_stopping", "EarlyStopping") for each in callbacks):
        found["early_stopping_rounds"] = 1
    return found


def _note_validation(state: State, settings: dict[str, Any], features: Any, groups: Any) -> None:
    scoring = settings.get("scoring")
    if isinstance(scoring, dict):
        refit = settings.get("refit")
        scoring = (
            scoring.get(refit) if isinstance(refit, str) else next(iter(scoring.values()), None)
        )
    elif isinstance(scoring, list | tuple) and scoring:
        scoring = settings["refit"] if isinstance(settings.get("refit"), str) else scoring[0]
    if isinstance(name := scoring.name if isinstance(scoring, Imported) else scoring, str):
        state.found.scorers[name] += 1
    if isinstance(splitter := settings.get("cv"), Estimator):
        _note_splitter(state, splitter, features, groups)
    elif isinstance(splitter, int):
        state.found.splitters.append(Splitter("KFold"))


def _note_splitter(state: State, splitter: Estimator, features: Any, groups: Any) -> None:
    if estimators.is_splitter(splitter):
        is_one = isinstance(groups, Term) and len(groups.reads) == 1
        group = min(groups.reads) if is_one and "Group" in splitter.name else None
        time = _order_of(features) if "Time" in splitter.name else None
        state.found.splitters.append(Splitter(splitter.name, group, time))


def _order_of(features: Any) -> str | None:
    return features.order[0] if isinstance(features, Unknown) and features.order else None
