import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, make_scorer

from pipelore.errors import PipeloreError
from pipelore.executor.ensemble.blend import Bounds, fit_blend
from pipelore.executor.trials.trial import with_scorer
from pipelore.executor.workers.jobs import Fit
from pipelore.tasks.protocol import loss_under
from pipelore.tasks.splits import split
from tests.samples import customers
from tests.tasks.given import given_task


def scored(scoring, problem="binary", rows=200, **options):
    return given_task(customers(problem, rows), metric=scoring, **options)


def missed_cost(y, predicted):
    return float(np.sum(10 * ((y == "yes") & (predicted == "no")) + (y != predicted)))


@pytest.mark.parametrize(
    ("scoring", "problem", "name"),
    [
        (get_scorer("roc_auc"), "binary", "roc_auc"),
        ("roc_auc_ovr", "multiclass", "roc_auc"),
        ("neg_log_loss", "multiclass", "log_loss"),
        ("f1_macro", "multiclass", "f1"),
        ("f1_macro", "binary", "f1_macro"),
        ("recall_macro", "multiclass", "balanced_accuracy"),
        (make_scorer(sk.accuracy_score), "binary", "accuracy"),
        (make_scorer(sk.fbeta_score, beta=1, pos_label="no"), "binary", "f1"),
        (make_scorer(sk.mean_absolute_error, greater_is_better=False), "regression", "mae"),
        ("neg_root_mean_squared_error", "regression", "rmse"),
        (get_scorer("matthews_corrcoef"), "multiclass", "mcc"),
        ("precision_macro", "multiclass", "precision"),
        ("neg_brier_score", "binary", "brier"),
        (
            make_scorer(sk.mean_pinball_loss, alpha=0.9, greater_is_better=False),
            "regression",
            "pinball:0.9",
        ),
    ],
)
def test_a_scorer_that_equals_one_of_our_metrics_becomes_it(scoring, problem, name):
    task = scored(scoring, problem)
    assert task.metric.name == name
    assert split(task, folds=3, seed=0).protocol.best_score is None
    if name == "f1" and problem == "binary":
        assert task.classes[task.truth.positive] == "no"


@pytest.mark.parametrize(
    ("scoring", "problem"),
    [
        (make_scorer(sk.cohen_kappa_score, weights="quadratic"), "multiclass"),  # of words
        ("f1_weighted", "multiclass"),
        ("roc_auc_ovo", "multiclass"),
        ("explained_variance", "regression"),
        ("neg_mean_squared_error", "regression"),
    ],
)
def test_one_that_only_resembles_it_does_not(scoring, problem):
    assert scored(scoring, problem).metric.is_scorer


def by_plan(estimator, X, y):
    """The accuracy on the worst plan."""
    parts = (X["plan"] == plan for plan in X["plan"].unique())
    return min(estimator.score(X[rows], y[rows]) for rows in parts)


@pytest.mark.parametrize(
    ("scoring", "problem", "sign"),
    [
        (make_scorer(sk.fbeta_score, beta=2, pos_label="no"), "binary", 1),
        (make_scorer(missed_cost, greater_is_better=False), "binary", -1),
        (
            make_scorer(
                sk.hinge_loss, greater_is_better=False, response_method="decision_function"
            ),
            "binary",
            -1,
        ),
        (
            make_scorer(
                sk.brier_score_loss,
                greater_is_better=False,
                response_method="predict_proba",
                pos_label="no",
            ),
            "binary",
            -1,
        ),
        (get_scorer("top_k_accuracy"), "multiclass", 1),
        (by_plan, "multiclass", 1),
    ],
)
def test_the_score_is_scikit_learns_with_the_functions_own_sign(scoring, problem, sign):
    class OnSpend(LogisticRegression):
        def decision_function(self, X):
            return super().decision_function(X[["spend"]])

    frame, task = customers(problem), scored(scoring, problem)
    X, y = frame.drop(columns="y"), frame["y"]
    model = OnSpend().fit(X[["spend"]], y)
    places = [model.classes_.tolist().index(label) for label in task.classes]
    rows = np.arange(50, 170)
    ours = task.metric.compute(task.truth[rows], model.predict_proba(X)[rows][:, places])
    assert ours == pytest.approx(sign * scoring(model, X.iloc[rows], y.iloc[rows]))
    assert task.metric.higher_is_better == (sign > 0)
    assert task.metric.loss(ours) > 0


def test_it_sees_the_users_labels_index_and_weights():
    seen = []

    def spy(y, predicted, sample_weight=None):
        seen.append((y, predicted, sample_weight))
        return np.mean(y == predicted)

    frame = customers().set_axis(np.arange(200) * 2 + 7)
    frame["y"] = frame["y"].map({"yes": 30, "no": 4})
    weights = np.arange(200.0)
    task = given_task(frame, weights, metric=make_scorer(spy))
    task.metric.compute(task.truth[:5], np.eye(2)[task.truth.y[:5]])
    y, predicted, given = seen[-1]
    assert y.equals(frame["y"].iloc[1:6])
    assert predicted.tolist() == y.tolist()
    assert given.tolist() == [1, 2, 3, 4, 5]
    assert "takes no sample_weight" in scored(by_plan, weights=weights).notices[-1]


