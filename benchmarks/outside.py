"""The learner on published collections of results, and what ingesting them does to the starter."""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

import pandas as pd

from pipelore.ingest.intake import ingest
from pipelore.ingest.result_tables.table import RunsOptions
from pipelore.ingest.source import Source
from pipelore.ingest.sources.aslib import aslib_source
from pipelore.ingest.sources.runs import runs_source
from pipelore.kg.store import Store
from pipelore.metalearn.data.meta_dataset import is_for_tuning, read_meta_dataset
from pipelore.metalearn.evaluation.held_out import evaluate
from pipelore.metalearn.evaluation.measures import Averages, MeanWithInterval, estimate
from pipelore.metalearn.evaluation.policies import Policies
from pipelore.metalearn.evaluation.scorecard import scorecards
from pipelore.metalearn.gnn.training import train
from pipelore.metalearn.graph.opening import open_graph

FOLDS = 5
PICKS = (1, 3, 5)
MEASURES = (*(f"regret at {picks}" for picks in PICKS), "loss at 1")


def collections(runs: Path) -> dict[str, Source]:
    oboe = RunsOptions(
        wide=True,
        metric="balanced_error",
        direction="lower",
        seconds=runs / "oboe/runtime_matrix.csv",
        features=runs / "oboe/dataset_sizes.csv",
        columns={"rows": ["0"], "columns": ["1"], "family": ["0", "1"]},
        openml_ids=True,
    )
    amlb = RunsOptions(columns={"task": ["id"]}, features=runs / "amlb-2019/metadata.csv")
    return {
        "aslib": aslib_source(runs / "aslib-openml-weka-2017"),
        "oboe": runs_source(runs / "oboe/error_matrix.csv", oboe),
        "amlb": runs_source(runs / "amlb-2019/all_results.csv", amlb),
        "tabarena": runs_source(runs / "tabarena-lite/results_per_split.csv", RunsOptions()),
    }


def alone(store: Store, folds: int | None) -> None:
    card = scorecards(evaluate(read_meta_dataset(store), folds=folds))["All tasks"]
    print(f"{card.tasks} tasks in {card.families} groups\n")
    print(f"| Method | {' | '.join(MEASURES)} |\n{'|---' * (1 + len(MEASURES))}|")
    for method, row in card.methods.items():
        figures = (spelled(row[each], 4 if each == "loss at 1" else 2) for each in MEASURES)
        print(f"| {method} | {' | '.join(figures)} |")


def beside_the_starter(store: Store, tuning: bool) -> None:
    """Each network is judged twice on the same held-out tasks: with the collections and without."""
    cases, pipelines, background = read_meta_dataset(store)
    judged = [case for case in cases if case.is_evaluable and is_for_tuning(case.family) == tuning]
    families, rows = sorted({case.family for case in judged}), []
    for fold in range(FOLDS):
        held_out = set(families[fold::FOLDS])
        known = [case for case in cases if case.family not in held_out]
        version = train(known, pipelines, seed=fold)
        heard = [each for each in background if each.family not in held_out]
        for method, extra in (("without", []), ("with", heard)):
            policies = Policies(known, pipelines, version, extra)
            for case in (case for case in judged if case.family in held_out):
                regrets = [case.regrets[id] for id in islice(policies.network(case), max(PICKS))]
                measures = {f"{picks}": min(regrets[:picks]) for picks in PICKS}
                rows.append({"method": method, "family": case.family} | measures)
    mean = Averages(pd.DataFrame(rows)).of
    print(f"{len(judged)} tasks\n\n| Picks | Without | With | Difference |\n|---|---|---|---|")
    for picks in map(str, PICKS):
        before, after = mean("without", picks), mean("with", picks)
        change = spelled(estimate(after - before), 3)
        print(f"| {picks} | {before[0]:.3f} | {after[0]:.3f} | {change} |")


def spelled(figure: MeanWithInterval | None, digits: int) -> str:
    return "{1:.{0}f} ({2:.{0}f} to {3:.{0}f})".format(digits, *figure) if figure else "undefined"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, help="the folder that holds the four collections")
    parser.add_argument("what", choices=["aslib", "oboe", "starter"])
    parser.add_argument("--tuning", action="store_true", help="judge the families set aside")
    given = parser.parse_args()
    sources, with_starter = collections(given.runs), given.what == "starter"
    with (
        tempfile.TemporaryDirectory() as folder,
        open_graph(Path(folder, "graph.db"), starter=with_starter) as store,
    ):
        for name in sources if with_starter else [given.what]:
            ingest(sources[name], store)
        if with_starter:
            beside_the_starter(store, given.tuning)
        else:
            alone(store, None if given.what == "aslib" else FOLDS)


if __name__ == "__main__":
    main()
