"""Settings that the supported versions of scikit-learn spell differently. Quick to import."""

from importlib.metadata import version
from typing import Any

SKLEARN_VERSION = tuple(map(int, version("scikit-learn").split(".")[:2]))


def logistic_penalty(l1_ratio: float) -> dict[str, Any]:
    """`LogisticRegression`'s settings for this share of L1. Before 1.8, `penalty` decided."""
    if SKLEARN_VERSION >= (1, 8):
        return {"l1_ratio": l1_ratio}
    if l1_ratio in (0, 1):
        return {"penalty": "l1" if l1_ratio else "l2"}
    return {"penalty": "elasticnet", "l1_ratio": l1_ratio}


def penalty_count(count: int) -> dict[str, Any]:
    """`ElasticNetCV`'s setting for how many penalties it tries."""
    return {"alphas" if SKLEARN_VERSION >= (1, 7) else "n_alphas": count}


def linear_quantiles() -> dict[str, Any]:
    """`KBinsDiscretizer`'s setting for interpolated quantiles, the only kind before 1.7."""
    return {"quantile_method": "linear"} if SKLEARN_VERSION >= (1, 7) else {}
