"""Small made-up tables, and made-up graphs whose right answers can be checked by eye."""

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec import structs

from pipelore.kg.pipeline_records import pipeline_record
from pipelore.kg.records import (
    Batch,
    OperatorRecord,
    Outcome,
    PipelineRecord,
    TableRecord,
    TaskRecord,
)
from pipelore.pipelines.catalog import catalog, specialised
from pipelore.pipelines.registry import describe, operators
from pipelore.tables.table import read_table
from pipelore.tasks.definition import define_task
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task import TaskOptions

PROTOCOL = Protocol(scheme="folds", folds=3, rows=1_500, seed=0)


def customers(problem="binary", rows=200, seed=0):
    """Numbers with gaps, a category, a boolean and a date. The target `y` follows from two."""
    random = np.random.default_rng(seed)
    spend, plan = random.normal(size=rows), random.choice(["basic", "plus", "pro"], rows)
    signal = 2 * spend + 1.5 * (plan == "pro") + 0.4 * random.normal(size=rows)
    targets = {
        "binary": np.where(signal > 1, "yes", "no"),
        "multiclass": np.array(["low", "mid", "high"])[np.digitize(signal, [-0.5, 1.5])],
        "regression": 50 + 5 * signal,
    }
    return pd.DataFrame(
        {
            "spend": spend,
            "age": np.where(random.random(rows) < 0.1, np.nan, random.integers(18, 80, rows)),
            "plan": plan,
            "active": random.random(rows) < 0.5,
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.permutation(rows), "D"),
            "y": targets[problem],
        }
    )


def unpacked(file):
    """The content of a file that may be compressed, by its ending."""
    return pa.input_stream(file).read()


def task_of(frame, target="y", **options):
    return define_task(read_table(frame), TaskOptions(target=target, **options))


def regression_pipelines(count):
    return {pipeline.id: pipeline for pipeline in catalog("regression")[:count]}


def task_record(name, profile=None, **fields):
    defaults = {"target": "y", "problem": "regression", "rows": 1_500, "features": {}}
    return TaskRecord(id=name, table=name, name=name, profile=profile or {}, **defaults | fields)


def outcome(task, pipeline, loss, protocol=PROTOCOL, **fields):
    """A complete outcome whose RMSE is `loss` on every fold, or the given one on each."""
    by_fold = tuple(map(float, np.broadcast_to(loss, protocol.folds)))
    defaults = {"status": "complete", "scores": {"rmse": by_fold}, "fit_seconds": 3.0}
    return Outcome(
        task=task, pipeline=pipeline, protocol=protocol.id, source="test", **defaults | fields
    )


def solved(losses, profiles=None):
    """Regression tasks, each a family. `losses[name]` follows the catalog; None is unmeasured."""
    pipelines = regression_pipelines(max(map(len, losses.values())))
    return Batch(
        tables=[TableRecord(id=n, name=n, family=n, rows=1_500, columns={}) for n in losses],
        tasks=[task_record(name, (profiles or {}).get(name)) for name in losses],
        operators=[
            OperatorRecord(name=each.name, stage=each.stage, algorithm=each.algorithm)
            for each in operators().values()
        ],
        pipelines=[
            PipelineRecord(id=id, description=describe(pipeline), steps=pipeline.steps)
            for id, pipeline in pipelines.items()
        ],
        protocols=[PROTOCOL],
        outcomes=[
            outcome(name, id, loss)
            for name, row in losses.items()
            for id, loss in zip(pipelines, row, strict=False)
            if loss is not None
        ],
    )


def two_worlds(tasks=40):
    """Of 12 pipelines, the first wins where the probe is low and the second where it is high."""
    random = np.random.default_rng(0)
    losses, profiles = {}, {}
    for number in range(tasks):
        name, is_high = f"task {number}", number % 2
        losses[name] = list(2 + 0.05 * random.normal(size=(12, 3)) - np.eye(12)[is_high, :, None])
        profiles[name] = {
            "probe_telling": is_high + 0.1 * random.normal(),
            "idle": random.normal(),
            "log_columns": 2.3,
        }
    return solved(losses, profiles)


def text_tasks(winners, profiles=None):
    """For each of the `winners`, a task of text alone. On all, general pipelines are far behind."""
    names = [f"text {number}" for number in range(len(winners))]
    usual = {"share_text": 1.0, "log_columns": 0.0}
    profiles = {name: usual | (profiles[n] if profiles else {}) for n, name in enumerate(names)}
    batch = solved(dict.fromkeys(names, [3.0] * 4), profiles)
    batch.tasks = [structs.replace(task, features={"review": "text"}) for task in batch.tasks]
    for pipeline in specialised("regression", {"text"}):
        batch.pipelines.append(pipeline_record(pipeline))
        pairs = zip(names, winners, strict=True)
        batch.outcomes += [outcome(n, pipeline.id, 1.0 if w == pipeline else 2.0) for n, w in pairs]
    return batch