@pytest.mark.parametrize(
    ("scoring", "problem", "message"),
    [
        (make_scorer(sk.mean_squared_error), "regression", "Pass greater_is_better=False"),
        (lambda e, X, y: sk.mean_squared_error(y, e.predict(X)), "regression", "the negative"),
        (get_scorer("precision"), "binary", "pos_label=1 is not a valid label"),
        (get_scorer("neg_log_loss"), "regression", "fails on this task"),
        (lambda e, X, y: e.coef_.sum(), "regression", "an estimator that only predicts"),
        (lambda e, X, y: e.score(X.assign(age=0), y), "regression", "predicts changed rows"),
        (lambda e, X, y: {"r2": e.score(X, y)}, "regression", "one number"),
        (lambda e, X, y: e.score(X, y) * np.nan, "regression", "returns nan"),
        (lambda e, X, y: 1.0, "binary", "never asks"),
        ("rocauc", "binary", "Did you mean 'roc_auc'"),
    ],
)
def test_a_scorer_that_cannot_be_honoured_is_refused(scoring, problem, message):
    with pytest.raises(PipeloreError, match=message):
        scored(scoring, problem)


def test_a_pipeline_that_makes_the_scorer_fail_on_one_fold_has_no_score():
    def picky(y, predicted):
        if predicted.max() > 1_000:
            raise OverflowError("too large")
        return -np.abs(y - predicted).mean()

    task = scored(make_scorer(picky), "regression")
    splits = split(task, folds=2, seed=0)

    def scores(*errors):
        made = (task.truth.y[f.validation] + e for f, e in zip(splits.folds, errors, strict=True))
        fits = [Fit(each, {"mae": 0.0}, None, 0, 0, 0, None) for each in made]
        return [each.scores[task.metric.name] for each in with_scorer(task, splits, fits)]

    assert scores(1, 2) == pytest.approx([-1, -2])
    assert scores(1, 5_000) == [None, None]
    assert task.metric.compute.last_error == "OverflowError: too large"


def test_each_scorer_has_its_own_protocol():
    def protocol(beta):
        task = scored(make_scorer(lambda y, p: sk.fbeta_score(y, p, beta=beta, pos_label="yes")))
        return split(task, folds=3, seed=0).protocol

    ids = [
        protocol(2).id,
        protocol(2).id,
        protocol(3).id,
        split(scored(None), folds=3, seed=0).protocol.id,
    ]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 3


def test_the_loss_of_a_profit_is_what_is_missing_to_the_most():
    task = scored(make_scorer(lambda y, p: 50.0 * np.sum(y == p)))
    protocol = split(task, folds=3, seed=0).protocol
    assert task.metric.loss(9_000) == loss_under(protocol, task.metric.name, 9_000) == 1_000


def test_the_threshold_follows_the_costs_and_no_row_picks_its_own():
    random = np.random.default_rng(0)
    chance = random.beta(1, 3, 4_000)
    frame = customers(rows=4_000).assign(y=np.where(random.random(4_000) < chance, "yes", "no"))
    task = given_task(frame, metric=make_scorer(missed_cost, greater_is_better=False))
    probabilities, rule = np.c_[1 - chance, chance], task.metric.threshold_rule
    assert rule.tuned(task.truth, probabilities)[0] == pytest.approx(1 / 12, abs=0.035)

    small = frame[:60].copy()
    before = given_task(small, metric=make_scorer(missed_cost, greater_is_better=False))
    factors = before.metric.threshold_rule.untuned(before.truth, probabilities[:60])
    is_first = (factors == factors[0]).all(axis=1)
    assert 0 < is_first.sum() < 60
    small.loc[is_first, "y"] = "no"
    after = given_task(small, metric=make_scorer(missed_cost, greater_is_better=False))
    changed = after.metric.threshold_rule.untuned(after.truth, probabilities[:60])
    np.testing.assert_array_equal(changed[is_first], factors[is_first])


@pytest.mark.parametrize("single", [False, True])
def test_the_scorer_and_not_the_squared_error_chooses_the_blend(single):
    scoring = make_scorer(lambda y, p: -sk.mean_pinball_loss(y, p, alpha=0.9))
    task = scored(scoring, "regression", 1_000)
    mean = task.truth.y + np.random.default_rng(0).normal(size=1_000)
    blend = fit_blend(np.array([mean, mean + 1.28]), task.truth, task.metric, Bounds(single))
    assert blend.weights[1] > 0.8
