"""Gradient boosting with early stopping. Each library is imported when it is used."""

import math
import os
import time
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pipelore.pipelines.parts.learner import Learner, at
from pipelore.tasks.inner_folds import InnerFold, is_ordered

# Below this, the rows set aside for stopping are missed enough to be worth a second fit.
_REFIT_BELOW_ROWS = 4_000
_TWO_FOLDS_BELOW_ROWS = 500
_ROWS_THAT_CHOOSE_THE_LOSS = 2_000
_COLUMNS_SEARCHED = 12
_FEW_ROWS = 32
_SHARE_OF_TIME_BEFORE_A_REFIT = 0.45
# How far from zero a smooth form of absolute error bends, in standard deviations of the target.
SMOOTH_WITHIN = 0.3


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.X[rows], self.y[rows], at(self.weights, rows))


@dataclass
class _EarlyStopping:
    """The rows on which training stops, and the time at which it is cut short."""

    held_out: Rows
    deadline: float
    fewest_rounds: int
    has_cut: bool = False

    def cuts(self, rounds: int) -> bool:
        self.has_cut = rounds >= self.fewest_rounds and time.monotonic() > self.deadline
        return self.has_cut


@dataclass(repr=False, eq=False, kw_only=True)
class _Boosting(Learner):
    rate: float
    parameters: dict[str, Any]  # under the library's own names
    most_rounds: int | None = None

    can_fit_rates = True
    fits_median_ = fits_rates_ = False

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        sample_weight: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        times: np.ndarray | None = None,
        categorical: Sequence[int] = (),
        deadline: float = math.inf,
    ) -> Self:
        """Fit with early stopping on inner folds, and refit on all rows if they are few or in time.

        A fit that is cut short at `deadline` equals the one that `most_rounds=best_iteration_`
        gives.
        """
        self.categorical_, self.columns_seen_ = list(categorical), X.shape[1]
        self.class_count_ = int(y.max()) + 1 if self.classify else 0
        rows = Rows(X, y, sample_weight)
        is_small = len(y) < _REFIT_BELOW_ROWS
        folds = self._inner_folds(
            y,
            groups,
            times,
            parts=5 if is_small else 10,
            used=2 if len(y) < _TWO_FOLDS_BELOW_ROWS or (is_small and is_ordered(times)) else 1,
        )
        # A small table holds little detail, and its held-out loss can creep down for ever.
        most_rounds = round(150 / self.rate * min(1.0, len(y) / 10_000) ** 0.4)
        # No rate can be fitted to zeros alone.
        self.fits_rates_ = self.rates and all(y[train].any() for train, _ in folds)
        if self.absolute:
            self._choose_loss(rows, folds, most_rounds)
        if is_small:
            deadline = math.inf
        elif is_ordered(times):
            now = time.monotonic()
            deadline = now + _SHARE_OF_TIME_BEFORE_A_REFIT * (deadline - now)
        most_rounds = min(most_rounds, self.most_rounds or most_rounds)
        rounds = []
        for train, held_out in folds:
            stopping = _EarlyStopping(rows.take(held_out), deadline, self._patience)
            self.booster_, best = self._train(rows.take(train), most_rounds, stopping)
            rounds.append(best)
        self.best_iteration_, self.was_cut_ = rounds[0], stopping.has_cut
        self.converged_ = max(rounds) < most_rounds - self._patience and not self.was_cut_
        # In time, the rows set aside are the latest, which say most about what comes next.
        if is_small or is_ordered(times):
            # More rows support more rounds, and a very early stop on few rows is mostly noise.
            wanted = (1.15 if is_small else 1.0) * float(np.mean(rounds))
            self.best_iteration_ = round(max(wanted, 0.5 / self.rate))
            self.booster_, _ = self._train(rows, self.best_iteration_, None)
        return self

    def estimate(self, X: np.ndarray) -> np.ndarray:
        output = self._output(X)
        return (
            np.stack([1 - output, output], axis=1) if self.classify and output.ndim == 1 else output
        )

    def _choose_loss(self, rows: Rows, folds: list[InnerFold], most_rounds: int) -> None:
        """Train on absolute error, unless squared error leads to a lower absolute error.

        It often does where the large values are signal, which bounded gradients approach slowly.
        """
        errors = {True: 0.0, False: 0.0}
        for fits_median in errors:
            self.fits_median_ = fits_median
            for fold in folds:
                train, held_out = (
                    rows.take(each[:: 1 + len(each) // _ROWS_THAT_CHOOSE_THE_LOSS]) for each in fold
                )
                stopping = _EarlyStopping(held_out, math.inf, self._patience)
                self.booster_, _ = self._train(train, most_rounds // 3, stopping)
                estimate = self.estimate(held_out.X)
                errors[fits_median] += self._loss(held_out.y, estimate, held_out.weights)
        self.fits_median_ = errors[True] <= errors[False]

    @property
    def _patience(self) -> int:
        return round(10 + 2 / self.rate)

    def _by_problem(self, regression: Any, binary: Any, multiclass: Any) -> Any:
        return {0: regression, 2: binary}.get(self.class_count_, multiclass)

    @abstractmethod
    def _train(self, rows: Rows, rounds: int, stopping: _EarlyStopping | None) -> tuple[Any, int]:
        """A booster and its number of rounds: all `rounds`, or the best under `stopping`."""

    @abstractmethod
    def _output(self, X: np.ndarray) -> np.ndarray: ...


class LightGBM(_Boosting):
    def _train(self, rows: Rows, rounds: int, stopping: _EarlyStopping | None) -> tuple[Any, int]:
        import lightgbm

        parameters = {
            "learning_rate": self.rate,
            "seed": self.seed,
            "verbosity": -1,
            "deterministic": True,
            "force_col_wise": True,
            **self._by_problem(
                {"objective": "regression"},
                {"objective": "binary"},
                {"objective": "multiclass", "num_class": self.class_count_},
            ),
            **self.parameters,
        }
        if self.absolute:
            parameters["metric"] = "l1"
        if self.fits_median_:
            # Linear leaves need a smooth loss.
            objective = "fair" if parameters.get("linear_tree") else "l1"
            parameters |= {"objective": objective, "fair_c": SMOOTH_WITHIN}
        if self.fits_rates_:
            parameters["objective"] = "poisson"
        # A leaf size meant for large tables would leave a small one with no split at all.
        parameters["min_data_in_leaf"] = min(
            parameters["min_data_in_leaf"], max(2, len(rows.y) // 20)
        )
        data = lightgbm.Dataset(
            self._marked(rows.X), rows.y, weight=rows.weights, categorical_feature=self.categorical_
        )
        if stopping is None:
            return lightgbm.train(parameters, data, rounds), rounds
        losses: list[float] = []

        def cut(state: Any) -> None:
            losses.append(state.evaluation_result_list[0][2])
            if stopping.cuts(len(losses)):
                raise lightgbm.EarlyStopException(int(np.argmin(losses)), [])

        X, y, weights = stopping.held_out
        watched = data.create_valid(self._marked(X), y, weight=weights)
        stops: list[Any] = [cut, lightgbm.early_stopping(self._patience, verbose=False)]
        booster = lightgbm.train(parameters, data, rounds, valid_sets=[watched], callbacks=stops)
        return booster, booster.best_iteration

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self.booster_.predict(self._marked(X))

    def _marked(self, X: np.ndarray) -> np.ndarray:
        return _missing_codes_as_nan(X, self.categorical_)


class XGBoost(_Boosting):
    def _train(self, rows: Rows, rounds: int, stopping: _EarlyStopping | None) -> tuple[Any, int]:
        import xgboost

        parameters = {
            "eta": self.rate,
            "seed": self.seed,
            "verbosity": 0,
            **self._by_problem(
                {"objective": "reg:squarederror"},
                {"objective": "binary:logistic"},
                {"objective": "multi:softprob", "num_class": self.class_count_},
            ),
            **self.parameters,
        }
        if self.absolute:
            parameters["eval_metric"] = "mae"
        if self.fits_median_:
            parameters |= {
                "objective": "reg:pseudohubererror",
                "huber_slope": SMOOTH_WITHIN,
                "base_score": float(np.median(rows.y)),
            }
        if self.fits_rates_:
            parameters |= {"objective": "count:poisson", "base_score": 1.0}
        if stopping is None:
            return xgboost.train(parameters, self._matrix(*rows), rounds), rounds

        class Cut(xgboost.callback.TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                return bool(stopping and stopping.cuts(epoch))

        booster = xgboost.train(
            parameters,
            self._matrix(*rows),
            rounds,
            evals=[(self._matrix(*stopping.held_out), "held_out")],
            early_stopping_rounds=self._patience,
            verbose_eval=False,
            callbacks=[Cut()],
        )
        return booster[: booster.best_iteration + 1], booster.best_iteration + 1

    def _output(self, X: np.ndarray) -> np.ndarray:
        return self.booster_.inplace_predict(_missing_codes_as_nan(X, self.categorical_))

    def _matrix(self, X: np.ndarray, y: Any = None, weights: Any = None) -> Any:
        import xgboost

        types = ["c" if place in self.categorical_ else "q" for place in range(X.shape[1])]
        X = _missing_codes_as_nan(X, self.categorical_)
        return xgboost.DMatrix(X, y, weight=weights, feature_types=types, enable_categorical=True)


class CatBoost(_Boosting):
    can_fit_rates = False  # its Poisson loss measured no better than squared error

    def _train(self, rows: Rows, rounds: int, stopping: _EarlyStopping | None) -> tuple[Any, int]:
        import catboost

        of_values = "MAE" if self.fits_median_ else "RMSE"
        booster = catboost.CatBoost(
            {
                "loss_function": self._by_problem(of_values, "Logloss", "MultiClass"),
                "iterations": rounds,
                "learning_rate": self.rate,
                "random_seed": self.seed,
                "rsm": share_of_columns_searched(rows.X.shape[1]),
                "thread_count": _threads(),
                "logging_level": "Silent",
                "allow_writing_files": False,
                "allow_const_label": True,
                **self.parameters,
                **({"eval_metric": "MAE"} if self.absolute else {}),
            }
        )
        if stopping is None:
            return booster.fit(self._pool(*rows)), rounds
        cut = SimpleNamespace(after_iteration=lambda state: not stopping.cuts(state.iteration))
        booster.fit(
            self._pool(*rows),
            eval_set=self._pool(*stopping.held_out),
            early_stopping_rounds=self._patience,
            callbacks=[cut] if stopping.deadline < math.inf else None,
        )
        return booster, booster.tree_count_

    def _output(self, X: np.ndarray) -> np.ndarray:
        kind = "Probability" if self.classify else "RawFormulaVal"
        threads = _threads() if len(X) > _FEW_ROWS else 1
        return self.booster_.predict(self._pool(X), prediction_type=kind, thread_count=threads)

    def _pool(self, X: np.ndarray, y: Any = None, weights: Any = None) -> Any:
        import catboost

        data: Any = X
        if self.categorical_ and len(X) > _FEW_ROWS:
            data = pd.DataFrame(X).astype(dict.fromkeys(self.categorical_, int))
        elif self.categorical_:  # for which a frame would take most of the time
            data = X.astype(object)
            data[:, self.categorical_] = X[:, self.categorical_].astype(int)
        threads = _threads() if len(X) > _FEW_ROWS else 1
        return catboost.Pool(
            data, y, weight=weights, cat_features=self.categorical_, thread_count=threads
        )


def share_of_columns_searched(columns: int) -> float:
    """CatBoost searches every column at every level, so wide tables are subsampled."""
    return min(1.0, (_COLUMNS_SEARCHED / columns) ** 0.7)


def _threads() -> int:
    """The OpenMP thread limit, which CatBoost's own thread pool would otherwise ignore."""
    return int(os.environ.get("OMP_NUM_THREADS", "-1").partition(",")[0] or -1)


def _missing_codes_as_nan(X: np.ndarray, categorical: list[int]) -> np.ndarray:
    if not categorical:
        return X
    X = X.copy()
    X[:, categorical] = np.where(X[:, categorical] < 0, np.nan, X[:, categorical])
    return X
