"""Code to copy. Every name from a user is written as a literal."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipelore.api.forms import RunFields
from pipelore.documents import RunResult

_REPEATED = {"positive", "group", "time", "weight", "family", "sheet", "seed"}


@dataclass(frozen=True)
class Snippets:
    command: str
    python: str


def of_pipeline(id: str, problems: Sequence[str]) -> Snippets:
    estimator = "PipeloreRegressor" if problems == ["regression"] else "PipeloreClassifier"
    return Snippets(
        f"pipelore run TABLE --target COLUMN --pipeline {id}",
        f"from pipelore import {estimator}\n\nmodel = {estimator}(pipeline={id!r}).fit(X, y)\n",
    )


def of_run(result: RunResult, fields: RunFields) -> str:
    """A script that fits the pipelines of the run's blend again, on a file in any format."""
    task, blend = result.task, [trial for trial in result.trials if trial.weight]
    single = {"target": task.target, "problem": task.problem, "metric": task.metric}
    single |= fields.model_dump(include=_REPEATED, exclude_defaults=True)
    options = [*single.items(), *(("drop", name) for name in fields.drop)]
    options += [("kind", entry) for entry in fields.kind]
    options += [("max-latency", f"{fields.max_latency:g}")] if fields.max_latency else []
    return "\n".join(
        [
            '"""Fit the blend again: python this_file.py TABLE [more options of `pipelore run`]"""',
            "",
            "import subprocess",
            "import sys",
            "",
            "OPTIONS = [",
            *(f"    {f'--{name}={value}'!r}," for name, value in options),
            *(["    '--single',"] if fields.single else []),
            "]",
            "PIPELINES = {",
            *(f"    {trial.pipeline!r}: {trial.description!r}," for trial in blend),
            "}",
            "",
            'command = [sys.executable, "-m", "pipelore", "run", f"--trials={len(PIPELINES)}"]',
            'command += [f"--pipeline={id}" for id in PIPELINES]',
            "sys.exit(subprocess.call([*command, *OPTIONS, *sys.argv[1:]]))",
            "",
        ]
    )
