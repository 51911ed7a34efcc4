"""Make a task's metric from a user's scorer, by trying it on made-up predictions.

Those show whether it works at all, which way it points, whether it reads labels or probabilities,
what its best score is, and whether it is one of Pipelore's own metrics.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.metrics import get_scorer, get_scorer_names

from pipelore.errors import PipeloreError
from pipelore.identity import content_id
from pipelore.tasks.given_rows import GivenRows
from pipelore.tasks.judged_target import objection
from pipelore.tasks.metric_spellings import choose_metric
from pipelore.tasks.metrics import METRICS, Metric, metrics_for
from pipelore.tasks.row_losses import LOG_LOSS, SQUARED_ERROR
from pipelore.tasks.sampling import stratified_sample
from pipelore.tasks.scorer import Scorer
from pipelore.tasks.scorer_tuning import threshold_rule
from pipelore.tasks.task import Task
from pipelore.tasks.truth import Truth
from pipelore.user_code import digest_of

_PROBES, _ROWS_PROBED, _FEW_ROWS = 3, 600, 20
_DOUBT = 1e-12
_LABELS = ("pos_label", "labels")  # settings that are cells, and so stay out of the graph
_OPTIONS = ("average", "weights", "multi_class")
_SMALLEST_SHARE_OF_THE_MEAN = 1e-3


class _Probe(NamedTuple):
    truth: Truth
    prediction: np.ndarray


def with_scorer(task: Task, scoring: Any) -> Task:
    """`task` with the metric of `scoring`: a scorer, or scikit-learn's name for one."""
    if isinstance(scoring, str):
        if scoring not in get_scorer_names():
            return replace(task, metric=choose_metric(scoring, task.problem))
        scoring = get_scorer(scoring)
    given = task.given or GivenRows.of_a_table(task)
    scorer = Scorer(scoring, given)
    truth = replace(task.truth, rows=np.arange(task.rows), positive=_positive(task, scorer, given))
    sample = stratified_sample(task, np.arange(task.rows), _ROWS_PROBED, seed=0)
    probes = list(_probes(truth[sample], len(task.classes)))
    scores = [_checked_score(scorer, probe) for probe in probes]
    _check_direction(scorer, truth[sample], len(task.classes))
    if found := _builtin_equal(task, scorer, probes, scores):
        return found

    label, scorer.floor = _label(scorer), _floor(scorer, probes[0])
    middling = scorer(probes[0].truth[: len(sample)], probes[0].prediction[: len(sample)])
    best, seconds = _best_score(scorer, task, truth, scores[0] if middling is None else middling)
    digest = content_id(digest_of(scoring), [f"{score:.6g}" for score in scores])
    metric = Metric(
        f"scorer_{digest}",
        label,
        (task.problem,),
        scorer,
        LOG_LOSS if task.classes else SQUARED_ERROR,
        higher_is_better=scorer.higher_is_better,
        lowest_score=-math.inf,
        # One that reads both would take the threshold's factors for part of the probabilities.
        threshold_rule=threshold_rule(scorer.cost) if scorer.reads_labels else None,
        needs_calibration="predict_proba" in scorer.methods,
        ranks_rows=True,
        sample_size="rows",
        scorer_best=best,
        scorer_seconds=seconds,
        scorer_floor=scorer.floor,
    )
    scorer.last_error, notices = None, task.notices
    if given.weights is not None and not scorer.takes_weights:
        notices += (
            f"{label} takes no sample_weight, so models train with weights that it ignores.",
        )
    return replace(task, metric=metric, truth=truth, given=given, notices=notices)


def _positive(task: Task, scorer: Scorer, given: GivenRows) -> int:
    labels, wanted = given.classes.tolist(), scorer.settings.get("pos_label")
    is_open = task.problem == "binary" and task.options.positive is None
    return labels.index(wanted) if is_open and wanted in labels else task.truth.positive


