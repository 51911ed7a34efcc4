"""Checks for identifiers, duplicate rows, missing values and class imbalance."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pipelore.checks.findings import MOST_ROWS_LISTED, Finding
from pipelore.checks.sample import Sample
from pipelore.errors import listed
from pipelore.tasks.metrics import Metric

REMOVE_COPIES = "If they are one record entered twice, remove them: they can flatter the score."
_NOTABLE_COPIES, _NOTABLE_GAPS = 0.01, 0.3
_LEAST_EXPLAINED, _CHANCE_OF_AN_ALARM = 0.02, 0.001
_LOPSIDED, _FEWEST_TO_LEARN = 0.3, 10  # a share of an even share, and rows


def identifiers(sample: Sample, earlier: Sequence[Finding] = ()) -> Iterator[Finding]:
    """Report the columns that are left out because they only name rows."""
    task = sample.task
    has_role = {task.target, *task.targets, task.group, task.time, task.weight}
    for column in task.table.columns:
        if column.kind == "identifier" and column.name not in has_role:
            yield Finding(
                kind="identifier",
                columns=(column.name,),
                evidence={"distinct_values": int(task.table.frame[column.name].nunique())},
                message=f"{column.name!r} names rows and does not describe them.",
                action="It is left out, but for any repeating part that a derived feature reads. "
                "If it is a feature, give its kind with --kind.",
            )


def as_read(findings: Iterable[Finding], read: Collection[str]) -> Iterator[Finding]:
    """The findings for a model in which a user's own pipeline is given the columns `read`."""
    action = (
        "A pipeline of your own in the model is given it, so predicting needs it. Pipelore's own "
        "leave it out."
    )
    for each in findings:
        is_read = each.kind == "identifier" and each.columns[0] in read
        yield replace(each, action=action) if is_read else each


def duplicates(sample: Sample, earlier: Sequence[Finding] = ()) -> Iterator[Finding]:
    """Report rows that repeat an earlier row's features."""
    task = sample.task
    if (originals := task.copies) is None:
        return
    rows = pd.DataFrame({"original": originals, "y": task.truth.y})
    is_copy = rows["original"].duplicated().to_numpy()
    if is_copy.mean() < _NOTABLE_COPIES:
        return
    copies, conflicts = int(is_copy.sum()), int((is_copy & ~rows.duplicated()).sum())
    others = f", and {conflicts:,} of those with another {task.target!r}" if conflicts else ""
    but = ", but for a serial number, code or time" if task.has_renumbered_copies else ""
    same = "picture" if task.has_picture_copies else f"features{but}"
    yield Finding(
        kind="duplicates",
        rows=tuple(task.row_numbers[is_copy][:MOST_ROWS_LISTED].tolist()),
        evidence={"copies": copies, "conflicts": conflicts},
        message=f"{copies:,} of {task.rows:,} rows repeat an earlier row's {same}{others}.",
        action="Folds keep copies together, so that none is scored by a model that saw its twin."
        if task.times is None
        else REMOVE_COPIES,
    )


def missing(sample: Sample, earlier: Sequence[Finding] = ()) -> Iterator[Finding]:
    """Report informative and frequent missing values, except in columns reported as leaks."""
    known = {name for each in earlier if each.kind == "leak" for name in each.columns}
    gaps = pd.DataFrame(np.isnan(sample.matrix), columns=sample.features.columns)
    shares = gaps.loc[:, ~gaps.columns.isin(known)].mean()
    explained = _explained_by(gaps[shares.index[(shares > 0) & (shares < 1)]], sample)
    if len(explained):
        yield Finding(
            kind="missing",
            columns=tuple(explained.index),
            evidence={"explained": round(float(explained.iloc[0]), 3)},
            message=f"Whether a cell of {listed(list(explained.index))} is missing itself says "
            f"something of {sample.task.target!r}: up to {explained.iloc[0]:.0%} of its variance.",
            action="The pipelines learn from such gaps. Make sure that they arise in the same way "
            "in the rows to be predicted.",
        )
    shares = shares.drop(explained.index).sort_values(ascending=False, kind="stable")
    if len(many := shares[shares >= _NOTABLE_GAPS]):
        yield Finding(
            kind="missing",
            columns=tuple(many.index),
            evidence={"share": round(float(many.iloc[0]), 3)},
            message=f"Up to {many.iloc[0]:.0%} of the cells of {listed(list(many.index))} are "
            "missing.",
            action="Trees take gaps as they are. Other pipelines fill and mark them in each fold.",
        )


def _explained_by(gaps: pd.DataFrame, sample: Sample) -> pd.Series:
    """The share of a target's variance that each column's gaps explain, where it is clear."""
    targets = sample.targets[:, np.ptp(sample.targets, axis=0) > 0]
    if gaps.empty or not targets.size:
        return pd.Series(dtype=float)
    X, Y = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (gaps.to_numpy(), targets))
    explained = pd.Series(((X.T @ Y / len(X)) ** 2).max(axis=1), gaps.columns)
    chance = chdtrc(1, len(X) * explained) * X.shape[1] * Y.shape[1]
    is_clear = (chance < _CHANCE_OF_AN_ALARM) & (gaps.sum() >= _FEWEST_TO_LEARN)
    return explained[is_clear & (explained >= _LEAST_EXPLAINED)].sort_values(ascending=False)


def imbalance(sample: Sample, earlier: Sequence[Finding] = ()) -> Iterator[Finding]:
    """Report classes that have very few rows, or a small share of them."""
    task = sample.task
    if not task.classes:
        return
    counts = np.bincount(task.truth.y)
    rarest, share = task.classes[counts.argmin()], counts.min() / task.rows
    if len(rare := np.flatnonzero(counts < min(_FEWEST_TO_LEARN, counts.max() / 2))):
        yield Finding(
            kind="imbalance",
            columns=(task.target,),
            rows=tuple(task.row_numbers[np.isin(task.truth.y, rare)][:MOST_ROWS_LISTED].tolist()),
            evidence={"rare_classes": len(rare), "rarest_rows": int(counts.min())},
            message=f"There are under {_FEWEST_TO_LEARN} rows of "
            f"{listed([task.classes[each] for each in rare])}, too few to learn or to validate.",
            action="Every class keeps its probability. Add rows, or merge rare classes.",
        )
    elif share * len(counts) < _LOPSIDED:
        yield Finding(
            kind="imbalance",
            columns=(task.target,),
            evidence={"rarest_share": round(float(share), 4)},
            message=f"Only {share:.1%} of the rows are of the class {rarest!r}.",
            action=_advice_on_imbalance(task.metric),
        )


def _advice_on_imbalance(metric: Metric) -> str:
    if metric.threshold_rule:
        return "The metric gives that class its due."
    if metric.sample_size == "rows":
        label = metric.label[0].upper() + metric.label[1:]
        return f"{label} rewards ignoring it: consider --metric balanced_accuracy or f1."
    return "If labels are to name it more often, use --metric f1. Balanced accuracy does that too."
