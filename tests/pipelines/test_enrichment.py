import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from pipelore.features.feature import Feature
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.catalog import QUICKEST, REFERENCE
from pipelore.pipelines.mutations import capped, corrections
from pipelore.pipelines.registry import describe
from tests.features.samples import everything, loans, offered, rows_of
from tests.samples import task_of

MARGIN = Feature("difference", ("income", "outgoings"))


def fitted(task, *features, rows=slice(None)):
    facts = task.columns, task.problem, 0, None, features, task.spare, len(task.classes)
    built = build(REFERENCE.enriched, *facts)
    return fit(built, task.inputs.iloc[rows], task.truth.y[rows])


def derived(pipeline, cells):
    return pipeline["features"].transform(cells)[list(pipeline["features"].expressions)]


def test_twins_differ_by_their_first_step_alone():
    assert REFERENCE.enriched.plain == REFERENCE == REFERENCE.plain
    assert REFERENCE.enriched.enriched.id == REFERENCE.enriched.id != REFERENCE.id
    task = task_of(loans())
    assert "features" not in dict(
        build(REFERENCE, task.columns, "regression", 0, None, [MARGIN]).steps
    )


@pytest.mark.parametrize("diagnosis", ["timeout", "overfit", "underfit", "bad_input"])
def test_a_correction_of_an_enriched_pipeline_is_the_twin_of_the_plain_ones(diagnosis):
    plain = [(name, each.enriched) for name, each in corrections(REFERENCE, diagnosis)]
    assert list(corrections(REFERENCE.enriched, diagnosis)) == plain != []
    assert capped(REFERENCE.enriched, 9) == capped(REFERENCE, 9).enriched


def test_no_column_is_mistaken_for_a_derived_one_of_its_name():
    frame = loans()
    pipeline = fitted(task_of(frame), MARGIN)
    expected = pipeline.predict(frame)
    assert np.corrcoef(expected, frame["y"])[0, 1] > 0.95
    with_extra = frame.assign(**{"income - outgoings": 7.0})
    np.testing.assert_array_equal(pipeline.predict(with_extra), expected)

    frame = frame.rename(columns={"age": "income - outgoings"})
    np.testing.assert_array_equal(fitted(task_of(frame), MARGIN).predict(frame), expected)


def test_the_description_names_them_beside_the_model():
    model, steps = describe(REFERENCE).split(" after ")
    assert describe(REFERENCE.enriched) == f"{model} with derived features after {steps}"


def test_it_takes_an_array_and_can_be_cloned():
    frame = loans().set_axis([0, 1, 2, 3, "y"], axis=1)
    X, y = frame.iloc[:, :4].to_numpy(), frame["y"]
    pipeline = fitted(task_of(frame), Feature("difference", ("0", "1")))
    np.testing.assert_array_equal(clone(pipeline).fit(X, y).predict(X), pipeline.predict(frame))


def test_a_feature_is_about_its_own_class_where_another_is_missing():
    frame = pd.DataFrame({"shop": list("pqrs") * 30, "y": list("abcd") * 30})
    feature, task = Feature("target_mean", ("shop",), label=2), task_of(frame)
    pipeline = fitted(task, feature, rows=np.flatnonzero(task.truth.y > 0))
    assert derived(pipeline, frame[:4]).to_numpy().argmax() == 2
    for labels in (frame["y"], task.truth.y + 1):
        assert derived(clone(pipeline).fit(frame, labels), frame[:4]).to_numpy().argmax() == 2


def test_a_variant_of_a_label_is_that_label_alone_and_in_a_batch():
    frame = loans(100).assign(shop=["Ash - Elm", "Fir - Oak", "Yew", "Yew"] * 25)
    pipeline = fitted(task_of(frame), Feature("frequency", ("shop",)), Feature("length", ("shop",)))
    new = frame[:3].assign(shop=["ash-elm", "ash-elm", "Ash - Elm"])
    assert derived(pipeline, new).to_numpy().tolist() == [[25, 9]] * 3
    assert derived(pipeline, new[:1]).to_numpy().tolist() == [[25, 9]]


def test_a_fitted_step_holds_no_rows_that_it_does_not_need():
    task = task_of(everything(3_000))
    part = Feature("first_part", ("guest",))
    pipeline = fitted(task, Feature("frequency", (part,)), Feature("target_mean", ("away",)))
    assert len(pickle.dumps(pipeline["features"].fitted_)) < 3_000


def test_a_model_on_one_feature_of_each_recipe_predicts_odd_rows_alone_as_in_a_batch():
    frame = everything()
    features = {each.recipe: each for each in offered(rows_of(frame))}.values()
    task = task_of(frame)
    built = build(
        QUICKEST.enriched, task.columns, task.problem, 0, None, list(features), task.spare
    )
    pipeline = pickle.loads(pickle.dumps(fit(built, task.inputs, task.truth.y)))
    new = everything(5, seed=1).astype(object)
    new.iloc[0], new.iloc[1] = None, ""
    new.loc[2, ["guest", "seat", "price_a", "to_lat"]] = "na, (\0", "007-1e5/true", 1e300, -1e300
    new.loc[3, ["guest", "seat", "price_b"]] = "na, (\0x", "7-1.0/TRUE", np.inf
    alone = [pipeline.predict(new[row : row + 1])[0] for row in range(5)]
    assert pipeline.predict(new).tolist() == pytest.approx(alone)
