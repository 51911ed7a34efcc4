"""Whether the range of an expected gain holds the gain that is then measured. It fits no model.

One task of each family of the starter is recommended for, with that family out of the graph. The
true gains are those of the folds on which the probes were not scored.
"""

import argparse
import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from pipelore.kg.records import TableRecord
from pipelore.kg.starter import starter_model
from pipelore.kg.store import Store
from pipelore.metalearn.data.meta_dataset import (
    MetaTask,
    is_for_tuning,
    read_meta_dataset,
    stable_uniform,
)
from pipelore.metalearn.data.results_cache import ResultsCache, cached_results
from pipelore.metalearn.data.task_results import TaskResults
from pipelore.metalearn.graph.opening import open_graph_to_read
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.expected_gain import COVERAGE
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import TaskContext, context_for_profile
from pipelore.pipelines.catalog import REFERENCE
from pipelore.tasks.metrics import DEFAULT_METRICS, METRICS

_FOLDS, _PICKS, _SMALL = 5, 5, 500
_OTHER_METRICS = {"binary": "f1", "multiclass": "accuracy", "regression": "r2"}
NEW, OTHER_METRIC, VERSION = "A new table", "By F1, accuracy or R²", "With an earlier version"


class _Graph(KnowledgeCache):
    """The recommender's view of a graph that holds just these results."""

    def __init__(self, store: Store, results: ResultsCache) -> None:
        super().__init__(store)
        self._results = structs.replace(results, screenings=[])

    def results(self) -> ResultsCache:
        assert self._results is not None
        return self._results


def one_task_per_family(store: Store, *, tuning: bool) -> list[MetaTask]:
    tasks = [
        each
        for each in read_meta_dataset(store).meta_tasks
        if each.is_evaluable and is_for_tuning(each.family) == tuning
        if 0 < each.losses.get(REFERENCE.id, 0) < math.inf
    ]
    tasks.sort(key=lambda each: stable_uniform(each.task.id, "expected gain"))
    return list({each.family: each for each in tasks}.values())


def contexts(
    store: Store, tasks: Sequence[MetaTask]
) -> Iterator[tuple[str, MetaTask, TaskContext]]:
    """Each task in each setting, with a fifth of the tasks' families held out at a time."""
    whole = cached_results(store)
    for fold in range(_FOLDS):
        held_out = tasks[fold::_FOLDS]
        families = {each.family for each in held_out}
        known = tuple(each for each in whole.past_results if each.family not in families)
        with_folds = [each for each in held_out if each.protocol.folds > 1]
        versions = tuple(map(_as_earlier_version, with_folds))
        for setting, judged, past in (
            (NEW, held_out, known),
            (OTHER_METRIC, held_out, known),
            (VERSION, with_folds, known + versions),
        ):
            graph = _Graph(store, structs.replace(whole, past_results=past))
            for each in judged:
                yield setting, each, _context(graph, each, setting)


def _as_earlier_version(each: MetaTask) -> TaskResults:
    """The first fold as the team's run. It validates on other rows than the true gains do."""
    results = each.first_fold
    rows = {"log_rows": math.log(each.task.rows / each.protocol.folds)}
    return structs.replace(
        results,
        task=f"earlier {results.task}",
        profile=results.profile | rows,
        own_sources=dict.fromkeys(results.pipelines, "run"),
    )


def _context(graph: _Graph, each: MetaTask, setting: str) -> TaskContext:
    task, problem = each.task, each.task.problem
    metric = (
        METRICS[_OTHER_METRICS[problem]] if setting == OTHER_METRIC else DEFAULT_METRICS[problem]
    )
    table = TableRecord(id=task.table, name="", family=each.family, rows=task.rows, columns={})
    context = context_for_profile(graph, task, table, metric, each.protocol, Restrictions())
    if problem != "regression":
        return context
    # The graph holds no cells, but any pipeline's RMSE and R² tell the target's spread.
    rmse, unexplained = (true_losses(each, name)[REFERENCE.id] for name in ("rmse", "r2"))
    return replace(context, target_spread=rmse / math.sqrt(unexplained))


def true_losses(each: MetaTask, metric: str) -> dict[str, float]:
    results = each.other_folds
    losses = results.losses.get(metric, np.full(len(results.pipelines), np.nan))
    return dict(zip(results.pipelines, losses.tolist(), strict=True))


def measure(store: Store, *, tuning: bool) -> Iterator[dict[str, Any]]:
    """A row for each recommendation that its task has measured beside the default."""
    trained_on = set(starter_model().tasks)
    results = cached_results(store).past_results
    seen = {each.family for each in results if each.task in trained_on}
    for setting, each, context in contexts(store, one_task_per_family(store, tuning=tuning)):
        losses, metric = true_losses(each, context.metric.name), context.metric
        default = losses[REFERENCE.id]
        for place, pick in enumerate(context.recommend(_PICKS, 0)):
            loss, gain = losses.get(pick.pipeline, math.nan), pick.expected_gain
            if pick.is_default or not (math.isfinite(loss) and default > 0):
                continue
            row = {
                "setting": setting,
                "family": each.family,
                "is_unseen": each.family not in seen,
                "rows": each.task.rows,
                "place": place,
                "true": 1 - loss / default,
            }
            if gain:
                row |= {
                    "share": gain.share,
                    "low": gain.share_range[0],
                    "high": gain.share_range[1],
                }
            if gain and gain.score_change_range:
                low, high = gain.score_change_range
                change = metric.score_of(loss) - metric.score_of(default)
                row["holds_the_change"] = float(low <= change <= high)
            yield row


def report(rows: pd.DataFrame) -> Iterator[str]:
    new = rows[rows.setting == NEW]
    parts = {
        NEW: new,
        "Of those, families that the network never trained on": new[new.is_unseen],
        "Of those, the first recommendation": new[new.place == 0],
        f"Of those, tables of under {_SMALL:,} rows": new[new.rows < _SMALL],
        **{setting: rows[rows.setting == setting] for setting in (OTHER_METRIC, VERSION)},
    }
    yield (
        "| Setting | Families | Has a gain | Range holds | In the metric's terms "
        "| Median width | Of a constant range | Mean error | Of a constant guess |"
    )
    yield "|---" * 9 + "|"
    for label, part in parts.items():
        given = part.dropna(subset="share")
        # The constants are the best in hindsight, which favours them.
        low, middle, high = given.true.quantile([(1 - COVERAGE) / 2, 0.5, (1 + COVERAGE) / 2])
        means = (
            pd.DataFrame(
                {
                    "holds": given.true.between(given.low, given.high),
                    "change": given.holds_the_change,
                    "error": (given.share - given.true.clip(lower=-1)).abs(),
                    "constant": (middle - given.true.clip(lower=-1)).abs(),
                }
            )
            .groupby(given.family)
            .mean()
        )
        mean, margin = means.mean(), 1.96 * means.holds.sem()
        in_terms = "Not given" if np.isnan(mean.change) else f"{mean.change:.0%}"
        yield (
            f"| {label} | {len(means)} | {len(given) / len(part):.0%} "
            f"| {mean.holds:.0%} ± {100 * margin:.0f} | {in_terms} "
            f"| {100 * (given.high - given.low).median():.1f} | {100 * (high - low):.1f} "
            f"| {100 * mean.error:.1f} | {100 * mean.constant:.1f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the tuning families")
    tuning = parser.parse_args().tuning
    with tempfile.TemporaryDirectory() as folder, open_graph_to_read(Path(folder, "g.db")) as store:
        print("\n".join(report(pd.DataFrame(measure(store, tuning=tuning)))))


if __name__ == "__main__":
    main()
