"""Find rows whose target is probably wrong, from predictions by models that never saw them."""

import numpy as np

from pipelore.checks.findings import MOST_ROWS_LISTED, Finding
from pipelore.tasks.task import Task
from pipelore.tasks.truth import Truth

_FEWEST_ROWS = 50
_LEAST_SKILL = 0.3  # below this, a surprising label says more of the model than of the label
_MOST_LIKELY_GIVEN, _LEAST_LIKELY_OTHER = 0.2, 0.7
_TYPICAL_ERRORS, _SPREADS = 8.0, 1.5
_LEAST_SHARE, _A_FEW = 0.005, 0.05
# On a noisy task, the error rate of the more confident half of the rows stays below this share of
# the overall rate. The share grows with that rate, as then no row is far from a boundary.
_SHARE_WITHOUT_NOISE, _SHARE_PER_ERROR_RATE = 0.1, 1.6
_FEWEST_CONFIDENT_ERRORS = 3
_WIDEST_NATURAL_SPACING = 3.0


def label_errors(task: Task, rows: np.ndarray, prediction: np.ndarray) -> Finding | None:
    """Report probable label errors. `prediction` is out of fold, for these `rows` of the task."""
    firsts = np.sort(np.unique(rows, return_index=True)[1])  # a user's folds may repeat rows
    rows, prediction = rows[firsts], prediction[firsts]
    truth = task.truth[rows]
    doubt = doubts_of(truth.y, prediction)
    if not task.classes and len(rows) >= _FEWEST_ROWS and not doubt.any():
        # A few gross errors can be what robs the model of its skill.
        gross = _doubt_of_values(truth.y, prediction)
        doubt = gross if np.mean(gross > 0) < _A_FEW else doubt
    suspects = np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt)]
    if len(suspects) < max(2, _LEAST_SHARE * len(rows)):
        return None
    # Every noisy task has surprising rows. They are reported only if noise does not explain them.
    if not (
        _errs_where_confident(truth, prediction)
        if task.classes
        else _stand_apart(truth.y - prediction, len(suspects))
    ):
        return None
    numbers = task.row_numbers[rows[suspects]].tolist()
    return Finding(
        kind="label_errors",
        columns=(task.target,),
        rows=tuple(numbers[:MOST_ROWS_LISTED]),
        evidence={"suspects": len(suspects), "share": round(len(suspects) / len(rows), 4)},
        message=f"In {len(suspects):,} of {len(rows):,} validated rows, {task.target!r} is far "
        f"from what a model that never saw them expects, beyond the task's own noise, above all "
        f"in rows {', '.join(map(str, numbers[:5]))}.",
        action="Check them: some may be mistakes. They were scored as they are.",
    )


def doubts_of(y: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    """How implausible each row's target is, from zero for a plausible one."""
    if len(y) < _FEWEST_ROWS or _skill(y, prediction) < _LEAST_SKILL:
        return np.zeros(len(y))
    return (_doubt_of_values if prediction.ndim == 1 else _doubt_of_classes)(y, prediction)


def _errs_where_confident(truth: Truth, probabilities: np.ndarray) -> bool:
    """Whether the model errs even where it is confident, which noise alone does not explain."""
    weights = np.ones(len(truth.y)) if truth.weights is None else truth.weights
    order = np.argsort(-probabilities.max(axis=1), kind="stable")
    is_wrong = probabilities.argmax(axis=1) != truth.y
    confident = order[np.cumsum(weights[order]) <= weights.sum() / 2]
    if (errors := is_wrong[confident].sum()) < _FEWEST_CONFIDENT_ERRORS:
        return False
    # Half a standard error is taken off, so that a few rows do not decide.
    rate = truth[confident].mean(is_wrong[confident]) * (1 - 0.5 / np.sqrt(errors))
    overall = truth.mean(is_wrong)
    return bool(rate > overall * (_SHARE_WITHOUT_NOISE + _SHARE_PER_ERROR_RATE * overall))


def _stand_apart(errors: np.ndarray, count: int) -> bool:
    """Whether a gap parts some of the `count` largest errors from the rest.

    A long tail has none: in a Pareto tail, k times the log ratio of the k-th largest to the next
    is exponential, with a mean below one.
    """
    largest = np.sort(_off_centre(errors))[::-1][: count + 1]
    spacings = -np.diff(np.log(np.maximum(largest, 1e-9 * largest[0])))
    return bool((np.arange(1, len(largest)) * spacings).max() > _WIDEST_NATURAL_SPACING)


def _skill(y: np.ndarray, prediction: np.ndarray) -> float:
    """The skill score: the share of a constant guess's error that the model saves."""
    if prediction.ndim == 1:
        error, guess = np.median(_off_centre(y - prediction)), np.median(_off_centre(y))
    else:
        truth = np.eye(prediction.shape[1])[y]
        error, guess = ((truth - prediction) ** 2).mean(), truth.var(axis=0).mean()
    return float(1 - error / guess) if guess else 0.0


def _doubt_of_classes(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Confident learning: doubt a label if another class is as likely as on its own rows."""
    given, likeliest = probabilities[np.arange(len(y)), y], probabilities.argmax(axis=1)
    classes = probabilities.shape[1]
    usual = np.bincount(y, given, classes) / np.maximum(np.bincount(y, minlength=classes), 1)
    other = probabilities.max(axis=1)
    is_confident = other >= np.maximum(usual[likeliest], _LEAST_LIKELY_OTHER)
    # A class that is never predicted well is hard, and not mislabelled.
    is_unusual = given < np.minimum(_MOST_LIKELY_GIVEN, usual[y] / 2)
    return np.where(is_confident & is_unusual, other - given, 0.0)


def _doubt_of_values(y: np.ndarray, values: np.ndarray) -> np.ndarray:
    errors = _off_centre(y - values)
    far = max(_TYPICAL_ERRORS * np.median(errors), _SPREADS * values.std())
    return np.where(errors > far, errors, 0.0)


def _off_centre(values: np.ndarray) -> np.ndarray:
    """Absolute deviations from the median, which undoes the pull of gross errors on the model."""
    return np.abs(values - np.median(values))
