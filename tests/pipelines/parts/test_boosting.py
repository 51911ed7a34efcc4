import numpy as np
import pytest

from pipelore.pipelines.build import build
from pipelore.pipelines.mutations import capped
from pipelore.pipelines.operators.models import catboost, lightgbm, xgboost
from pipelore.pipelines.operators.preparation import date_parts, text_topics
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import customers, task_of

LONG_AGO = 0.0


def fitted(pipeline, task, **options):
    model = build(pipeline, task.columns, task.problem, seed=0)
    return model.fit(task.features, task.truth.y, **options)


@pytest.mark.parametrize("problem", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("booster", [lightgbm, xgboost, catboost])
def test_boosting_that_is_cut_short_is_exactly_a_capped_pipeline(booster, problem):
    task = task_of(customers(problem, 4_200))
    pipeline = PipelineSpec((date_parts(), text_topics(), booster()))
    cut = fitted(pipeline, task, model__deadline=LONG_AGO)
    assert cut[-1].learner_.was_cut_
    again = fitted(capped(pipeline, cut[-1].learner_.best_iteration_), task)
    assert not again[-1].learner_.was_cut_
    method = "predict" if problem == "regression" else "predict_proba"
    np.testing.assert_array_equal(*(getattr(each, method)(task.features) for each in (cut, again)))


def test_a_small_table_is_never_cut_as_it_is_fitted_twice():
    pipeline = PipelineSpec((date_parts(), text_topics(), lightgbm()))
    model = fitted(pipeline, task_of(customers("regression")), model__deadline=LONG_AGO)
    assert not model[-1].learner_.was_cut_


def test_a_second_cap_replaces_the_first():
    pipeline = PipelineSpec((lightgbm(),))
    assert capped(capped(pipeline, 90), 40) == capped(pipeline, 40)
