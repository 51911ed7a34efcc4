"""Fill in a task's options from its description. What the user has set prevails."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pipelore.descriptions.metric_names import GINI
from pipelore.descriptions.reading import CHOOSE_A_METRIC, Description, read_description
from pipelore.errors import PipeloreError, listed
from pipelore.tables.names import as_keyword
from pipelore.tables.table import Table
from pipelore.tasks.metrics import METRICS, Problem
from pipelore.tasks.target import UnlearnableError, read_target

if TYPE_CHECKING:
    from pipelore.tasks.task import TaskOptions


def described_options(
    options: "TaskOptions", table: Table
) -> tuple["TaskOptions", tuple[str, ...]]:
    """The options with the targets and the metric of `options.describe`, and the reasons."""
    columns = [column.name for column in table.columns]
    description, notices = read_description(options.describe or "", columns), []
    targets = options.targets
    if not targets:
        if not (targets := description.targets):
            raise PipeloreError(
                "The description does not say which column to predict. Name it with --target. The "
                f"columns are {listed(columns, 12)}."
            )
        options = replace(options, target=targets[0] if len(targets) == 1 else targets)
        notices.append(description.reasons["targets"])
    if options.metric is not None:
        return options, tuple(notices)

    problem = "binary" if as_keyword(options.problem or "") == "multilabel" else options.problem
    guessed, problems = set(), set()
    for target in targets:
        with suppress(UnlearnableError):  # it is reported when the task is defined
            guessed.add(problem or _problem(table, target, None))
            problems.add(problem or problem_for(description, table, target))
    if not problems:
        return options, tuple(notices)
    readings = [metric_for(description, each, len(targets)) for each in sorted(problems)]
    metric, reason = min(readings, key=lambda reading: reading[0] is not None)
    if metric is None:
        return options, (*notices, f"{reason} The default is used meanwhile.")
    if problems != guessed and len(problems) == 1:
        options = replace(options, problem=problems.pop())
        reason += f" So the problem is {options.problem}."
    return replace(options, metric=metric), (*notices, reason)


def metric_for(description: Description, problem: str, targets: int = 1) -> tuple[str | None, str]:
    """The described metric, or None unless we have it for this problem, and the reason."""
    asked, name = description.asked, description.metric
    if asked is None or name is None:
        return None, description.reasons["metric"]
    if name not in METRICS or problem not in METRICS[name].problems:
        return None, (
            f"The description asks for {asked.wording!r}, which Pipelore lacks for a {problem} "
            f"task. {CHOOSE_A_METRIC}"
        )
    chosen = name
    # Of two classes, these score the positive one. Over several targets they are macro averages.
    if asked.is_macro and targets == 1 and problem == "binary" and name in ("f1", "precision"):
        chosen = f"{name}_macro"
    elif name == "balanced_accuracy" and targets > 1 and "recall" in asked.wording.lower():
        chosen = "recall"
    return chosen, description.reasons["metric"].replace(name, chosen, 1)


def problem_for(description: Description, table: Table, target: str) -> Problem:
    """The problem that the target's values suggest, or another that they allow for the metric.

    Ratings from 1 to 5 that are scored by RMSE are amounts, and 30 codes scored by F1 are classes.
    """
    guessed = _problem(table, target, None)
    metric = METRICS.get(description.metric or "")
    # Gini is used for amounts too, so it says nothing of the problem.
    if (
        metric is None
        or guessed in metric.problems
        or (description.asked and description.asked.note == GINI)
    ):
        return guessed
    with suppress(PipeloreError):
        if "regression" in metric.problems:
            return _problem(table, target, "regression")
        if (
            guessed == "regression"
            and not (table.frame[table.column(target).name].dropna().astype(float) % 1).any()
        ):
            return _problem(table, target, "multiclass")
    return guessed


def _problem(table: Table, target: str, given: str | None) -> Problem:
    column = table.column(target)
    rows = np.flatnonzero(table.frame[column.name].notna())
    return read_target(table, column, rows, given, None).problem
