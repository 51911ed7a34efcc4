"""The command and the Python code that run one pipeline, for users to copy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Snippets:
    command: str
    python: str


def of_pipeline(id: str, problem: str) -> Snippets:
    estimator = "PipeloreRegressor" if problem == "regression" else "PipeloreClassifier"
    return Snippets(
        f"pipelore run TABLE --target COLUMN --pipeline {id}",
        f"from pipelore import {estimator}\n\nmodel = {estimator}(pipeline={id!r}).fit(X, y)\n",
    )
