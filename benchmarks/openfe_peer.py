"""OpenFE with LightGBM, in the peers' environment: python -m benchmarks.openfe_peer FOLDER ...

It reads train.parquet and test.parquet in FOLDER, and writes predicted.npy and facts.json there.
"""

import argparse
import json
import logging
import os
import random
import time
import warnings
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import lightgbm
import numpy as np
import pandas as pd
from openfe import OpenFE, get_candidate_features, transform
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from benchmarks.entrants import CORES, TARGET

_FOLDS = 5
_SIZES = 0, 5, 10, 20, 50, 100  # of the top features, to choose from
_DATE_PARTS = "year", "month", "day", "dayofweek", "dayofyear", "hour"
_MOST_ORDINAL_VALUES, _MOST_FINALISTS = 100, 2_000  # OpenFE's defaults
_TIMED_CANDIDATES, _ROWS_PER_BLOCK = (16, 400), 500
_SHARE_FOR_FEATURES = 0.85  # of the budget
_OBJECTIVES = {"binary": "binary", "multiclass": "multiclass", "regression": "l2"}


class Validated(NamedTuple):
    loss: float
    raw_scores: np.ndarray  # out of fold
    models: list[lightgbm.Booster]


class Learner:
    """LightGBM, stopped early on each fold, and OpenFE, which validates on the last fold."""

    def __init__(self, problem: str, y: pd.Series, folds: list[tuple[np.ndarray, np.ndarray]]):
        self._problem, self._y, self._folds = problem, y, folds
        self.blocks = 2 ** int(np.clip(np.log2(len(y) / _ROWS_PER_BLOCK), 0, 3))

    def validate(self, X: pd.DataFrame, rate: float = 0.1, *, by_auc: bool = True) -> Validated:
        classes = self._y.nunique() if self._problem == "multiclass" else 1
        settings: dict[str, Any] = {"objective": _OBJECTIVES[self._problem], "num_class": classes}
        settings |= {"learning_rate": rate, "feature_fraction": 0.8, "num_threads": CORES}
        by_auc = by_auc and self._problem == "binary"
        settings |= {"metric": "auc"} if by_auc else {}
        raw_scores, models = np.zeros((len(self._y), classes)), []
        for known, new in self._folds:
            train, valid = (lightgbm.Dataset(X.iloc[r], self._y.iloc[r]) for r in (known, new))
            stop = lightgbm.early_stopping(round(3 / rate), verbose=False)
            models.append(lightgbm.train(settings, train, 5_000, [valid], callbacks=[stop]))
            scores = models[-1].predict(X.iloc[new], raw_score=True)
            raw_scores[new] = np.reshape(scores, (-1, classes))
        score = float(np.mean([[*each.best_score["valid_0"].values()] for each in models]))
        return Validated(-score if by_auc else score, raw_scores, models)

    def rank(
        self, X: pd.DataFrame, plain: Validated, candidates: list[Any], finalists: int
    ) -> list[Any]:
        """Feature boosting on the plain scores, and successive halving to `finalists`."""
        known, new = self._folds[-1]
        return OpenFE().fit(
            X.copy(),
            self._y.to_frame("y"),
            task="regression" if self._problem == "regression" else "classification",
            train_index=X.index[known],
            val_index=X.index[new],
            candidate_features_list=deepcopy(candidates),
            init_scores=pd.DataFrame(plain.raw_scores, index=X.index),
            feature_boosting=True,
            n_data_blocks=self.blocks,
            min_candidate_features=finalists,
            n_jobs=CORES,
            verbose=False,
        )


def folds_of(train: pd.DataFrame, given: argparse.Namespace) -> list[tuple[np.ndarray, np.ndarray]]:
    """Blocks of time with the latest last, or whole groups, or random rows."""
    if given.time:
        blocks = np.ceil(_FOLDS * train[given.time].rank(pct=True)).to_numpy()
        return [(np.where(blocks != b)[0], np.where(blocks == b)[0]) for b in np.unique(blocks)]
    if given.group:
        return list(GroupKFold(_FOLDS).split(train, groups=pd.factorize(train[given.group])[0]))
    splitter = KFold if given.problem == "regression" else StratifiedKFold
    return list(splitter(_FOLDS, shuffle=True, random_state=0).split(train, train[TARGET]))


