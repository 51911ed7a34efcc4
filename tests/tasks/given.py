"""Tasks that were given as `X` and `y`, as an estimator's `fit` reads them."""

import pandas as pd

from pipelore.tasks.given_rows import GivenRows
from pipelore.tasks.task import TaskOptions
from pipelore.tasks.task_set import read_python_tasks


def given_task(frame, weights=None, groups=None, **options):
    X, y = frame.drop(columns="y"), frame["y"]
    if groups is not None:
        frame, options["group"] = frame.assign(group=pd.factorize(groups)[0]), "group"
    if weights is not None:
        frame, options["weight"] = frame.assign(weight=weights), "weight"

    def rows_of(task):
        return GivenRows.of(task, X, y, weights=weights, groups=groups, is_series=True)

    return read_python_tasks(frame, TaskOptions(target="y", **options), rows_of=rows_of).tasks[0]
