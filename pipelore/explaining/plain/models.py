"""Write a pipeline's model as its library's estimator, with the settings that tuning chose."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pipelore.explaining.plain.source import Code, Expression, NotPlainError, Source, rounded
from pipelore.pipelines.library_calls import estimator_of
from pipelore.pipelines.parts.adapters import shift_for
from pipelore.pipelines.parts.boosting import SMOOTH_WITHIN, share_of_columns_searched
from pipelore.pipelines.parts.forests import MOST_LEAVES
from pipelore.pipelines.parts.magnitudes import Rescaling
from pipelore.pipelines.parts.network import STAGES, batch_and_steps, members_for
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION
from pipelore.pipelines.spec import PipelineSpec, Step
from pipelore.tasks.task import Task

_CALIBRATION_FOLDS = 5
_SMALL_SPREAD = 0.1  # of a target. XGBoost makes no split whose gain is under 1e-6


@dataclass(frozen=True, kw_only=True)
class PlainModel:
    source: Source
    task: Task
    step: Step
    tuned: Mapping[str, float]
    seed: int
    label_count: int  # of the columns that reach it as labels, which come first

    def steps(self, scale: str) -> list[Expression]:
        """The estimator, after any map that it needs. `scale` is that of a regression's target."""
        operator = self.step.operator
        is_booster = operator in ("lightgbm", "xgboost", "catboost")
        # The other learners change how they fit for these losses.
        has_own_loss = self.tuned.get("absolute") or self.tuned.get("rates")
        if operator not in _WRITERS or (has_own_loss and not is_booster):
            raise NotPlainError(f"The model {operator} has no short form.")
        *before, model = _WRITERS[operator](self)
        return [*before, model if self.task.classes else self._on_scale(model, scale)]

    def as_named(self, **settings: Any) -> Expression:
        """The library's class with the pipeline's own settings, and these."""
        named = estimator_of(PipelineSpec((self.step,)), self.task.problem)
        assert named is not None
        return self.source.call(f"{named.module}.{named.name}", **named.parameters | settings)

    def calibrated(self, classifier: Expression) -> Expression:
        folds = min(_CALIBRATION_FOLDS, int(np.bincount(self.task.truth.y).min()))
        has_many = len(self.task.classes) > 2
        if folds < 2 or (has_many and SKLEARN_VERSION < (1, 8)):
            raise NotPlainError("scikit-learn cannot calibrate it as the run did.")
        method = "temperature" if has_many else "sigmoid"
        settings = {"method": method, "cv": folds, "ensemble": False}
        return self.source.call(
            "sklearn.calibration.CalibratedClassifierCV", classifier, **settings
        )

    def calibrated_votes(self, voters: Expression) -> Expression:
        has_many = len(self.task.classes) > 2
        return self.calibrated(self.source.call("SoftVotes", voters) if has_many else voters)

    @property
    def _needs_a_unit(self) -> bool:
        """Whether its margins or penalties are for a standardised target."""
        if self.step.operator == "catboost":
            return False
        y = self.task.truth.y
        if y.std() < _SMALL_SPREAD or len(Rescaling.of(y[:, None]).changed):
            return True
        is_robust = self.step.parameters.get("robust") or self.tuned.get("fits_median")
        return bool(is_robust) or self.step.operator in ("sparse_linear", "huber", "svm", "mlp")

    def _on_scale(self, model: Expression, scale: str) -> Expression:
        y, steps = self.task.truth.y, list[Expression]()
        if scale not in ("linear", *_SCALES):
            raise NotPlainError(f"The scale {scale} has no short form.")
        applied = partial(self.source.call, "sklearn.preprocessing.FunctionTransformer")
        if shift := shift_for(y, scale):
            adding = partial(self.source.call, "functools.partial", Code("np.add"))
            steps.append(applied(adding(shift), adding(-shift)))
        if scale != "linear":
            steps.append(applied(*_SCALES[scale]))
        if self._needs_a_unit and not self.tuned.get("fits_rates"):
            steps.append(self.source.call("sklearn.preprocessing.StandardScaler"))
        if not steps:
            return model
        if self.step.operator == "catboost" and self.label_count:
            raise NotPlainError("scikit-learn cannot clone a CatBoost model that takes labels.")
        wrapper = "sklearn.compose.TransformedTargetRegressor"
        return self.source.call(wrapper, model, transformer=self.source.chain(*steps))


_SCALES = {
    "log": (Code("np.log"), Code("np.exp")),
    "log1p": (Code("np.log1p"), Code("np.expm1")),
    "sqrt": (Code("np.sqrt"), Code("np.square")),
}


def kernel_map(source: Source, kernel: str, width: float, landmarks: int) -> Expression:
    settings: dict[str, Any] = {"gamma": rounded(width**-2)}
    if kernel != "gaussian":
        scale, smoothness = (math.sqrt(0.75), 1.5) if kernel == "matern" else (2, 0.5)
        matern = "sklearn.gaussian_process.kernels.Matern"
        settings = {"kernel": source.call(matern, rounded(scale * width), nu=smoothness)}
    nystroem = "sklearn.kernel_approximation.Nystroem"
    return source.call(nystroem, **settings, n_components=landmarks, random_state=0)


