"""Replay the starter's tasks into an empty graph, writing back only what a run would have tried.

The network is trained once, on families that take no further part. Other families never enter the
graph, and show whether regret falls as it grows. The earliest tasks are judged again at each
checkpoint, each without its own family, to show whether they get worse.
"""

import argparse
import tempfile
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from pipelore.kg.records import ModelVersion
from pipelore.metalearn.data.meta_dataset import MetaTask, read_meta_dataset, stable_uniform
from pipelore.metalearn.evaluation.measures import Averages, estimate
from pipelore.metalearn.evaluation.policies import Policies
from pipelore.metalearn.gnn.training import train
from pipelore.metalearn.graph.opening import open_graph
from pipelore.pipelines.catalog import REFERENCE, catalog
from pipelore.pipelines.spec import PipelineSpec

TRAINING_SHARE, JUDGED_SHARE = 0.3, 0.2
TRIALS = 8
PICKS_JUDGED = 3
EARLY_TASKS = 25
CHECKPOINTS = (0, 25, 50, 100, 200, 400)

Pipelines = Mapping[str, PipelineSpec]


def tried_by_a_run(case: MetaTask, policies: Policies, random: np.random.Generator) -> set[str]:
    """The reference, recommended pipelines, and one by chance."""
    advised = (id for id in policies.network(case) if id != REFERENCE.id)
    tried = {REFERENCE.id, *islice(advised, TRIALS - 2)}
    return tried | {str(random.choice([id for id in case.regrets if id not in tried]))}


def regrets(
    cases: Sequence[MetaTask],
    graph: Sequence[MetaTask],
    pipelines: Pipelines,
    version: ModelVersion,
) -> str:
    rows = []
    for case in cases:
        policies = Policies([e for e in graph if e.family != case.family], pipelines, version)
        best = min(case.regrets[id] for id in islice(policies.network(case), PICKS_JUDGED))
        rows.append({"method": "", "family": case.family, "regret": best})
    figure = estimate(Averages(pd.DataFrame(rows)).of("", "regret"))
    return "{:.2f} ({:.2f}-{:.2f})".format(*figure) if figure else "undefined"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder, open_graph(Path(folder, "graph.db")) as store:
        cases, stored, _ = read_meta_dataset(store)
    default_order = [each.id for problem in ("binary", "regression") for each in catalog(problem)]
    pipelines = {id: stored[id] for id in (*default_order, *stored) if id in stored}

    training, judged, stream = [], [], []
    for case in sorted(
        (c for c in cases if c.is_evaluable), key=lambda c: stable_uniform(c.task.id, "stream")
    ):
        share = stable_uniform(case.family, "stream")
        if share < TRAINING_SHARE:
            training.append(case)
        elif share < TRAINING_SHARE + JUDGED_SHARE:
            judged.append(case)
        else:
            stream.append(case)
    version = train(training, pipelines)

    print(f"Regret at {PICKS_JUDGED} picks, with 95% intervals\n")
    print(f"| Tasks in the graph | {len(judged)} unseen tasks | The first {EARLY_TASKS} tasks |")
    print("|---|---|---|")
    graph: list[MetaTask] = []
    random = np.random.default_rng(0)
    for size in (*(size for size in CHECKPOINTS if size < len(stream)), len(stream)):
        for case in stream[len(graph) : size]:
            tried = tried_by_a_run(case, Policies(graph, pipelines, version), random)
            graph.append(case.keeping(tried))
        groups = judged, stream[:EARLY_TASKS]
        unseen, early = (regrets(group, graph, pipelines, version) for group in groups)
        print(f"| {size} | {unseen} | {early} |", flush=True)


if __name__ == "__main__":
    main()
