"""How much the recommender's network depends on its seed, alone and as a mean of several."""

import argparse
import tempfile
from collections.abc import Sequence
from itertools import combinations, islice
from pathlib import Path

import numpy as np
import pandas as pd

from pipelore.metalearn.data.meta_dataset import MetaTask, is_reserved, read_meta_dataset
from pipelore.metalearn.evaluation.policies import Policies
from pipelore.metalearn.gnn.training import MEMBERS, train
from pipelore.metalearn.graph.opening import open_graph

_PICKS = 1, 3, 5


def regret_of(picks: Sequence[Sequence[str]], judged: Sequence[MetaTask]) -> float:
    """The mean regret at 1, 3 and 5 picks. Each family counts once."""
    regrets = [
        np.mean([min(task.regrets[id] for id in own[:count]) for count in _PICKS])
        for own, task in zip(picks, judged, strict=True)
    ]
    return float(pd.Series(regrets).groupby(np.array([e.family for e in judged])).mean().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)
    with tempfile.TemporaryDirectory() as folder, open_graph(Path(folder, "graph.db")) as store:
        meta_tasks, pipelines, _ = read_meta_dataset(store)
    known = [each for each in meta_tasks if not is_reserved(each.family)]
    judged = [each for each in meta_tasks if is_reserved(each.family) and each.is_evaluable]
    print("| Networks averaged | Regret | Over the seeds | Two seeds' first picks agree on |")
    print("|---" * 4 + "|")
    for members in 1, MEMBERS:
        versions = (train(known, pipelines, seed, members=members) for seed in seeds)
        policies = (Policies(known, pipelines, version).network for version in versions)
        picks = [[list(islice(each(task), max(_PICKS))) for task in judged] for each in policies]
        regrets = [regret_of(own, judged) for own in picks]
        agreement = np.mean([a == b for a, b in combinations(np.array(picks)[..., 0], 2)])
        spread = f"{min(regrets):.3f} to {max(regrets):.3f}"
        print(f"| {members} | {np.mean(regrets):.3f} | {spread} | {agreement:.0%} |", flush=True)
    print(f"\n{len(judged)} tasks of {len({each.family for each in judged})} families.")


if __name__ == "__main__":
    main()
