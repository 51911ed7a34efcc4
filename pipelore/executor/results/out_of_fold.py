"""A run's out-of-fold predictions, as a table for the user."""

import io

import numpy as np
import pandas as pd

from pipelore.executor.result import Result
from pipelore.executor.run_set import Results
from pipelore.predictor.storage import OUT_OF_FOLD_FILE
from pipelore.tables.names import clean_names


def out_of_fold_file(results: Results) -> dict[str, bytes]:
    """The predictions that gave the run's score. It holds no cell, and so not the true target."""
    tables = {target: _of_a_target(each) for target, each in results.by_target.items()}
    if results.is_several:
        named = [each.set_index("row").add_prefix(f"{name}_") for name, each in tables.items()]
        # A user's folds may validate a row twice, and then its first prediction stands.
        table = pd.concat([e[~e.index.duplicated()] for e in named], axis=1).sort_index()
        table = table.reset_index()
    else:
        [table] = tables.values()
    content = io.BytesIO()
    table.set_axis(clean_names(table), axis=1).to_parquet(content, index=False, compression="zstd")
    return {OUT_OF_FOLD_FILE: content.getvalue()}


def _of_a_target(result: Result) -> pd.DataFrame:
    plan, assessment = result.headline.plan, result.assessment
    task, folds, estimates = plan.measured, plan.splits.folds, assessment.unseen.estimates
    rows = task.row_numbers[plan.splits.validated] - 1
    if task.table.is_frame and plan.splits.protocol.scheme != "given":
        rows = task.table.source_rows(rows)
    fold = np.repeat(np.arange(len(folds)), [len(each.validation) for each in folds])
    table = pd.DataFrame({"row": rows + 1, "fold": fold + 1})
    if task.classes:
        table["prediction"] = pd.Series(task.classes).to_numpy()[assessment.class_numbers]
        shares = pd.DataFrame(estimates.astype(np.float32), columns=list(map(str, task.classes)))
        table = pd.concat([table, shares], axis=1)
        table.columns = clean_names(table)
    else:
        table["prediction"] = estimates
    return table.sort_values("row", kind="stable", ignore_index=True)
