"""How much the recommender's network depends on its seed, alone and as a mean of several."""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np

from pipelore.metalearn.gnn.training import MEMBERS, STEPS
from pipelore.metalearn.graph.opening import open_graph
from pipelore.metalearn.learning import PipelineHoldOut


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)
    with tempfile.TemporaryDirectory() as folder, open_graph(Path(folder, "graph.db")) as store:
        hold_out = PipelineHoldOut(store)
    print("| Networks averaged | Regret | Over the seeds | Two seeds' first picks agree on |")
    print("|---" * 4 + "|")
    for members in 1, MEMBERS:
        versions = [hold_out.candidate(seed, STEPS, members) for seed in seeds]
        regrets = [each.scores["regret"] for each in versions]
        picks = np.array([hold_out.first_picks(each) for each in versions])
        agreement = np.mean([one == other for one, other in combinations(picks, 2)])
        spread = f"{min(regrets):.3f} to {max(regrets):.3f}"
        print(f"| {members} | {np.mean(regrets):.3f} | {spread} | {agreement:.0%} |", flush=True)
    print(f"\n{picks.shape[1]} tasks of {versions[0].scores['families']:.0f} families.")


if __name__ == "__main__":
    main()
