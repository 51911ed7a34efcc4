"""Decide which of the logged metrics is the validation score, and what it measures."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.errors import PipeloreError, listed, unknown_name
from pipelore.ingest.sources.mlflow.searches import MEAN, SEARCH_SCORES, is_search
from pipelore.ingest.sources.mlflow.store import Run
from pipelore.ingest.translate.metrics import (
    Direction,
    MetricScale,
    as_logged,
    check_scale,
    evaluation_in,
    is_a_usual_score,
    is_on_training_rows,
    known_scale,
    scale_of,
)
from pipelore.tasks.metrics import DEFAULT_METRICS

# Names that do not say what they measure. The first is that of Optuna's objective.
_NAMELESS = ("value", "objective", "score", f"{MEAN}score")
_NAMES_ITS_ROWS = re.compile(r"val|test|cv|holdout|oof", re.IGNORECASE)
_DIRECTIONS: dict[str, Direction] = {"MAXIMIZE": "higher", "MINIMIZE": "lower"}


@dataclass(frozen=True)
class LoggedScore:
    """The validation score of some runs."""

    name: str  # under which it is logged
    scale: MetricScale  # in a run that is no part of a search

    def key_in(self, run: Run) -> str | None:
        """The name under which `run` logged this score."""
        logged = {key: value for key, value in run.metrics.items() if math.isfinite(value)}
        # Autologging puts the estimator's name before a score that came from its own method.
        names = self.name, f"{run.tags.get('estimator_name')}_{self.name}"
        exact = next((name for name in names if name in logged), None)
        if not (parts := evaluation_in(self.name)):
            return exact
        # XGBoost's `validation_0-logloss` is LightGBM's `valid_0-binary_logloss`.
        meant = known_scale(self.name) or parts[1]
        numbered = sorted(
            key
            for key in logged
            if (found := evaluation_in(key))
            and found[0][-1].isdigit()
            and (known_scale(key) or found[1]) == meant
        )
        if not numbered or not parts[0][-1].isdigit():
            return exact
        # Of several sets of rows the training rows usually come first, and then they score better.
        last, sign = numbered[-1], 1 if self.scale.values_rise else -1
        return exact if exact and sign * logged[exact] <= sign * logged[last] else last


def logged_score(
    runs: Sequence[Run], metric: str | None, direction: Direction | None, key: str | None = None
) -> LoggedScore | None:
    """The score that `metric` names or measures, or without it the likely one, if there is any.

    `key` is its logged name, if the user has said that apart.
    """
    logged = sorted({name for run in runs for name in run.metrics if not is_on_training_rows(name)})
    key = key or (_key_for(metric, runs, logged) if metric else _likely_key(logged))
    if key is None:
        return None
    if is_on_training_rows(key):
        scale_of(key, direction)  # which refuses it
    told = {run.tags.get("direction") for run in runs if key in run.metrics}
    if len(told) == 1 and (key == _NAMELESS[0] or logged == [key]):
        direction = direction or _DIRECTIONS.get(str(told.pop()))
    measures = metric or key
    if key in SEARCH_SCORES or key.startswith(MEAN):
        is_a_scorers = key in SEARCH_SCORES or not known_scale(key)
        direction = direction or ("higher" if is_a_scorers else None)
    values = [run.metrics[key] for run in runs if key in run.metrics]
    if direction is None and not known_scale(measures) and key in _NAMELESS:
        raise PipeloreError(
            f"What does {key!r} measure? Name that with --metric, as in --metric roc_auc, or give "
            "--direction higher or --direction lower."
        )
    scale = as_logged(measures, direction, values)
    if key in _NAMELESS:
        check_scale(scale, values)
    return LoggedScore(key, scale)


def _key_for(metric: str, runs: Sequence[Run], logged: Sequence[str]) -> str:
    if is_on_training_rows(metric) or not logged:
        return metric
    as_named = LoggedScore(metric, known_scale(metric) or MetricScale(metric, True))
    if any(as_named.key_in(run) or (is_search(run) and metric.startswith(MEAN)) for run in runs):
        return metric
    if not _NAMES_ITS_ROWS.search(metric):
        meant = known_scale(metric)
        alike = [name for name in logged if meant and _measured_by(name) == meant.metric]
        alike = [name for name in alike if not name.startswith("best")] or alike
        if found := alike or [name for name in _NAMELESS if name in logged][:1]:
            return _only(found)
    raise unknown_name("logged metric", metric, logged)


def _likely_key(logged: Sequence[str]) -> str | None:
    if f"{MEAN}score" in logged:
        return f"{MEAN}score"
    # Autologging names a score after the variable that held its rows, and `X` may be any rows.
    known = [name for name in logged if _measured_by(name) and not name.endswith("_X")]
    # A search's parent repeats the score of its best child.
    known = [name for name in known if not name.startswith("best")] or known
    for metric in (each.name for each in DEFAULT_METRICS.values()):
        if alike := [name for name in known if _measured_by(name) == metric]:
            return _only(alike)
    nameless = [name for name in _NAMELESS if name in logged]
    others = [name for name in logged if not name.endswith("_X")]
    usual = [name for name in known if is_a_usual_score(name)]
    return _only(found) if (found := usual or nameless or known or others) else None


def _measured_by(name: str) -> str | None:
    return scale.metric if (scale := known_scale(name)) else None


def _only(names: Sequence[str]) -> str:
    if len(names) > 1:
        raise PipeloreError(f"{listed(names)} could each be the score. Name one with --metric.")
    return names[0]
