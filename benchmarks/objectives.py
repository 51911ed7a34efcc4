"""Measure what learners gain from being fitted for MAE or RMSLE and not for squared error."""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from scipy.stats import gmean

from pipelore.pipelines.build import build, fit
from pipelore.pipelines.operators import models, preparation
from pipelore.pipelines.spec import PipelineSpec, Step
from pipelore.tasks.metrics import METRICS, Objective
from pipelore.tasks.task import Task, TaskOptions, read_task

# The regression tasks of the side-by-side whose target is never negative, and house prices.
TASKS = (
    *("boston:class", "socmob:counts_for_sons_current_occupation", "communities_crime:v127"),
    *("abalone:Class_number_of_rings", "cpu_act:usr", "cal_housing:medianHouseValue"),
    *("protein_casp:RMSD", "ames_house_prices:SalePrice"),
)
MODELS = (
    models.lightgbm(rate=0.1),
    models.xgboost(rate=0.1),
    models.catboost(depth=4, rate=0.1, borders=32),
    models.extra_trees(trees=50, columns=0.6, leaf=2),
    models.linear(),
    models.kernel_ridge(landmarks=400),
)
MOST_ROWS, MOST_TRAINING_ROWS = 3_000, 900


def held_out_loss(task: Task, model: Step, metric: str, objective: Objective | None) -> float:
    dense = preparation.impute(), preparation.squash(), preparation.one_hot()
    spec = PipelineSpec((preparation.date_parts(), preparation.text_topics(), *dense, model))
    cut = min(MOST_TRAINING_ROWS, task.rows * 6 // 10)
    pipeline = build(spec, task.columns, "regression", 0, objective)
    fit(pipeline, task.features[:cut], task.truth.y[:cut])
    loss = METRICS[metric].score(task.truth[cut:], pipeline.predict(task.features[cut:]))
    assert loss is not None
    return loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds tasks.csv and tables/")
    corpus = parser.parse_args().corpus
    warnings.simplefilter("ignore")
    tasks = []
    for entry in pd.read_csv(corpus / "tasks.csv").set_index("task").loc[list(TASKS)].itertuples():
        frame = pd.read_parquet(corpus / str(entry.table)).sample(frac=1, random_state=0)
        options = TaskOptions(target=str(entry.target), problem="regression")
        tasks.append(read_task(frame[:MOST_ROWS], options))
    print("| Metric |", " | ".join(f"`{model.operator}`" for model in MODELS), "|")
    print("|---" * (1 + len(MODELS)) + "|")
    objectives: tuple[Objective, ...] = "mae", "rmsle"
    for metric in objectives:
        ratios = (
            gmean(
                [
                    held_out_loss(task, model, metric, metric)
                    / held_out_loss(task, model, metric, None)
                    for task in tasks
                ]
            )
            for model in MODELS
        )
        print(f"| `{metric}` |", " | ".join(f"{ratio:.2f}" for ratio in ratios), "|", flush=True)


if __name__ == "__main__":
    main()
