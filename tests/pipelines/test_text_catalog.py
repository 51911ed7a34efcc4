import pickle
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, r2_score

from pipelore.pipelines.build import build, fit
from pipelore.pipelines.catalog import catalog, shipped
from pipelore.pipelines.mutations import Diagnosis, corrections, doubting_labels
from pipelore.pipelines.operators.text import SPARSE_MODELS
from pipelore.pipelines.registry import algorithms, can_run, describe, required_kinds
from pipelore.pipelines.search_space import Grammar, sketch_of
from pipelore.pipelines.text_catalog import TEXT_OPENING, TEXT_PIPELINES
from pipelore.tables.columns import Column
from tests.explaining.test_code import loaded, source_of
from tests.pipelines.test_search_space import completed
from tests.reviews import reviews
from tests.samples import task_of

PROBLEMS = ("binary", "multiclass", "regression")
SPARSE = [each for each in TEXT_PIPELINES if each.steps[-1].operator in SPARSE_MODELS]


def cases(pipelines, problems=PROBLEMS):
    """Those beyond the first few are left to the slow tests."""
    slow = dict.fromkeys((each.id for each in TEXT_PIPELINES[5:]), pytest.mark.slow)
    return [
        pytest.param(problem, each, id=f"{problem}-{each.id}", marks=slow.get(each.id, ()))
        for problem in problems
        for each in pipelines
        if can_run(each, problem)
    ]


def estimates(model, frame):
    return model.predict_proba(frame) if hasattr(model, "classes_") else model.predict(frame)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_only_a_table_with_text_is_offered_them_and_first(problem):
    assert not any(map(required_kinds, catalog(problem, {"numeric", "date"})))
    assert catalog(problem, {"numeric", "text"})[0] == TEXT_OPENING
    assert all(required_kinds(shipped()[each.id]) == {"text"} for each in TEXT_PIPELINES)
    assert len(set(map(describe, TEXT_PIPELINES))) == len(TEXT_PIPELINES)


@pytest.mark.parametrize(("problem", "pipeline"), cases(TEXT_PIPELINES))
def test_each_learns_predicts_a_row_alone_and_is_exported(problem, pipeline):
    seen, unseen = reviews(problem), reviews(problem, seed=1)
    unseen.loc[0, ["review", "shop"]] = None, "never seen"
    task = task_of(seen)
    model = fit(build(pipeline, task.columns, problem, 0), task.features, task.truth.y)
    together = estimates(model, unseen)
    if problem == "regression":
        assert r2_score(unseen["y"], together) > 0.65
    else:
        assert log_loss(unseen["y"], together) < 0.25
    alone = estimates(pickle.loads(pickle.dumps(model)), unseen.iloc[[3]])
    np.testing.assert_allclose(alone, together[[3]], rtol=1e-4, atol=1e-5)
    if problem != "binary":
        exported = loaded(source_of(pipeline, task))
        predict = exported.predict if problem == "regression" else exported.predict_proba
        np.testing.assert_allclose(predict(exported.fit(seen), unseen), together)


@pytest.mark.parametrize(("problem", "pipeline"), cases(SPARSE, ["binary"]))
def test_text_that_says_nothing_gives_modest_probabilities(problem, pipeline):
    frame, y = reviews(rows=800)[["review"]], np.random.default_rng(5).integers(0, 2, 800)
    model = fit(build(pipeline, [Column("review", "text")], problem, 0), frame[:400], y[:400])
    assert log_loss(y[400:], model.predict_proba(frame[400:])) < 0.73


@pytest.mark.parametrize(("problem", "pipeline"), cases(SPARSE, ["binary"]))
def test_heavy_rows_count_for_more(problem, pipeline):
    frame = reviews()
    is_wrong = np.arange(240) % 5 < 3
    y = (frame["y"] == "good") ^ is_wrong
    model = build(pipeline, [Column("review", "text")], problem, 0)
    fit(model, frame, y, weights=np.where(is_wrong, 0.01, 1))
    assert (model.predict(frame) == (frame["y"] == "good")).mean() > 0.9


@pytest.mark.parametrize("related", ["groups", "times"])
@pytest.mark.parametrize(("problem", "pipeline"), cases(SPARSE, ["binary"]))
def test_it_is_not_sure_of_new_authors_if_it_only_knew_the_old(problem, pipeline, related):
    random = np.random.default_rng(0)
    names = np.array(["".join(each) for each in random.choice(list("abcdefgh"), (300, 9))])
    authors = np.repeat(np.arange(300), 4)
    frame, y = pd.DataFrame({"note": names[authors]}), random.integers(0, 2, 300)[authors]
    model = build(pipeline, [Column("note", "text")], problem, 0)
    fit(model, frame[:800], y[:800], **{related: authors[:800]})
    assert log_loss(y[800:], model.predict_proba(frame[800:])) < 0.78


@pytest.mark.parametrize(("problem", "pipeline"), cases(TEXT_PIPELINES, ["multiclass"]))
def test_a_handful_of_rows_with_a_lone_class_is_enough(problem, pipeline):
    frame = pd.DataFrame({"note": ["好", "很好", "差", "很差", None, "?"]})
    model = build(pipeline, [Column("note", "text")], problem, 0)
    fit(model, frame, np.array([0, 0, 1, 1, 1, 2]))
    np.testing.assert_allclose(model.predict_proba(frame).sum(axis=1), 1)


@pytest.mark.parametrize("problem", ["binary", "regression"])
def test_stacking_copes_with_rows_that_all_have_one_target(problem):
    frame = reviews(rows=30)
    model = build(TEXT_PIPELINES[1], [Column("review", "text")], problem, 0)
    assert (fit(model, frame, np.ones(30, int)).predict(frame) == 1).all()


def test_every_correction_fits():
    task = task_of(reviews("regression", 60))
    sources = TEXT_OPENING, next(each for each in TEXT_PIPELINES if each not in SPARSE)
    corrected = [c for p in sources for d in get_args(Diagnosis) for _, c in corrections(p, d)]
    for pipeline in {
        each.id: each for each in (*corrected, *map(doubting_labels, sources))
    }.values():
        model = fit(build(pipeline, task.columns, "regression", 0), task.features, task.truth.y)
        assert np.isfinite(model.predict(task.features)).all()


def test_after_a_timeout_the_characters_are_left_out():
    [(_, quicker)] = corrections(TEXT_OPENING, "timeout")
    assert "n-grams (characters 0)" in describe(quicker)


def test_tree_search_stacks_other_models_on_the_n_grams():
    rules = Grammar("binary", ["text"], False, algorithms())
    pipeline = rules.pipeline_of(completed(rules, lambda decision: decision.choices[0]))
    assert "n-gram model's scores" in describe(pipeline)
    assert rules.pipeline_of(completed(rules, lambda d: sketch_of(pipeline)[d.name])) == pipeline
