"""A `GridSearchCV` or `RandomizedSearchCV` as MLflow's autologging keeps it.

The search is a run with a child run for each of its best five candidates. All its candidates are
in its artifact `cv_results.csv`.
"""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pipelore.identity import content_id
from pipelore.ingest.sources.mlflow.store import Run
from pipelore.ingest.translate.estimators import translate, untranslated
from pipelore.ingest.translate.from_text import (
    log_from_text,
    log_with,
    outline_from_log,
    outline_from_text,
    value_in,
)
from pipelore.ingest.translate.metrics import MetricScale, scorer_scale
from pipelore.ingest.translate.outlines import Outline
from pipelore.ingest.translate.parameters import model_of
from pipelore.kg.records import PipelineRecord
from pipelore.tasks.task import Task

RESULTS_FILE = "cv_results.csv"
MEAN, BEST = "mean_test_", "best_cv_score"
# These hold whatever the search's `scoring` measures.
SEARCH_SCORES = (f"{MEAN}score", BEST)


def is_search(run: Run) -> bool:
    return run.tags.get("estimator_name", "").endswith("SearchCV")


@dataclass(frozen=True)
class LoggedSearch:
    run: Run
    children: Sequence[Run]

    def column(self, metric: str) -> str:
        """The name of `metric` in the results. With several scorers, `score` is the leading one."""
        return f"{MEAN}{self._leading}" if metric == f"{MEAN}score" else metric

    def scale(self, metric: str, problem: str) -> MetricScale:
        """What the search means by `mean_test_KEY` or, for any other name, by its score."""
        key = self.column(metric).removeprefix(MEAN) if metric.startswith(MEAN) else self._leading
        scorer = self._scorers.get(key, key)
        if scorer == "None":
            scorer = {"regression": "r2", "unknown": "default"}.get(problem, "accuracy")
        if not re.fullmatch(r"\w+", scorer):
            # A scorer of the user's own may quote a label, which the graph never holds.
            scorer = content_id(re.sub(r" at 0x\w+", "", scorer))[:8]
        return scorer_scale(scorer)

    def best(self, task: Task | None) -> PipelineRecord:
        rank = f"rank_test_{self._leading}"
        if child := next((each for each in self.children if each.metrics.get(rank) == 1), None):
            name = child.tags.get("estimator_name", "")
            return translate(outline_from_log(name, child.params), task)
        logged = self.run.params
        best = {k.removeprefix("best_"): v for k, v in logged.items() if k.startswith("best_")}
        printed = logged.get("estimator", self.run.tags["estimator_name"])
        name, seed = log_from_text(printed)
        replaces_a_step = any(re.match(r"\w+\(", text) for text in best.values())
        if best and (seed or printed.endswith("()")) and not replaces_a_step:
            return translate(outline_from_log(name, seed | best), task)
        model = model_of(outline_from_text(printed)).name.partition("(")[0]
        outline = Outline(f"{model}, tuned", {key: value_in(text) for key, text in best.items()})
        reason = "Its search's log does not hold all of its settings."
        return untranslated(outline, reason, printed if best and seed else self.run.id)

    def candidates(self, results: bytes, metric: str) -> list[tuple[Outline, float]] | None:
        """Each candidate with its score, NaN if it failed. None if `results` cannot be read."""
        try:
            rows = list(csv.DictReader(io.StringIO(results.decode(), newline=""), restval=""))
            found = list(self._candidates(rows, self.column(metric)))
        except (ValueError, KeyError, csv.Error):
            return None
        return found or None

    def _candidates(
        self, rows: list[dict[str, str]], column: str
    ) -> Iterator[tuple[Outline, float]]:
        printed = self.run.params["estimator"]
        name, seed = log_from_text(printed)
        varied = {key[6:] for row in rows[:1] for key in row if key and key.startswith("param_")}
        is_printed_whole = bool(seed) or printed.endswith("()")
        if self.children:
            # A child has every setting, where the printed estimator has only the changed ones.
            inside = tuple(f"{key}__" for key in varied)
            logged = self.children[0].params.items()
            seed |= {k: text for k, text in logged if k not in varied and not k.startswith(inside)}
        for row in rows:
            is_known = is_printed_whole or (
                self.children and all(repr(key) in row["params"] for key in varied)
            )
            if not is_known or (candidate := log_with(seed, row["params"])) is None:
                raise ValueError("a setting is not on record")
            yield outline_from_log(name, candidate), float(row[column] or math.nan)

    @property
    def _scorers(self) -> dict[str, str]:
        """By their keys in the results."""
        text = self.run.params.get("scoring", "None")
        scoring = value_in(text)
        if isinstance(scoring, list | tuple | set):
            return {name: name for name in sorted(map(str, scoring))}
        if isinstance(scoring, dict):
            return {str(key): str(name) for key, name in scoring.items()}
        if text.startswith("{"):  # with scorers that are objects
            keys_and_scorers = re.split(r"(?:^\{|, )'([^']+)': ", text.removesuffix("}"))[1:]
            scorers = (each.strip("'") for each in keys_and_scorers[1::2])
            return dict(zip(keys_and_scorers[::2], scorers, strict=True)) or {"score": text}
        return {"score": text}

    @property
    def _leading(self) -> str:
        scorers, refit = self._scorers, self.run.params.get("refit", "")
        return refit if refit in scorers else next(iter(scorers), "score")
