"""Compare the network's replayed runs with a fixed portfolio's, with their families held out.

Settings are chosen with --tuning, on families that the reported figures leave out.
"""

import argparse
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.replay.blending import weights_for
from benchmarks.replay.candidates import candidates_in
from benchmarks.replay.collect import FOLDER
from benchmarks.replay.policies import by_an_oracle, by_the_network, in_order
from benchmarks.replay.portfolio import mined
from benchmarks.replay.recording import Recording, recordings_in, snapshots_in
from benchmarks.replay.runs import Curve, Policy, mean_curve
from pipelore.kg.records import Batch
from pipelore.metalearn.data.meta_dataset import is_for_tuning, read_meta_dataset, stable_uniform
from pipelore.metalearn.evaluation.measures import estimate, resampling_weights
from pipelore.metalearn.evaluation.policies import Policies
from pipelore.metalearn.graph.opening import open_graph
from pipelore.metalearn.recommend.recommender import Recommender
from pipelore.pipelines.catalog import REFERENCE

NETWORK, PORTFOLIO, ORACLE = "Network", "Fixed portfolio", "Oracle"
SECONDS = 60
_LONGEST = 2 * SECONDS  # a run that never reaches a loss counts as taking this long
_WORKERS, _MANY_WORKERS = 2, 64
_CLOSE = 1.01


def best_loss(recording: Recording) -> float:
    """The mean test loss of a blend that is chosen from all the recorded pipelines."""
    every, losses = range(len(recording.facts.pipelines)), []
    for part, unseen in enumerate(recording.grams):
        gram, _, rows = recording.without(part)
        weights = weights_for(gram, every, rows)
        losses.append(weights @ unseen @ weights)
    return float(np.mean(losses))


def measures_of(recording: Recording, curves: Mapping[str, Curve]) -> pd.DataFrame:
    """A row for each curve. Regression losses are compared by their roots, as RMSE is."""
    power = 0.5 if recording.facts.problem == "regression" else 1.0
    best, goal = best_loss(recording), curves[PORTFOLIO].at(SECONDS)

    def over_the_best(loss: float) -> float:
        return ((loss + np.finfo(float).eps) / (best + np.finfo(float).eps)) ** power

    return pd.DataFrame(
        {
            "family": recording.facts.family,
            "method": method,
            "seconds": min(curve.seconds_to(goal), _LONGEST),
            "early": over_the_best(curve.at(10)),
            "late": over_the_best(curve.at(SECONDS)),
        }
        for method, curve in curves.items()
    )


def curves_of(
    recording: Recording, network: Policy, portfolio: Sequence[str], enriched: set[str]
) -> dict[str, Curve]:
    def curve(policy_for: Callable[[int], Policy], workers: int = _WORKERS) -> Curve:
        # The policies plan for a minute, and then go on for a second one.
        return mean_curve(recording, policy_for, SECONDS, enriched, workers, until=_LONGEST)

    return {
        NETWORK: curve(lambda _: network),
        PORTFOLIO: curve(lambda _: in_order(portfolio)),
        ORACLE: curve(partial(by_an_oracle, recording)),
        f"{NETWORK}, {_MANY_WORKERS} workers": curve(lambda _: network, _MANY_WORKERS),
    }


def network_policy(policies: Policies, snapshot: Batch) -> Policy:
    [task], [table], [protocol] = snapshot.tasks, snapshot.tables, snapshot.protocols
    recommender = Recommender(policies.data, task, table.family)
    return by_the_network(recommender, recommender.expected_seconds(protocol))


def held_out_measures(folder: Path, graph: Path, folds: int, *, tuning: bool) -> pd.DataFrame:
    from pipelore.metalearn.gnn.training import train

    candidates, snapshots = {each.id: each for each in candidates_in(folder)}, snapshots_in(folder)
    recordings = [each.among(candidates) for each in recordings_in(folder)]
    enriched = {id for id, each in candidates.items() if each.is_enriched}
    with open_graph(graph) as store:
        meta_tasks, pipelines, _ = read_meta_dataset(store)
    judged = [each for each in recordings if is_for_tuning(each.facts.family) == tuning]
    judged.sort(key=lambda each: stable_uniform(each.facts.family, "folds"))
    measures = []
    for fold in range(min(folds, len(judged))):
        held_out = {each.facts.family for each in judged[fold::folds]}
        known = [each for each in meta_tasks if each.family not in held_out]
        policies = Policies(known, pipelines, train(known, pipelines, seed=fold))
        others = [each for each in recordings if each.facts.family not in held_out]
        portfolio = mined(others, REFERENCE.id, _WORKERS * SECONDS)
        for recording in judged[fold::folds]:
            network = network_policy(policies, snapshots[recording.facts.task])
            curves = curves_of(recording, network, portfolio, enriched)
            measures.append(measures_of(recording, curves))
    return pd.concat(measures)


def report(measures: pd.DataFrame) -> Iterator[str]:
    by_family = measures.pivot(index="family", columns="method")
    resamples = resampling_weights(len(by_family)) / len(by_family)

    def shown(resampled: np.ndarray, form: str) -> str:
        value, low, high = estimate(resampled) or (np.nan,) * 3
        return f"{value:{form}} ({low:{form}} to {high:{form}})"

    yield (
        "| Policy | Seconds to the portfolio's loss | Over the portfolio's seconds "
        "| Median loss over the best blend's, 10 s | 60 s | Within 1% at 60 s |"
    )
    yield "|---" * 6 + "|"
    for method in measures.method.unique():
        own = by_family.xs(method, axis="columns", level="method")
        log_seconds, is_close = np.log(own.seconds), own.late <= _CLOSE
        log_ratios = log_seconds - np.log(by_family.seconds[PORTFOLIO])
        yield (
            f"| {method} | {np.exp(log_seconds.mean()):.1f} "
            f"| {shown(np.exp(resamples @ log_ratios.to_numpy()), '.2f')} "
            f"| {own.early.median():.3f} | {own.late.median():.3f} "
            f"| {shown(resamples @ is_close.to_numpy(), '.0%')} |"
        )
    yield f"\n{len(by_family)} families. Seconds are geometric means, with 95% intervals."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path, help="a file for a graph with the starter alone")
    parser.add_argument("--recordings", type=Path, default=FOLDER)
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--tuning", action="store_true")
    given = parser.parse_args()
    measures = held_out_measures(given.recordings, given.graph, given.folds, tuning=given.tuning)
    print("\n".join(report(measures)))


if __name__ == "__main__":
    main()