def _lightgbm(model: PlainModel) -> list[Expression]:
    given, settings = model.step.parameters, dict[str, Any]()
    settings["n_estimators"] = round(model.tuned["rounds"])
    settings["min_child_samples"] = min(int(given["leaf"] or 0), max(2, model.task.rows // 20))
    if model.tuned["fits_median"]:
        smooth = {"objective": "fair", "fair_c": SMOOTH_WITHIN}
        settings |= smooth if given["linear_leaves"] else {"objective": "l1"}
    if model.tuned["fits_rates"]:
        settings["objective"] = "poisson"
    if model.label_count:
        settings["cat_column"] = Code(f"list(range({model.label_count}))")
    return [model.as_named(**settings, random_state=model.seed, verbose=-1)]


def _xgboost(model: PlainModel) -> list[Expression]:
    settings: dict[str, Any] = {"n_estimators": round(model.tuned["rounds"])}
    if model.tuned["fits_median"]:
        settings |= {
            "objective": "reg:pseudohubererror",
            "huber_slope": SMOOTH_WITHIN,
            "base_score": 0,
        }
    if model.tuned["fits_rates"]:
        settings["objective"] = "count:poisson"
    return [model.as_named(**settings, random_state=model.seed)]


def _catboost(model: PlainModel) -> list[Expression]:
    settings: dict[str, Any] = {"iterations": round(model.tuned["rounds"])}
    settings["rsm"] = rounded(share_of_columns_searched(round(model.tuned["columns"])))
    if model.tuned["fits_median"]:
        settings["loss_function"] = "MAE"
    if model.label_count:
        settings["cat_features"] = Code(f"list(range({model.label_count}))")
    quiet = {"verbose": False, "allow_writing_files": False}
    return [model.as_named(**settings, random_seed=model.seed, **quiet)]


def _forest(model: PlainModel) -> list[Expression]:
    given = model.step.parameters
    is_large = model.task.rows > MOST_LEAVES * int(given["leaf"] or 1)
    forest = model.as_named(**{"max_leaf_nodes": MOST_LEAVES} if is_large else {}, random_state=0)
    is_calibrated = model.task.classes and given.get("bootstrap", True)
    return [model.calibrated_votes(forest) if is_calibrated else forest]


def _ridge(model: PlainModel) -> list[Expression]:
    name = "RidgeClassifier" if model.task.classes else "Ridge"
    ridge = model.source.call(f"sklearn.linear_model.{name}", rounded(model.tuned["penalty"]))
    return [model.calibrated(ridge) if model.task.classes else ridge]


def _linear(model: PlainModel) -> list[Expression]:
    if model.task.classes:
        return [model.as_named(C=rounded(1 / model.tuned["penalty"]), random_state=0)]
    if model.step.operator == "linear":
        return _ridge(model)
    penalty = rounded(model.tuned["penalty"])
    return [model.source.call("sklearn.linear_model.ElasticNet", penalty, l1_ratio=0.9, tol=1e-3)]


def _kernel_ridge(model: PlainModel) -> list[Expression]:
    given = model.step.parameters
    landmarks = min(int(given["landmarks"] or 0), model.task.rows)
    mapped = kernel_map(model.source, str(given["kernel"]), model.tuned["width"], landmarks)
    return [mapped, *_ridge(model)]


def _svm(model: PlainModel) -> list[Expression]:
    gamma = rounded(model.tuned["gamma"])
    machine = model.as_named(gamma=gamma)
    if len(model.task.classes) > 2:
        by_pairs = model.as_named(gamma=gamma, decision_function_shape="ovo")
        machine = model.source.call("LeastMargins", by_pairs)
    return [model.calibrated(machine) if model.task.classes else machine]


def _neighbours(model: PlainModel) -> list[Expression]:
    name = "KNeighborsClassifier" if model.task.classes else "KNeighborsRegressor"
    count, power = round(model.tuned["neighbours"]), 1 if model.step.parameters["manhattan"] else 2
    votes = model.source.call(f"sklearn.neighbors.{name}", count, weights="distance", p=power)
    return [model.calibrated_votes(votes) if model.task.classes else votes]


def _mlp(model: PlainModel) -> list[Expression]:
    given: dict[str, Any] = model.step.parameters
    rows = model.task.rows
    batch, steps = batch_and_steps(rows, given["steps"])
    network = model.as_named(
        alpha=rounded(given["penalty"] * batch / rows),
        batch_size=batch,
        learning_rate_init=given["rate"],
        max_iter=max(1, round(steps * batch / rows / STAGES)),
        n_iter_no_change=10**6,
    )
    stages = round(model.tuned["stages"])
    return [model.source.call("Annealed", network, stages=stages, count=members_for(rows))]


_WRITERS: dict[str, Callable[[PlainModel], list[Expression]]] = {
    "lightgbm": _lightgbm,
    "xgboost": _xgboost,
    "catboost": _catboost,
    "random_forest": _forest,
    "extra_trees": _forest,
    "linear": _linear,
    "sparse_linear": _linear,
    "least_squares": _ridge,
    "huber": lambda model: [model.as_named()],
    "kernel_ridge": _kernel_ridge,
    "svm": _svm,
    "neighbours": _neighbours,
    "mlp": _mlp,
}
