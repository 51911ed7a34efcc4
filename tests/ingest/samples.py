"""Small made-up collections of results, and the published ones where they are at hand."""

from pathlib import Path

import pytest

from pipelore.kg.location import open_store
from pipelore.kg.views.outcome_table import outcome_table

SHARED = Path(__file__).parents[3] / "shared"

ALGORITHMS = ("weka.RandomForest", "weka.Logistic", "weka.IBk", "weka.J48", "weka.OneR")


def published(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs the published {name}")
    return SHARED / name


def stored_outcomes(location=None):
    with open_store(location) as store:
        return outcome_table(store, details=True)


def write_scenario(folder, tasks=6, maximize="true", sort="solution_quality"):
    """The forest wins on hard tasks and the linear model on easy ones."""

    def arff(name, attributes, rows):
        lines = [f"@relation {name}", *(f"@attribute {each}" for each in attributes), "@data"]
        lines += [",".join(map(str, row)) for row in rows]
        (folder / f"{name}.arff").write_text("\n".join(lines))

    key = "instance_id string", "repetition numeric"
    results = [
        (task, 1, name, 0.9 if place == task % 2 else 0.7 - 0.1 * (place > 1), "ok")
        for task in range(tasks)
        for place, name in enumerate(ALGORITHMS)
    ]
    attributes = "algorithm string", "predictive_accuracy numeric", "runstatus {ok,timeout}"
    arff("algorithm_runs", [*key, *attributes], results)
    features = [(task, 1, 1 - task % 2, 500 + task) for task in range(tasks)]
    arff("feature_values", [*key, "Hardness numeric", "NumberOfInstances numeric"], features)
    arff("cv", [*key, "fold numeric"], [(task, 1, 1 + task // 2 % 2) for task in range(tasks)])
    (folder / "description.txt").write_text(
        "scenario_id: TOY\nperformance_measures: [predictive_accuracy]\n"
        f"maximize: [{maximize}]\nperformance_type: [{sort}]\n"
    )
    return folder