def inputs_of(rows: pd.DataFrame) -> pd.DataFrame:
    """Numbers and categories, under names that OpenFE's formulas can hold."""
    columns = []
    for _, values in rows.items():
        if values.dtype.kind == "M":
            columns.append((values - values.min()) / pd.Timedelta(days=1))
            columns += [getattr(values.dt, part).astype(float) for part in _DATE_PARTS]
        elif values.dtype.kind in "biuf":
            columns.append(values.astype(float))
        else:
            columns.append(values.astype(str).where(values.notna()).astype("category"))
    return pd.DataFrame(
        {f"x{n}": each for n, each in enumerate(columns) if each.nunique(False) > 1}
    )


def candidates_of(X: pd.DataFrame, plain: Validated) -> list[Any]:
    """OpenFE's default candidates, with those on the plain model's main columns first."""
    labels = list(X.select_dtypes("category"))
    ordinals = [n for n in X if n not in labels and X[n].nunique() <= _MOST_ORDINAL_VALUES]
    numbers = [name for name in X if name not in labels + ordinals]
    gains = pd.Series(sum(each.feature_importance("gain") for each in plain.models), X.columns)
    places = gains.rank(ascending=False, method="first").to_dict()
    candidates = get_candidate_features(numbers, labels, ordinals)
    return sorted(candidates, key=lambda each: max(map(places.get, each.get_fnode())))


def top_features(
    learner: Learner, X: pd.DataFrame, deadline: float, share: float
) -> tuple[list[Any], dict[str, int]]:
    """OpenFE takes no time limit, so two timed samples of candidates say how many it can afford."""
    plain = learner.validate(X, by_auc=False)
    offered = candidates_of(X, plain)

    def seconds_for(count: int) -> float:
        started = time.monotonic()
        learner.rank(X, plain, random.Random(0).sample(offered, count), count // learner.blocks)
        return time.monotonic() - started

    few, many = (min(count, len(offered)) for count in _TIMED_CANDIDATES)
    overhead, seconds = seconds_for(few), seconds_for(many)
    each = max(seconds - overhead, seconds / 3) / many
    affordable = round(share * max(many, (deadline - time.monotonic() - overhead) / each))
    tried = offered[:affordable]
    # Spare time lets more candidates be measured on all rows, at about three times the cost each.
    finalists = min(_MOST_FINALISTS, len(tried) // learner.blocks + (affordable - len(tried)) // 3)
    ranked = learner.rank(X, plain, tried, finalists)
    return ranked[: max(_SIZES)], {"offered": len(offered), "tried": len(tried)}


def main() -> None:
    started, parser = time.monotonic(), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("problem", choices=_OBJECTIVES)
    parser.add_argument("budget", type=float)
    parser.add_argument("share", type=float, help="of the affordable candidates; 0 for none")
    parser.add_argument("--time")
    parser.add_argument("--group")
    given = parser.parse_args()
    os.chdir(given.folder)  # OpenFE writes into the working folder
    (quiet := logging.getLogger("lightgbm")).setLevel(logging.ERROR)
    lightgbm.register_logger(quiet)
    warnings.simplefilter("ignore")  # printing one for each candidate would cost it time

    train, test = pd.read_parquet("train.parquet"), pd.read_parquet("test.parquet")
    X = inputs_of(pd.concat([train.drop(columns=TARGET), test], ignore_index=True))
    learner = Learner(given.problem, train[TARGET], folds_of(train, given))
    count, width, facts = len(train), X.shape[1], {"tried": 0}
    if given.share:
        deadline = started + _SHARE_FOR_FEATURES * given.budget
        features, facts = top_features(learner, X[:count], deadline, given.share)
        # As OpenFE prescribes, its group statistics are over the training and test rows together.
        X = pd.concat(transform(X[:count], X[count:], features, CORES))
        crosses = [
            n for n, f in zip(X.columns[width:], features, strict=True) if f.name == "Combine"
        ]
        X = X.astype(dict.fromkeys(crosses, "category"))
    sizes = sorted({min(size, X.shape[1] - width) for size in _SIZES})
    kept = min(sizes, key=lambda size: learner.validate(X.iloc[:count, : width + size]).loss)
    X = X.iloc[:, : width + kept]
    models = learner.validate(X[:count], rate=0.03).models
    predicted = np.mean([each.predict(X[count:]) for each in models], axis=0)
    is_binary = given.problem == "binary"
    np.save("predicted.npy", np.c_[1 - predicted, predicted] if is_binary else predicted)
    Path("facts.json").write_text(json.dumps(facts | {"kept": kept}))


if __name__ == "__main__":
    main()
