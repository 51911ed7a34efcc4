"""Give a raw or related set to AutoGluon, OpenFE or featuretools, prepared as their users would."""

import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import sitting
from benchmarks.contest import BlindGraph, Exam
from benchmarks.entrants import TARGET
from benchmarks.rich_sets import RichSet
from benchmarks.timing import usage_of
from pipelore.tables.names import clean_names
from pipelore.tables.table import read_table

_OPENFE_SHARES = 1, 0.25, 0  # of its candidates, in turn until a try ends
_OPENFE_STOPPED_AFTER_BUDGETS = 2


def typed(frame: pd.DataFrame) -> pd.DataFrame:
    """Dates become datetimes, and numbers that were written as text become numbers."""
    parsed, frame = read_table(frame).frame, frame.copy()
    for name, cleaned in zip(frame, clean_names(list(frame)), strict=True):
        values = parsed.get(cleaned, frame[name]).set_axis(frame.index)
        if values.dtype.kind == "M":
            is_in_range = values.between("1678-01-01", "2262-01-01")
            frame[name] = values.where(is_in_range).dt.as_unit("ns")
        elif frame[name].dtype.kind == "O":
            is_numeric = values.dtype.kind in "biuf"
            frame[name] = values.astype(float) if is_numeric else frame[name].astype(object)
    return frame


def prepared(rich_set: RichSet, exam: Exam) -> Exam:
    """With typed columns, and no gap in the time or the group, which AutoGluon would refuse."""
    rows = typed(_unlabelled(exam))
    if name := rich_set.time:
        rows[name] = rows[name].fillna(rows[name].min())
    elif (name := rich_set.group) and rows[name].hasnans:
        rows[name] = rows[name].astype(str).fillna("missing").astype(object)
    return _with_inputs(exam, rows)


def autogluon(
    rich_set: RichSet, exam: Exam, budget: int, graph: BlindGraph, python: str
) -> dict[str, Any]:
    """Bagged, on folds that follow the split, or on its default folds if it fails on those."""
    result = sitting.measure("autogluon_bagged", exam, budget, graph, python, rich_set.flags)
    if result["loss"] is None and rich_set.flags:
        result = sitting.measure("autogluon_bagged", exam, budget, graph, python)
        result["fallback"] = "random folds"
    return result


def openfe(rich_set: RichSet, exam: Exam, budget: int, python: str) -> dict[str, Any]:
    """If it fails or hangs, it gets the whole budget again for fewer candidates, and then none."""
    for share in _OPENFE_SHARES:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            exam.train.to_parquet(folder / "train.parquet")
            exam.test.drop(columns=TARGET).to_parquet(folder / "test.parquet")
            command = [python, "-m", "benchmarks.openfe_peer", folder, exam.problem, budget, share]
            try:
                usage = usage_of(
                    [*command, *rich_set.flags], _OPENFE_STOPPED_AFTER_BUDGETS * budget
                )
                # OpenFE can exit with the status 0 after an error.
                result = json.loads((folder / "facts.json").read_text())
            except (RuntimeError, TimeoutError, FileNotFoundError) as error:
                print(error, file=sys.stderr)
                continue
            if share < 1:
                result["fallback"] = "fewer candidates" if share else "plain LightGBM"
            loss = exam.loss(np.load(folder / "predicted.npy"))
            return {"loss": loss, "seconds": usage.seconds, "stolen": usage.stolen, **result}
    return {"loss": None}


def with_featuretools(rich_set: RichSet, exam: Exam, python: str) -> tuple[Exam, dict[str, Any]]:
    """The exam with the columns that featuretools derives, for which it has no time limit."""
    rows = _unlabelled(exam)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(rich_set.file.with_name("schema.json"), folder)
        rows.assign(**{TARGET: exam.train[TARGET]}).to_parquet(folder / rich_set.file.name)
        for file in rich_set.related:
            typed(pd.read_parquet(file)).to_parquet(folder / file.name)
        usage = usage_of([python, "-m", "benchmarks.featuretools_peer", folder])
        features = pd.read_parquet(folder / "features.parquet")
    facts = {"deriving": usage.seconds, "kept": features.shape[1]}
    return _with_inputs(exam, rows.join(features)), facts


def _unlabelled(exam: Exam) -> pd.DataFrame:
    """The training rows and then the test rows."""
    return pd.concat([exam.train, exam.test], ignore_index=True).drop(columns=TARGET)


def _with_inputs(exam: Exam, rows: pd.DataFrame) -> Exam:
    train, test = (
        inputs.reset_index(drop=True).assign(**{TARGET: part[TARGET]})
        for inputs, part in (
            (rows[: len(exam.train)], exam.train),
            (rows[len(exam.train) :], exam.test),
        )
    )
    return replace(exam, train=train, test=test, related=())
