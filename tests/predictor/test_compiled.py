"""Compiled pipelines, packed forests and plain rows give what the pipelines themselves give."""

import pickle
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from pipelore.features.feature import Feature
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.catalog import general
from pipelore.pipelines.operators import features as f
from pipelore.pipelines.operators import preparation as p
from pipelore.pipelines.operators.models import extra_trees, linear, random_forest
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.compiled.arrays import RowArrays
from pipelore.predictor.compiled.graph import PipelineGraph
from pipelore.predictor.compiled.plain_cells import PlainCells
from pipelore.predictor.model import predict_with
from pipelore.tables.columns import Column, parse_columns, with_known_spellings
from tests.samples import customers, task_of


def table(problem, rows, seed):
    """New rows have gaps, new labels and other spellings everywhere."""
    random, frame = np.random.default_rng(seed), customers(problem, rows, seed)
    frame["town"] = [f"Town {n}" for n in random.zipf(1.3, rows) % (90 + seed)]
    frame["farads"], frame["rooms"] = (
        1e-13 * random.random(rows),
        random.integers(5 + seed, size=rows),
    )
    if seed:
        frame["plan"] = frame["plan"].str.upper().where(random.random(rows) < 0.3, frame["plan"])
        frame = frame.astype({"active": float}).mask(random.random(frame.shape) < 0.1)
    return frame


def one_for_each_step(problem):
    """Catalog pipelines that have every kind of step between them."""
    seen, chosen = set(), []
    for pipeline in general(problem):
        if not seen.issuperset(names := {step.operator for step in pipeline.steps}):
            seen |= names
            chosen.append(pipeline)
    return chosen


def fitted(spec, task, rows=slice(None), features=()):
    made = build(spec, task.columns, task.problem, 0, None, features, task.spare, len(task.classes))
    return pickle.loads(pickle.dumps(fit(made, task.inputs[rows], task.truth.y[rows])))


def assert_same(pipelines, task, new):
    graph = PipelineGraph(task.columns, pipelines, len(task.classes))
    frame = parse_columns(task.columns, new)
    assert graph.outputs.keys() == pipelines.keys()
    for rows in (frame, frame.iloc[[3]]):
        estimates = graph.estimates(RowArrays.of(rows), tuple(pipelines))
        for (name, pipeline), own in zip(pipelines.items(), estimates, strict=True):
            expected = predict_with(pipeline, rows, len(task.classes))
            assert own == pytest.approx(expected, rel=1e-5, abs=1e-7), name
    return graph


@pytest.mark.slow
@pytest.mark.parametrize("problem", ["multiclass", "regression"])
@pytest.mark.filterwarnings("ignore")
def test_every_step_of_the_catalog_is_compiled(problem):
    task = task_of(table(problem, 300, 0))
    pipelines = {each.id: fitted(each, task) for each in one_for_each_step(problem)}
    assert_same(pipelines, task, table(problem, 200, 1))


def test_derived_features_are_compiled_and_what_pipelines_share_is_done_once():
    task = task_of(table("binary", 400, 0))
    part = Feature("last_part", ("town",))
    features = (
        *(part, Feature("target_mean", (part,)), Feature("cross", ("plan", "rooms"))),
        *(Feature("minus_group_mean", ("spend", "plan")), Feature("ratio", ("age", "rooms"))),
        Feature("weekday", ("joined",)),
    )
    steps = p.date_parts(), p.target_means(fewest_levels=20), p.impute(), p.one_hot(most_levels=3)
    plain = PipelineSpec((*steps, p.squash(), linear())).enriched
    other = PipelineSpec((*steps, f.value_counts(), extra_trees(trees=5))).enriched
    pipelines = {"a": fitted(plain, task, features=features)}
    alone = len(assert_same(pipelines, task, table("binary", 200, 1))._nodes)
    pipelines["b"] = fitted(other, task, features=features)
    assert len(assert_same(pipelines, task, table("binary", 200, 1))._nodes) == alone + 2
    pipelines["c"] = fitted(plain, task, slice(250), features[1:])
    assert_same(pipelines, task, table("binary", 200, 1))


@pytest.mark.parametrize("problem", ["multiclass", "regression"])
@pytest.mark.parametrize("model", [extra_trees(trees=9), random_forest(trees=9, leaf=200)])
@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
def test_a_saved_forest_is_smaller_and_predicts_the_same(problem, model):
    task, new = task_of(table(problem, 300, 0)), table(problem, 200, 1)
    pipeline = build(PipelineSpec((p.date_parts(), model)), task.columns, problem, 0)
    learner = fit(pipeline, task.features, task.truth.y)[-1].learner_
    saved, count = pickle.loads(pickle.dumps(pipeline)), len(task.classes)
    assert predict_with(saved, new, count) == pytest.approx(
        predict_with(pipeline, new, count), abs=1e-5
    )
    assert len(pickle.dumps(learner)) < len(pickle.dumps(learner.forest_)) / 4


COLUMNS = (
    Column("number", "numeric", sentinels=(-999.0,)),
    Column("share", "numeric", percent="percentages"),
    Column("truth", "boolean", "words"),
    Column("day", "date"),
    Column("label", "categorical", merges_variants=True),
    Column("key", "identifier", digits=4),
)
CELLS = [
    *(None, np.nan, pd.NA, pd.NaT, "", "NA", "None", True, 7, 7.0, 0.5, -999, np.inf, 10**400),
    *("7", "7.0", "0007", "12345", "1,5", "Yes", "maybe", " a", "a", "A", "ab-1.0", "a  b", [1]),
    *("2021-03-04", "2021-03-04T05:06:07.250", "2021-13-04", "2021-03-04T05:06+01:00", "3/4/21"),
    *(datetime(1931, 3, 4, 5), pd.Timestamp("2021-03-04 05:06"), np.float32(0.1), np.int64(7)),
]


@pytest.mark.parametrize("column", COLUMNS, ids=lambda each: each.name)
def test_a_plain_cell_is_parsed_as_the_full_parser_does_it(column):
    known = {"label": {"a", "7"}}
    reader, plain = PlainCells([column], known), 0
    for cell in CELLS:
        if (quick := reader.parse([[cell]])) is not None:
            cells = pd.DataFrame({column.name: pd.Series([cell], dtype=object).infer_objects()})
            parsed = with_known_spellings([column], parse_columns([column], cells), known)
            np.testing.assert_equal(quick.cells(0), RowArrays.of(parsed).cells(0), repr(cell))
            plain += 1
    assert plain > 4


def test_other_spellings_and_new_labels_need_no_frame():
    reader = PlainCells(COLUMNS[4:5], {"label": {"New York"}})
    rows = reader.parse([[each] for each in ("NEW YORK ", "St. Louis", "N/A", "St. Louis")])
    np.testing.assert_equal(rows.cells(0), ["New York", "St. Louis", np.nan, "St. Louis"])
    assert reader.unseen(rows) == [(1, "label", "St. Louis"), (3, "label", "St. Louis")]
