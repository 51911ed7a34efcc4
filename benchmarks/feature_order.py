"""What screening every candidate gives (the ceiling), and how soon each order gets there.

`python -m benchmarks.feature_order RICH GRAPH`. No figure depends on the clock.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.contest import BlindGraph
from benchmarks.ledger import RESULTS, Ledger
from benchmarks.rich_sets import RichSet, rich_sets
from pipelore.features.feature import Feature
from pipelore.features.screening import Screen
from pipelore.features.training_rows import TrainingRows
from pipelore.kg.location import open_store
from pipelore.metalearn.features.examples import read_examples, recipe_rates
from pipelore.metalearn.features.recommender import FeatureRecommender
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.catalog import REFERENCE
from pipelore.predictor.model import predict_with
from pipelore.tasks.task import Task

SIZES = np.unique(np.geomspace(1, 8_192, 40).round().astype(int)).tolist()
TESTED = 10, 40, 160, 640
ORDERS = {"network": "The network", "fixed": "A fixed order of recipes", "random": "A random order"}
_SHARE = 0.9


def tested_loss(
    task: Task, rows: TrainingRows, test: np.ndarray, features: Sequence[Feature]
) -> float:
    """The reference pipeline's loss on the test rows."""
    pipeline = build(REFERENCE.enriched, task.columns, task.problem, 0, None, features, task.spare)
    fit(pipeline, rows.frame, rows.truth.y, groups=rows.units, times=rows.times)
    prediction = predict_with(pipeline, task.inputs.iloc[test], len(task.classes))
    score = task.metric.score(task.truth[test], prediction)
    assert score is not None
    return float(f"{task.metric.loss(score):.5g}")


def measure(rich_set: RichSet, cache: KnowledgeCache, rates: dict[str, float]) -> dict[str, Any]:
    exam = rich_set.exam()
    task = rich_set.task(pd.concat([exam.train, exam.test], ignore_index=True))
    is_test = task.row_numbers > len(exam.train)
    rows, test = (
        TrainingRows.of(task, task.units)[np.flatnonzero(~is_test)],
        np.flatnonzero(is_test),
    )
    screen = Screen(rows, 0)
    measured = [screen.measure(place) for place in range(len(screen.features))]
    orders = {
        "network": list(
            FeatureRecommender(*cache.for_features(), task).ranking()(screen.candidates)
        ),
        # Within a recipe, the columns that are most related to the target come first.
        "fixed": np.argsort([-rates.get(f.recipe, 0) for f in screen.features], kind="stable"),
        "random": np.random.default_rng(0).permutation(len(measured)),
    }

    def kept(order: Any, size: int) -> dict[int, float]:
        return screen.select([measured[place] for place in order[:size]])

    def loss(order: Any, size: int) -> float:
        return tested_loss(task, rows, test, [screen.features[each] for each in kept(order, size)])

    whole = sum(kept(orders["random"], len(measured)).values())
    result: dict[str, Any] = {
        "candidates": len(measured),
        "gain": round(whole, 4),
        "plain": loss([], 0),
        "ceiling": loss(orders["random"], len(measured)),
    }
    for name, order in orders.items():
        enough = next(n for n in SIZES if sum(kept(order, n).values()) >= _SHARE * whole)
        losses = [loss(order, n) if n < len(measured) else result["ceiling"] for n in TESTED]
        result |= {name: min(enough, len(measured)), f"{name}_losses": losses}
    return result


def report(rows: pd.DataFrame) -> Iterator[str]:
    def geometric_mean(values: Any) -> Any:
        return np.exp(np.log(values).mean(axis=0))

    for kind, own in rows.groupby("kind"):
        ratios = own["ceiling"] / own["plain"]
        yield (
            f"Ceiling on {len(own)} {kind} sets, of {own['candidates'].median():,.0f} candidates "
            f"in the median: loss ratio {geometric_mean(ratios):.3f}, "
            f"better on {(ratios < 1).sum()}."
        )
    tested = " | ".join(map(str, TESTED))
    yield f"\n| Order | Screened for {_SHARE:.0%} | The network's share | Loss ratio at {tested} |"
    yield "|---" * (3 + len(TESTED)) + "|"
    for name, label in ORDERS.items():
        ratios = np.array(rows[f"{name}_losses"].tolist()) / rows[["plain"]].to_numpy()
        cells = [
            f"{geometric_mean(rows[name]):.0f}",
            f"{geometric_mean(rows['network'] / rows[name]):.2f}",
        ]
        cells += [f"{each:.3f}" for each in geometric_mean(ratios)]
        yield f"| {' | '.join([label, *cells])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rich", type=Path)
    parser.add_argument("graph", type=Path, help="a folder in which to keep the blind graph")
    parser.add_argument(
        "--tuning", type=Path, help="use the tuning sets, and keep results in this file"
    )
    given = parser.parse_args()
    chosen = [each for each in rich_sets(given.rich) if each.is_for_tuning == bool(given.tuning)]
    ledger = Ledger(given.tuning or RESULTS / "feature_order.jsonl")
    if waiting := [each for each in chosen if not ledger.has(task=each.name)]:
        graph = BlindGraph(given.graph, {each.family for each in chosen})
        with open_store(graph.fresh()) as store:
            cache, rates = KnowledgeCache(store), recipe_rates(read_examples(store))
            for each in waiting:
                ledger.add(task=each.name, kind=each.kind, **measure(each, cache, rates))
    print("\n".join(report(pd.DataFrame(ledger.rows))))


if __name__ == "__main__":
    main()
