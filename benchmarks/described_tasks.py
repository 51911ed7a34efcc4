"""Whether a description's words change the quality of the first picks. It fits no model.

The starter's tasks have no descriptions, so each gets a sentence made of its target, its table's
name and its first columns. One task of each family is ranked with and without that sentence, with
its family out of the graph.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.expected_gain import one_task_per_family
from pipelore.kg.starter import starter_model
from pipelore.kg.store import Store
from pipelore.metalearn.data.meta_dataset import MetaTask
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.evaluation.measures import Averages, estimate
from pipelore.metalearn.graph.opening import open_graph_to_read
from pipelore.metalearn.recommend.recommender import Recommender
from pipelore.metalearn.recommend.recommender_data import RecommenderData
from pipelore.pipelines.catalog import shipped

_FOLDS, _PICKS, _COLUMNS = 5, (1, 3, 5), 5
PLAIN, DESCRIBED = "Without words", "With words"


def sentence_for(each: MetaTask) -> str:
    task = each.task
    columns = ", ".join(list(task.features)[:_COLUMNS])
    return f"predict {task.target} in {task.name.partition(':')[0]} from {columns}"


def measure(store: Store, tasks: Sequence[MetaTask]) -> Iterator[dict[str, Any]]:
    past = cached_results(store).past_results
    pipelines = {id: spec for id, spec in shipped().items() if any(id in e.regrets for e in tasks)}
    for fold in range(_FOLDS):
        held_out = tasks[fold::_FOLDS]
        families = {each.family for each in held_out}
        known = [each for each in past if each.family not in families]
        data = RecommenderData(known, pipelines, starter_model())
        for each in held_out:
            for method, sentence in ((PLAIN, None), (DESCRIBED, sentence_for(each))):
                recommender = Recommender(data, each.task, each.family, description=sentence)
                row = {"family": each.family, "matched": any(recommender.shared_words)}
                yield row | {"method": method} | _regrets(recommender, each)


def _regrets(recommender: Recommender, each: MetaTask) -> dict[str, float]:
    picked: list[str] = []
    for _ in range(max(_PICKS)):
        values = recommender.score({}, picked).expected_improvement
        left = [id for id in each.regrets if id in values and id not in picked]
        picked.append(max(left, key=values.__getitem__))
    return {f"regret at {k}": min(each.regrets[id] for id in picked[:k]) for k in _PICKS}


def report(rows: pd.DataFrame) -> Iterator[str]:
    described, averages = rows[rows.method == DESCRIBED], Averages(rows)
    yield f"Words matched a past task for {described.matched.sum()} of {len(described)} families."
    yield f"\n| Picks | {PLAIN} | {DESCRIBED} | Difference (95% interval) |\n|---|---|---|---|"
    for picks in _PICKS:
        plain, worded = (averages.of(each, f"regret at {picks}") for each in (PLAIN, DESCRIBED))
        value, low, high = estimate(worded - plain) or (0, 0, 0)
        difference = f"{value:+.3f} ({low:+.3f} to {high:+.3f})"
        yield f"| {picks} | {plain[0]:.3f} | {worded[0]:.3f} | {difference} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning", action="store_true", help="use the tuning families")
    tuning = parser.parse_args().tuning
    with tempfile.TemporaryDirectory() as folder, open_graph_to_read(Path(folder, "g.db")) as store:
        rows = pd.DataFrame(measure(store, one_task_per_family(store, tuning=tuning)))
    print("\n".join(report(rows)))


if __name__ == "__main__":
    main()
