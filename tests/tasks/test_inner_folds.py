"""Inner folds keep groups together and train on the past, in every part that has them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from pipelore.pipelines.build import build, fit
from pipelore.pipelines.mutations import capped
from pipelore.pipelines.operators import features, models, preparation
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.inner_folds import cross_folds, inner_folds, leave_one_out_weights
from tests.samples import task_of

pytestmark = pytest.mark.filterwarnings("ignore")
DENSE = preparation.impute(), preparation.standardise(), preparation.one_hot()


def built(frame, *steps):
    task = task_of(frame)
    return build(PipelineSpec(steps), task.columns, task.problem, seed=0)


@pytest.mark.parametrize("seed", range(30))
def test_no_fold_splits_a_group_or_trains_on_the_future(seed):
    random = np.random.default_rng(seed)
    groups = random.integers(0, random.choice([3, 20, 300]), 200) if seed % 3 else None
    times = random.integers(0, random.choice([2, 5, 1_000]), 200) if seed % 3 != 1 else None
    y = random.normal(size=200)
    tuning = inner_folds(y, groups, times, classify=False, seed=seed, parts=5, used=2)
    crossed = cross_folds(200, groups, times, seed=seed, parts=10)
    for train, held_out in [*tuning, *crossed]:
        assert groups is None or set(groups[train]).isdisjoint(groups[held_out])
        assert times is None or (times[train] < times[held_out].min()).all()
    scored = np.concatenate([held_out for _, held_out in crossed])
    assert len(set(scored)) == len(scored) >= (200 if times is None else 80)


def test_a_class_that_appears_late_is_still_trained_on():
    y = np.r_[np.arange(97) % 2, 2, 2, 2]
    folds = inner_folds(y, None, np.arange(100), classify=True, seed=0, parts=4, used=4)
    assert [set(y[train]) for train, _ in folds] == [{0, 1, 2}] * 4


def test_a_few_copies_are_left_out_of_leave_one_out_unless_they_are_a_whole_class():
    groups = np.r_[0, 0, np.arange(1, 9)]
    weights = leave_one_out_weights(np.arange(10) % 2, groups, None, classify=True)
    assert weights.tolist() == [0, 0, *[1.25] * 8]
    assert leave_one_out_weights((groups == 0).astype(int), groups, None, classify=True) is None


def patients(seed):
    """Ten visits each. The measurements tell who the patient is, and nothing of the target."""
    random, groups = np.random.default_rng(seed), np.repeat(np.arange(40), 10)
    X = random.normal(size=(40, 30))[groups] + 0.05 * random.normal(size=(400, 30))
    return pd.DataFrame(X).add_prefix("x").assign(y=random.permutation(40)[groups] % 2), groups


@pytest.mark.parametrize("relation", ["groups", "times"])
@pytest.mark.parametrize(
    "steps",
    [
        (models.lightgbm(rate=0.3),),
        (models.linear(),),
        (models.least_squares(),),
        (models.kernel_ridge(landmarks=100),),
        (models.svm(),),
        (models.neighbours(),),
        (models.random_forest(trees=20),),
        (models.mlp(width=16, steps=100, rate=0.02, penalty=0.01),),
        (features.linear_scores(), models.linear()),
        (features.neighbour_votes(), models.linear()),
        (features.forest_scores(), models.linear()),
    ],
    ids=lambda steps: steps[0].operator,
)
def test_a_learner_is_not_made_confident_by_related_rows(steps, relation):
    (seen, groups), (unseen, _) = patients(0), patients(1)
    model = fit(built(seen, *DENSE, *steps), seen, seen["y"], **{relation: groups})
    blind = fit(built(seen, *DENSE, *steps), seen, seen["y"])
    honest, flattered = (log_loss(unseen["y"], m.predict_proba(unseen)) for m in (model, blind))
    assert honest < 0.9 * flattered


@pytest.mark.parametrize("relation", ["groups", "times"])
def test_a_sparse_model_of_values_is_penalised_for_new_groups(relation):
    seen, groups = patients(0)
    seen["y"] = np.random.default_rng(0).normal(size=40)[groups]
    alphas = [
        fit(built(seen, *DENSE, models.sparse_linear()), seen, seen["y"], **given)[
            -1
        ].learner_.model_.alpha_
        for given in ({relation: groups}, {})
    ]
    assert alphas[0] > 10 * alphas[1]


def encoded(frame, **related):
    encoder = built(frame, preparation.target_means(), models.lightgbm())
    read = encoder["columns"].fit_transform(frame)
    return encoder["target_means"].fit_transform(read, frame["y"], **related).iloc[:, 0]


def test_target_encoding_tells_a_row_nothing_of_its_own_group():
    groups = np.repeat(np.arange(30), 10)
    frame = pd.DataFrame({"ward": [f"w{each}" for each in groups], "y": groups * 1.5})
    assert encoded(frame, groups=groups).tolist() == pytest.approx([frame["y"].mean()] * 300)


def test_target_encoding_tells_a_row_nothing_of_later_ones():
    shop, times = np.tile(["a", "b", "c"], 100), np.arange(300)
    frame = pd.DataFrame({"shop": shop, "y": 9.5 * ((shop == "a") & (times >= 150)) + times / 1e4})
    means = encoded(frame, times=times)
    assert np.ptp(means[:150]) < 0.01
    assert means[297] > means[298] + 2


@pytest.mark.parametrize("model", [models.lightgbm(rate=0.3), models.mlp(width=32, steps=300)])
def test_the_latest_rows_are_learned_from_after_they_chose_when_to_stop(model):
    random, times = np.random.default_rng(0), np.arange(4_200)
    x, is_new = random.normal(size=4_200), (times > 3_900) & (times % 2 == 0)
    frame = pd.DataFrame({"x": x, "new": is_new, "y": x + 3 * is_new})
    fitted = fit(built(frame, *DENSE, model), frame, frame["y"], times=times)
    assert (fitted.predict(frame) - x)[is_new].mean() > 1


def test_boosting_in_time_that_is_cut_short_is_exactly_a_capped_pipeline():
    x = np.random.default_rng(0).normal(size=4_200)
    frame, times = pd.DataFrame({"x": x, "y": np.sin(3 * x)}), np.arange(4_200)
    cut = fit(built(frame, models.lightgbm()), frame, frame["y"], times=times, deadline=0.0)
    assert cut[-1].learner_.was_cut_
    steps = capped(PipelineSpec((models.lightgbm(),)), cut[-1].learner_.best_iteration_).steps
    again = fit(built(frame, *steps), frame, frame["y"], times=times)
    np.testing.assert_array_equal(cut.predict(frame), again.predict(frame))


@pytest.mark.parametrize("seed", range(6))
def test_a_dozen_rows_of_few_groups_and_times_break_no_part(seed):
    random = np.random.default_rng(seed)
    y = np.r_[np.zeros(6), np.ones(5), 2] if seed % 2 else random.normal(size=12)
    frame = pd.DataFrame({"x": random.normal(size=12), "shop": list("abc") * 4, "y": y})
    related = {
        "groups": random.integers(0, 1 + seed % 3, 12) if seed != 4 else None,
        "times": np.sort(random.integers(0, 1 + seed // 2, 12)),
    }
    first = features.kernel_scores(), features.neighbour_votes(), preparation.target_means()
    for model in (
        *(models.lightgbm(rate=0.5), models.sparse_linear(), models.kernel_ridge()),
        *(models.svm(), models.neighbours(), models.mlp(width=4, steps=20)),
    ):
        pipeline = fit(built(frame, *first, *DENSE, model), frame, y, **related)
        assert np.isfinite(pipeline.predict(frame)).all()
