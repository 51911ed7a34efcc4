"""The figures that an evaluation reports: for all tasks, for source targets and for large tasks."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelore.metalearn.evaluation.measures import (
    PICKS,
    SECONDS,
    Averages,
    MeanWithInterval,
    estimate,
)

METHODS = (
    "Pipelore",
    "Pipelore, by cost",
    "Pipelore, as a list",
    "Without probes",
    "Without the graph",
    "Trees on the profile",
    "Nearest tasks",
    "Greedy portfolio",
    "Greedy portfolio, by cost",
    "Greedy portfolio, pooled",
    "Single best",
    "Random order",
    "Best in hindsight",
)
_MEASURES = (
    *(f"regret at {picks}" for picks in PICKS),
    *(f"regret at {seconds} s" for seconds in SECONDS),
    "near best in 5",
    "within 2% in 5",
    "loss at 1",
)
_COMPARED = "regret at 1", "regret at 3", "regret at 5"
_LARGE = 10_000

_Mean = Callable[[str, str], np.ndarray]


@dataclass(frozen=True)
class Scorecard:
    tasks: int
    families: int
    methods: dict[str, dict[str, MeanWithInterval | None]]
    comparisons: dict[str, MeanWithInterval | None]


def scorecards(scores: pd.DataFrame) -> dict[str, Scorecard]:
    groups = {
        "All tasks": scores,
        "Tasks with a source target": scores[scores["target_basis"] == "source"],
        f"Tasks of {_LARGE:,} rows or more": scores[scores["rows"] >= _LARGE],
    }
    return {name: _scorecard(rows) for name, rows in groups.items() if len(rows)}


def _scorecard(scores: pd.DataFrame) -> Scorecard:
    """Summarise `scores`. External collections have only some of the methods and measures."""
    mean, present = Averages(scores).of, set(scores["method"])
    methods = {
        method: {name: estimate(mean(method, name)) for name in _MEASURES if name in scores}
        for method in METHODS
        if method in present
    }
    figures = {}
    with np.errstate(invalid="ignore", divide="ignore"):
        for baseline in ("Greedy portfolio", "Greedy portfolio, pooled", "Trees on the profile"):
            for measure in _COMPARED if baseline in present else ():
                ratio = mean("Pipelore", measure) / mean(baseline, measure)
                figures[f"{measure.capitalize()}, over {baseline.lower()}"] = ratio
        for measure in _COMPARED if "Noise" in present else ():
            ratio = mean("Noise", measure) / mean("Noise", f"portfolio {measure}")
            figures[f"{measure.capitalize()} after one fold of each, over greedy portfolio"] = ratio
        if "seconds" in scores:
            figures |= _of_time(mean)
            for method, row in methods.items():
                row["seconds to near best"] = estimate(_typical_seconds(mean, method))
    if "Hidden pipelines" in present:
        for how in ("by the network", "by its algorithm", "by its algorithm on similar tasks"):
            error = np.sqrt(mean("Hidden pipelines", how))
            figures[f"Hidden pipelines, RMSE {how}"] = error
    comparisons = {name: estimate(figure) for name, figure in figures.items()}
    return Scorecard(scores["task"].nunique(), scores["family"].nunique(), methods, comparisons)


def _of_time(mean: _Mean) -> dict[str, np.ndarray]:
    figures = {}
    for baseline in ("Random order", "Greedy portfolio", "Greedy portfolio, by cost"):
        ours, name = "Pipelore, by cost", f"Seconds to near best, over {baseline.lower()}"
        figures[name] = _typical_seconds(mean, ours) / _typical_seconds(mean, baseline)
        figures[f"{name} (plain means)"] = mean(ours, "seconds") / mean(baseline, "seconds")
    figures["Run times predicted within a factor of two"] = mean("Run time", "within 2x")
    return figures


def _typical_seconds(mean: _Mean, method: str) -> np.ndarray:
    """A geometric mean, since the largest tables would decide a plain one."""
    return np.exp(mean(method, "log seconds"))
