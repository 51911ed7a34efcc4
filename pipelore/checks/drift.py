"""Find columns that change over time, or between the training table and a later one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipelore.checks.calendar import Calendar
from pipelore.checks.findings import Finding
from pipelore.checks.sample import Sample
from pipelore.checks.spread import Spread, emptied, shifts
from pipelore.errors import going_on_without, listed

if TYPE_CHECKING:
    from pipelore.tasks.rows_to_predict import RowsToPredict

_LATE_SHARE = 0.3
_MOST_ROWS_COMPARED, _MOST_COLUMNS_COMPARED = 20_000, 200
_FEWEST_LATE_ROWS, _MOST_ROWS_MODELLED = 40, 1_000
_STANDARD_ERRORS, _LEAST_WORSENING = 3.0, 0.05
_MOST_BLAMED, _MOSTLY = 3, 0.6


def spreads_of(sample: Sample, rows: slice = slice(None)) -> dict[str, Spread]:
    """A histogram of each column. For one that must move with time, only gaps are counted."""
    return _spreads(sample, rows, Calendar.of(sample.task))


def _spreads(sample: Sample, rows: slice, calendar: Calendar) -> dict[str, Spread]:
    task, features = sample.task, sample.features.iloc[rows]
    groups = None if task.groups is None else task.groups[sample.rows[rows]]
    compared = set(features.columns[sample.most_telling(_MOST_COLUMNS_COMPARED)])

    def spread_of(name: str, values: pd.Series) -> Spread:
        if name not in compared or name == task.group or calendar.is_part(name):
            return Spread.of_gaps(values, groups)
        if calendar.is_seasonal(name):
            is_measured = values.dtype.kind == "f" and values.notna().any()
            return Spread.of_range(values) if is_measured else Spread.of_gaps(values, groups)
        return Spread.of(values, groups, in_time_order=task.times is not None)

    return {name: spread_of(name, features[name]) for name in features.columns}


def drift_from_training(spreads: Mapping[str, Spread], rows: pd.DataFrame) -> Iterator[Finding]:
    if empty := emptied(spreads, rows):
        [(worst, share), *others] = empty.items()
        yield Finding(
            kind="drift",
            columns=tuple(empty),
            evidence={"largest_shift": share},
            message=f"{listed(list(empty))} {'are' if others else 'is'} empty in all "
            f"{len(rows):,} rows, but {repr(worst) if others else 'it'} was filled in {share:.0%} "
            "of the training rows.",
            action="The score was measured with those cells. Fill them in or, if they are not "
            "known at the time of predicting, train again with --drop.",
        )
    rows = rows.iloc[:: 1 + len(rows) // _MOST_ROWS_COMPARED]
    if moved := shifts({name: each for name, each in spreads.items() if name not in empty}, rows):
        yield _of_features(
            moved,
            "from the training table",
            "The model may do worse here than its score says. If the change is real and not a "
            "change of units or spelling, train on newer rows.",
        )


def drift_in(test: "RowsToPredict | None", sample: Sample) -> list[Finding]:
    """What `drift_from_training` finds in the rows of `--test`."""
    if test is None:
        return []
    with going_on_without("the check of the test rows for drift"):
        # The key of new entities must differ, and the validation allows for that.
        expected = test.comparison.columns if test.comparison.kind == "mixed" else ()
        spreads = {name: each for name, each in spreads_of(sample).items() if name not in expected}
        return [
            replace(
                each,
                message=f"In the test rows, {each.message}",
                evidence=each.evidence | {"test_rows": test.count},
            )
            for each in drift_from_training(spreads, test.values)
        ]
    return []


def drift_over_time(sample: Sample, earlier: Sequence[Finding] = ()) -> Iterator[Finding]:
    """Report covariate shift and concept drift between the earlier and the latest rows."""
    if sample.task.times is None:
        return
    cut, calendar = round((1 - _LATE_SHARE) * len(sample.rows)), Calendar.of(sample.task)
    if moved := shifts(_spreads(sample, slice(cut), calendar), sample.features.iloc[cut:]):
        yield _of_features(
            moved,
            f"between the latest {_LATE_SHARE:.0%} of the rows and those before",
            "The score is measured on later rows, so it allows for that. Train again as new rows "
            "come in.",
        )
    if len(sample.rows) - cut >= _FEWEST_LATE_ROWS:
        yield from _of_the_relation(sample, cut, calendar)


def _of_features(moved: dict[str, float], where: str, action: str) -> Finding:
    [(worst, share), *others] = moved.items()
    verb = "differ" if others else "differs"
    return Finding(
        kind="drift",
        columns=tuple(moved),
        evidence={"largest_shift": share},
        message=f"{listed(list(moved))} {verb} {where}: at least {share:.0%} of the values of "
        f"{worst!r} have moved.",
        action=action,
    )


def _of_the_relation(sample: Sample, cut: int, calendar: Calendar) -> Iterator[Finding]:
    """Detect concept drift: predict the latest rows from each other, and from earlier ones."""
    task, random = sample.task, np.random.RandomState(0)
    columns = np.flatnonzero([c.kind != "date" and c.name != task.time for c in task.columns])
    late = random.permutation(np.arange(cut, len(sample.rows)))[: 2 * _MOST_ROWS_MODELLED]
    # The rows of a group would predict each other, whatever the time.
    units = late if task.groups is None else task.groups[sample.rows[late]]
    is_first = pd.factorize(units)[0] % 2 == 0
    halves = late[is_first], late[~is_first]
    if not len(columns) or min(map(len, halves)) < _FEWEST_LATE_ROWS / 4:
        return
    by_past, by_present = [], []
    for train, scored in (halves, halves[::-1]):
        past = sample.boosters(random.permutation(cut)[: len(train)], columns)
        present = sample.boosters(train, columns)
        by_past.append(sample.residuals(past, scored, columns))
        by_present.append(sample.residuals(present, scored, columns))
    old, new = ((np.vstack(each) ** 2).sum(axis=1) for each in (by_past, by_present))
    gap, worsening = old - new, old.mean() / max(new.mean(), 1e-3 * old.mean(), 1e-12) - 1
    is_clear = gap.mean() > _STANDARD_ERRORS * gap.std() / np.sqrt(len(gap))
    if is_clear and worsening > _LEAST_WORSENING:
        blamed = _most_changed(past, present, sample.matrix[np.ix_(scored[:300], columns)])
        names = [task.columns[place].name for place in columns[blamed]]
        dating = [name for name in names if calendar.is_part(name) or calendar.is_seasonal(name)]
        bias = np.vstack(by_past).mean(axis=0)
        # A month that matters more than it did only says when the target moved.
        if bias @ bias > _MOSTLY * gap.mean() or names[0] in dating:
            names, seen = [task.target], f"{task.target!r} itself has moved"
        else:
            names = [name for name in names if name not in dating]
            seen = f"How {task.target!r} follows from the features has changed, most of all for"
            seen += f" {listed(names)}"
        yield Finding(
            kind="drift",
            columns=tuple(names),
            evidence={"worsening": round(float(worsening), 3)},
            message=f"{seen}: earlier rows predict the latest with {worsening:.0%} more error than "
            "those predict each other.",
            action="Expect the model to age. Train again often, or favour recent rows with "
            "--weight.",
        )


def _most_changed(past: list[Any], present: list[Any], X: np.ndarray) -> np.ndarray:
    """The columns whose part in the prediction differs most between the two models."""
    parts = (
        np.array([each.predict(X, pred_contrib=True, num_threads=1)[:, :-1] for each in boosters])
        for boosters in (past, present)
    )
    change = np.abs(np.subtract(*parts)).mean(axis=(0, 1))
    order = np.argsort(-change, kind="stable")[:_MOST_BLAMED]
    return order[change[order] >= change.max() / 2]
