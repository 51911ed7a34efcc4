"""Code to copy. Every name from a user is written as a literal."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.api.forms import RunFields
from pipelore.documents import RunResult
from pipelore.pairs import kinds_in


@dataclass(frozen=True)
class Snippets:
    command: str
    python: str


def of_pipeline(id: str, problems: Sequence[str]) -> Snippets:
    estimator = _estimator(problems[0])
    return Snippets(
        f"pipelore run TABLE --target COLUMN --pipeline {id}",
        f"from pipelore import {estimator}\n\nmodel = {estimator}(pipeline={id!r}).fit(X, y)\n",
    )


def of_run(result: RunResult, fields: RunFields) -> str:
    """A script that fits the pipelines of the run's blend on the same table."""
    task, blend = result.task, [trial for trial in result.trials if trial.weight]
    estimator = _estimator(task.problem)
    given: dict[str, object] = {"metric": task.metric, "group": fields.group, "time": fields.time}
    given |= {"positive": task.positive, "kinds": kinds_in(fields.kind) or None}
    options = {name: value for name, value in given.items() if value is not None}
    used = list(dict.fromkeys([*task.features, *filter(None, [fields.group, fields.time])]))
    weights = f", sample_weight=table[{fields.weight!r}]" if fields.weight else ""
    return "\n".join(
        [
            '"""Fit the blend again: python this_file.py TABLE.csv"""',
            "",
            "import sys",
            "",
            "import pandas as pd",
            f"from pipelore import {estimator}",
            "",
            "PIPELINES = {",
            *(f"    {trial.pipeline!r}: {trial.description!r}," for trial in blend),
            "}",
            f"COLUMNS = {used!r}",
            "",
            "table = pd.read_csv(sys.argv[1])",
            f"model = {estimator}(",
            "    pipeline=list(PIPELINES),",
            "    trials=len(PIPELINES),",
            f"    random_state={fields.seed},",
            *(f"    {name}={value!r}," for name, value in options.items()),
            ")",
            f"model.fit(table[COLUMNS], table[{task.target!r}]{weights})",
            "print(model.score_)",
            "",
        ]
    )


def _estimator(problem: str) -> str:
    return "PipeloreRegressor" if problem == "regression" else "PipeloreClassifier"
