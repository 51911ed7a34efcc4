"""Statistical meta-features of a task's table and target: pymfe's, and some that it lacks."""

import numpy as np
from pymfe.general import MFEGeneral
from pymfe.statistical import MFEStatistical
from scipy import stats

from pipelore.metalearn.profiles.sample import SEED, ProfileSample, target_correlations
from pipelore.pipelines.parts.learner import as_columns
from pipelore.tasks.task import Task

_MOST_ROWS = 5_000
_KINDS = ("numeric", "categorical", "boolean", "date", "text")


def describe_table(task: Task) -> dict[str, float]:
    """Size, column kinds and missing cells."""
    rows = np.random.RandomState(SEED).permutation(task.rows)[:_MOST_ROWS]
    missing = task.features.iloc[rows].isna().to_numpy()
    kinds: list[str] = [column.kind for column in task.columns]
    levels = [
        len(task.features[column.name].cat.categories)
        for column in task.columns
        if column.kind == "categorical"
    ]
    return {
        "log_rows": np.log(task.rows),
        "log_columns": np.log(len(kinds)),
        "log_rows_per_column": np.log(MFEGeneral.ft_inst_to_attr(task.features)),
        **{f"share_{kind}": kinds.count(kind) / len(kinds) for kind in _KINDS},
        "log_most_levels": np.log(max([1, *levels])),
        "log_all_levels": np.log1p(sum(levels)),
        "missing_cells": missing.mean(),
        "missing_columns": missing.any(axis=0).mean(),
        "is_grouped": task.group is not None,
        "is_ordered": task.time is not None,
    }


def describe_target(task: Task) -> dict[str, float]:
    """The problem type, and the class balance or the shape of the target's distribution."""
    y = task.truth.y
    fields = {
        "is_regression": float(task.problem == "regression"),
        "is_multiclass": float(task.problem == "multiclass"),
        "log_classes": np.log(max(2, len(task.classes))),
    }
    if task.classes:
        shares = MFEGeneral.ft_freq_class(y)
        return fields | {
            "class_balance": stats.entropy(shares) / np.log(len(shares)),
            "log_rarest_class_share": np.log(shares.min() * len(shares)),
            "log_rarest_class_rows": np.log(shares.min() * len(y)),
        }
    counts = np.unique(y, return_counts=True)[1]
    scaled = y / np.ptp(y)
    standard = (scaled - scaled.mean()) / scaled.std()
    return fields | {
        "target_skew": np.arcsinh(np.mean(standard**3)),
        "log_target_kurtosis": np.log(np.mean(standard**4)),
        "log_target_levels": np.log(min(len(counts), 200)),
        "target_mode_share": counts.max() / len(y),
        "target_is_positive": float(y.min() > 0),
    }


def describe_sample(sample: ProfileSample) -> dict[str, float]:
    """Correlations, dimensionality and the shapes of the numeric columns.

    pymfe's measures are called one by one, as its front end takes seconds to import.
    """
    X, y = sample.train.X, sample.train.truth.y
    relevance = target_correlations(X, as_columns(y, sample.classify))
    labels = y if sample.classify else (y > np.median(y)).astype(int)
    fields = {
        "strongest_relevance": relevance.max(),
        "mean_relevance": relevance.mean(),
        "share_two_valued": MFEGeneral.ft_nr_bin(X) / X.shape[1],
    }
    if np.ptp(labels) > 0:
        fields["log_gravity"] = np.log1p(MFEStatistical.ft_gravity(X, labels))
    if X.shape[1] > 1:
        correlations = MFEStatistical.ft_cor(X)
        variances = np.abs(MFEStatistical.ft_eigenvalues(X / X.std(axis=0)))
        fields |= {
            "mean_correlation": correlations.mean(),
            "strongest_correlation": correlations.max(),
            "share_correlated": MFEStatistical.ft_nr_cor_attr(X),
            "first_component": variances.max() / variances.sum(),
            "log_effective_rank": stats.entropy(variances),
        }
    return fields | _describe_numbers(sample.numbers)


def _describe_numbers(numbers: np.ndarray) -> dict[str, float]:
    numbers = numbers[:, np.ptp(numbers, axis=0) > 0]
    if not numbers.size:
        return {}
    numbers = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    # By the sample's standard deviation, as in pymfe, whose own versions are slow.
    scores = numbers / numbers.std(axis=0, ddof=1)
    cubes = scores * scores * scores
    skews, kurtoses = np.log1p(np.abs(cubes.mean(axis=0))), (cubes * scores).mean(axis=0) - 3
    return {
        "mean_log_skew": skews.mean(),
        "largest_log_skew": skews.max(),
        "mean_kurtosis": np.arcsinh(kurtoses).mean(),
        "mean_quartile_range": MFEStatistical.ft_iq_range(numbers).mean(),
        "share_with_outliers": MFEStatistical.ft_nr_outliers(numbers) / numbers.shape[1],
        "log_sparsity": np.log(MFEStatistical.ft_sparsity(numbers) + 1e-3).mean(),
    }
