"""Find settings that a class takes one by one and refuses together, such as L1 with lbfgs.

scikit-learn checks these only in `fit`, and its rules change between versions. So the installed
class is fitted on a few made-up rows, with those settings alone.
"""

import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from pipelore.pipelines.operators.libraries.building import make
from pipelore.pipelines.operators.libraries.entry import LibraryClass
from pipelore.pipelines.operators.libraries.lookup import find

_FORESTS = [
    f"{trees}{role}"
    for trees in ("RandomForest", "ExtraTrees")
    for role in ("Classifier", "Regressor")
]
_CHECKED_TOGETHER = {
    "LogisticRegression": ("solver", "l1_ratio", "dual"),
    "LinearSVC": ("penalty", "loss", "dual"),
    "LinearSVR": ("loss", "dual"),
    "LinearDiscriminantAnalysis": ("solver", "shrinkage"),
    **dict.fromkeys(("Ridge", "RidgeClassifier"), ("solver", "positive")),
    **dict.fromkeys(_FORESTS, ("bootstrap", "max_samples")),
}


def check_combination(entry: LibraryClass, stored: Mapping[str, Any]) -> None:
    """Raise the library's `ValueError` if no table could be fitted with these settings."""
    names = _CHECKED_TOGETHER.get(entry.name, ())
    given = {name: stored[name] for name in names if name in stored}
    if entry.name == "LogisticRegression" and stored.get("C") == "inf":
        given["C"] = "inf"  # which stands for no penalty
    if given.get("max_samples") is not None:
        given["max_samples"] = 0.5  # a count may exceed the made-up rows
    if given and (refusal := _refusal(entry.name, tuple(given.items()))):
        raise ValueError(refusal)


@lru_cache(maxsize=256)
def _refusal(name: str, settings: tuple[tuple[str, Any], ...]) -> str | None:
    entry = find(name)
    assert entry is not None
    smallest = {"n_estimators": 1} if name in _FORESTS else {}
    X = np.random.default_rng(0).normal(size=(12, 2))
    try:
        with warnings.catch_warnings(action="ignore"):
            make(entry, dict(settings) | smallest, seed=0).fit(X, np.arange(12) % 2)
    except (ValueError, NotImplementedError) as error:
        return str(error)
    return None
