"""Predict how long a pipeline takes, from what pipelines took on past tasks."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, pairwise, repeat

import numpy as np
from scipy.sparse import csr_array

from pipelore.metalearn.data.task_results import TaskResults, fit_rows, profiles_of
from pipelore.pipelines.operators.preparation import text_topics
from pipelore.pipelines.operators.text import ngram_scores, ngrams
from pipelore.pipelines.registry import guessed_seconds, required_kinds
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.protocol import Protocol

_SHARED_PENALTY = 2.0
_OWN_PENALTY = 0.5
_LOG_TIME_LEFT = 0.5  # a guess at how much longer a killed trial would have run
_LOG_BOUNDS = -7, 16  # a profile may lie far from every task that was timed
_QUADRATIC_FROM_ROWS = 2_000
# Seconds are guessed for texts of this length. General pipelines take these to find their topics.
_USUAL_CHARACTERS, _SECONDS_FOR_TOPICS = 100, 0.15
_SHARE_ON_SCORES = 0.25  # of its usual time, as a model has little to learn from another's scores
# The fields that cost depends on, with the value that is assumed where a profile lacks one.
_USUAL = {
    "log_columns": np.nan,
    "log_all_levels": 0.0,
    "log_sparsity": -4.3,
    "share_text": 0.0,
    "share_image": 0.0,
    "share_date": 0.0,
    "share_two_valued": 0.0,
    "log_classes": 0.0,
    "class_balance": 1.0,
    "is_multiclass": 0.0,
    "is_regression": 0.0,
    "probe_trees": 0.0,
    "probe_linear_vs_trees": 0.0,
    "probe_stumps_vs_trees": 0.0,
    "probe_stumps_vs_trees_fine": 0.0,
}


class Costs:
    """A model of one fold's log seconds: a prior, plus a shared fit, plus a fit per pipeline.

    Both fits are ridge regressions, so a pipeline that few tasks have tried stays near the others.
    General pipelines share one fit, and those for text or pictures another.
    """

    def __init__(
        self, past_results: Sequence[TaskResults], pipelines: Mapping[str, PipelineSpec]
    ) -> None:
        self._column_of = {id: column for column, id in enumerate(pipelines)}
        # A spare last row stands for the pipelines that were not asked for.
        self._guesses = np.array([*map(_guess, pipelines.values()), (np.nan,) * 3])
        self._sorts = np.array([*map(_sort_of, pipelines.values()), 0])
        self._shared = _PRIORS.copy()
        self._weights = self._shared[self._sorts]
        # For each past task, the residuals: the log of its pipelines' seconds over those fitted.
        self.delays: list[np.ndarray] = []
        if past_results:
            self._fit(past_results)

    def _fit(self, past_results: Sequence[TaskResults]) -> None:
        counts = [len(each.pipelines) for each in past_results]
        ids = chain.from_iterable(each.pipelines for each in past_results)
        columns = np.fromiter(map(self._column_of.get, ids, repeat(len(self._column_of))), int)
        rows, seconds, timed_out = (
            np.concatenate([getattr(each, name) for each in past_results])
            for name in ("fit_rows", "fit_seconds", "timed_out")
        )
        tasks = np.repeat(np.arange(len(counts)), counts)
        # A task's outcomes on equally many rows share a row of regressors.
        is_new = (np.diff(tasks, prepend=-1) != 0) | (np.diff(rows, prepend=0) != 0)
        facts = profiles_of(past_results, _USUAL)
        X, at = _terms(facts[tasks[is_new]], rows[is_new]), np.cumsum(is_new) - 1
        lengths = np.array([_text_length(each.profile) for each in past_results])[tasks]
        y = np.log(seconds) - _log_guesses(self._guesses[columns], rows, lengths)
        is_usable = np.isfinite(y) & np.isfinite(X).all(axis=1)[at]
        finished = is_usable & (timed_out != 1)
        X, sorts = np.where(np.isfinite(X), X, 0), self._sorts[columns]

        left = y - (X @ _PRIORS.T)[at, sorts]
        self._shared += _ridges(X, at, sorts, len(_PRIORS), left, finished, _SHARED_PENALTY)
        left = y - (X @ self._shared.T)[at, sorts]
        # A time-out is a lower bound, so it is informative only if it exceeds the prediction.
        is_telling = finished | (is_usable & (left > 0))
        left[timed_out == 1] += _LOG_TIME_LEFT
        own = _ridges(X, at, columns, len(self._sorts), left, is_telling, _OWN_PENALTY)
        self._weights = self._shared[self._sorts] + own
        delays = np.where(is_telling, left - (X @ own.T)[at, columns], np.nan)
        self.delays = [delays[a:b] for a, b in pairwise(accumulate(counts, initial=0))]

    def seconds(
        self, profile: Mapping[str, float], protocol: Protocol, novel: Sequence[PipelineSpec] = ()
    ) -> np.ndarray:
        """The CPU seconds of a whole trial of each pipeline, or else of each of the `novel`."""
        rows = np.array([fit_rows(protocol)])
        known = _USUAL | {"log_columns": np.log(10), **profile}
        [terms] = _terms(np.array([[known[name] for name in _USUAL]]), rows)
        guesses, weights = self._guesses[:-1], self._weights[:-1]
        if novel:
            guesses = np.array([*map(_guess, novel)])
            weights = self._shared[[*map(_sort_of, novel)]]
        logs = _log_guesses(guesses, rows, _text_length(profile)) + weights @ terms
        return protocol.folds * np.exp(np.nan_to_num(logs).clip(*_LOG_BOUNDS))


def _sort_of(pipeline: PipelineSpec) -> int:
    return int(bool(required_kinds(pipeline)))


def _guess(pipeline: PipelineSpec) -> tuple[float, float, float]:
    """The seconds of a fit: fixed, growing with the square of the rows, and with the text."""
    whole, quadratic = guessed_seconds(pipeline)
    if pipeline.composition and required_kinds(pipeline):
        return whole / 2, quadratic, whole / 2
    names = {step.operator for step in pipeline.steps}
    if ngrams.name in names:
        return whole / 2, quadratic, whole / 2
    if ngram_scores.name in names:
        return _SHARE_ON_SCORES * whole, quadratic, ngram_scores.seconds
    return whole, quadratic, _SECONDS_FOR_TOPICS * (text_topics.name in names)


def _text_length(profile: Mapping[str, float]) -> float:
    return math.expm1(min(profile.get("log_text_length", 0.0), _LOG_BOUNDS[1])) / _USUAL_CHARACTERS


def _log_guesses(guesses: np.ndarray, rows: np.ndarray, lengths: np.ndarray | float) -> np.ndarray:
    fixed, quadratic, by_length = guesses.T
    return np.log(fixed + quadratic * rows / _QUADRATIC_FROM_ROWS + by_length * lengths)


def _terms(facts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The regressors, which are zero at 1,000 rows by 10 numbers, as the priors assume."""
    profile = dict(zip(_USUAL, facts.T, strict=True))
    size = np.log(np.maximum(rows.astype(float), 1) / 1_000)
    columns = np.exp(profile["log_columns"])
    levels = np.expm1(profile["log_all_levels"])
    made = 30 * columns * profile["share_text"] + 150 * columns * profile["share_image"]
    width = np.log((columns + made + 5) / 15)
    classes = profile["log_classes"] * profile["is_multiclass"]
    terms = (
        1.0,
        size,
        np.log1p(np.exp(size - 1.5)),  # overheads fade, so cost grows faster on large tables
        width,
        classes,
        width * size,
        width**2,
        classes * size,
        np.log1p(np.minimum(levels, 64 * columns) / (columns + 5)),
        profile["is_regression"],
        profile["share_date"],
        # Few distinct values leave trees few cuts to try.
        profile["share_two_valued"],
        profile["log_sparsity"] - _USUAL["log_sparsity"],
        1 - profile["class_balance"],
        # The more there is to learn, the longer a learner goes on before it stops.
        np.tanh(-2 * profile["probe_trees"]),
        profile["probe_linear_vs_trees"],
        profile["probe_stumps_vs_trees"],
        profile["probe_stumps_vs_trees_fine"] * size,
    )
    return np.column_stack(np.broadcast_arrays(*terms))


# The weights of the terms above before anything has been measured, for each sort of pipeline.
_PRIORS = np.array([[0, 0.5, 0.4, 0.6, 0.6, 0, 0, 0, 0.2, *[0] * 9], [0, 1, 0, 0, 0.4, *[0] * 13]])


def _ridges(
    X: np.ndarray,
    at: np.ndarray,
    groups: np.ndarray,
    count: int,
    y: np.ndarray,
    is_used: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """[count, terms] a ridge regression of `y` on `X[at]` within each of the `groups`."""
    places = groups[is_used], at[is_used]
    times, sums = (
        csr_array((each[is_used], places), (count, len(X))) for each in (1.0 * is_used, y)
    )
    terms = X.shape[1]
    grams = np.empty((count, terms, terms))
    for j in range(terms):
        grams[:, j, j:] = grams[:, j:, j] = times @ (X[:, j:] * X[:, [j]])
    return np.linalg.solve(grams + penalty * np.eye(terms), (sums @ X)[..., None])[..., 0]