def _probes(truth: Truth, classes: int) -> Iterator[_Probe]:
    """Middling predictions. Some rows repeat, as metrics that differ agree on even classes."""
    random, count = np.random.default_rng(0), len(truth.y)
    for number in range(_PROBES):
        own = truth[np.r_[np.arange(count), random.integers(count, size=count // 3 + number)]]
        if classes:
            noise = random.normal(size=(len(own.y), classes))
            yield _Probe(own, softmax(np.eye(classes)[own.y] + noise, axis=1))
        else:
            # They stay between the target's ends, as some metrics refuse zero or less.
            others = (random.permutation(own.y) + own.y.max()) / 2
            yield _Probe(own, own.y + random.uniform(0.05, 0.7, len(own.y)) * (others - own.y))


def _checked_score(scorer: Scorer, probe: _Probe) -> float:
    try:
        score = scorer.score(*probe)
    except Exception as error:
        remedy = (
            " It is called as scorer(estimator, X, y), with an estimator that only predicts. Wrap "
            "a function of (y_true, y_pred) in sklearn.metrics.make_scorer."
        )
        raise PipeloreError(
            f"The scorer given as `metric` fails on this task: {type(error).__name__}: "
            f"{str(error).rstrip('.')}.{'' if scorer.is_made else remedy}"
        ) from error
    if not math.isfinite(score):
        raise PipeloreError(f"The scorer given as `metric` returns {score} on this task.")
    if not scorer.methods:
        raise PipeloreError(
            "The scorer given as `metric` never asks its estimator for a prediction, so it cannot "
            "tell two models apart."
        )
    return score


def _perfect(truth: Truth, classes: int) -> np.ndarray:
    return np.eye(classes)[truth.y] * (1 - _DOUBT * classes) + _DOUBT if classes else truth.y


def _check_direction(scorer: Scorer, truth: Truth, classes: int) -> None:
    right = _perfect(truth, classes)
    ranks = truth.y.argsort(kind="stable").argsort()
    opposite = np.roll(right, 1, axis=1) if classes else np.sort(right)[::-1][ranks]
    wrong = opposite, np.random.default_rng(0).permutation(right)
    if max(scorer.cost(truth, each) for each in wrong) < scorer.cost(truth, right) < math.inf:
        remedy = "Return the negative of a loss"
        if scorer.is_made:
            remedy = f"Pass greater_is_better={not scorer.higher_is_better} to make_scorer"
        raise PipeloreError(
            f"The scorer given as `metric` prefers wrong predictions to right ones. {remedy}."
        )


def _builtin_equal(
    task: Task, scorer: Scorer, probes: Sequence[_Probe], scores: Sequence[float]
) -> Task | None:
    """The task under the one of `METRICS` that gives the same scores, if there is one."""
    # A function of the user's may agree on these rows, and differ on extreme ones.
    if not scorer.is_scikit_learns:
        return None
    usual = probes[0].truth.positive
    is_open = task.problem == "binary" and task.options.positive is None
    quantile = METRICS.get(f"pinball:{scorer.settings.get('alpha')}")
    cells = task.table.frame[task.target].iloc[task.row_numbers - 1]
    offered = [
        metric
        for metric in (*metrics_for(task.problem), *filter(None, [quantile]))
        if task.problem in metric.problems
        and not objection(metric, cells, task.truth.y, task.problem)
        # On two classes it equals plain kappa, for which a threshold suits better.
        and not (metric.is_ordinal and scorer.settings.get("weights") != "quadratic")
    ]
    for positive in (usual, 1 - usual) if is_open else (usual,):
        for metric in offered:
            own = [metric.compute(replace(t, positive=positive), made) for t, made in probes]
            if metric.higher_is_better == scorer.higher_is_better and np.allclose(
                np.array(own, dtype=float), scores, rtol=1e-7, atol=0
            ):
                return replace(task, metric=metric, truth=replace(task.truth, positive=positive))
    return None


def _floor(scorer: Scorer, probe: _Probe) -> float | None:
    """The least prediction that it takes, if it refuses negative ones, as a deviance does."""
    truth, values = probe
    if values.ndim > 1 or truth.y.min() < 0:
        return None
    for first, floor in ((-1.0 - values.max(), None), (0.0, 0.0)):
        if math.isfinite(scorer.cost(truth, np.r_[first, values[1:]])):
            return floor
    return float(f"{_SMALLEST_SHARE_OF_THE_MEAN * truth.y.mean():.1g}")


def _best_score(scorer: Scorer, task: Task, truth: Truth, middling: float) -> tuple[float, float]:
    """The score from which losses are counted, and the seconds of a call on all rows.

    A total grows with the rows, so perfect predictions are scored on all rows and on a few.
    """
    few = truth[stratified_sample(task, np.arange(task.rows), _FEW_ROWS, seed=0)]
    started = time.perf_counter()
    scores = [scorer(truth, right := _perfect(truth, len(task.classes)))]
    seconds = time.perf_counter() - started
    scores.append(scorer(few, _perfect(few, len(task.classes))))
    if None in scores:  # such as a ratio to the false positives
        firsts = np.unique(truth.y, return_index=True)[1][:_FEW_ROWS]
        nearly = right.copy()
        nearly[firsts] = right[np.roll(firsts, 1)]
        scores.append(scorer(truth, nearly))
    known = [*(score for score in scores if score is not None), middling]
    best = max(known) if scorer.higher_is_better else min(0.0, *known)
    return float(f"{round(best, 9):.6g}") + 0.0, seconds


def _label(scorer: Scorer) -> str:
    """The function's name with its numeric settings, such as `fbeta_score(beta=2)`."""
    function = getattr(scorer.function, "func", scorer.function)  # of a `functools.partial`
    name = getattr(function, "__name__", type(function).__name__)
    settings = ", ".join(
        f"{key}={value}"
        for key, value in scorer.settings.items()
        if key not in _LABELS and isinstance(value, Real | str if key in _OPTIONS else Real)
    )
    return ("your scorer" if name == "<lambda>" else name) + (f"({settings})" if settings else "")
