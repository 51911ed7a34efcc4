import numpy as np
import pytest
from sklearn import metrics as reference

from pipelore.errors import PipeloreError
from pipelore.tasks.metrics import (
    METRICS,
    choose_metric,
    metrics_for,
)
from pipelore.tasks.thresholds import best_f1_threshold, factors_for_threshold
from pipelore.tasks.truth import Truth

ROWS = 60


@pytest.fixture(params=["plain", "weighted"])
def weights(request):
    return np.random.RandomState(1).rand(ROWS) + 0.1 if request.param == "weighted" else None


def classified(classes):
    random = np.random.RandomState(0)
    return random.randint(classes, size=ROWS), random.dirichlet(np.ones(classes), ROWS)


def two_columns(confidence):
    return np.c_[1 - np.array(confidence), confidence]


def computed(problem, truth, prediction):
    return {metric.name: metric.compute(truth, prediction) for metric in metrics_for(problem)}


@pytest.mark.parametrize("positive", [0, 1])
def test_binary_metrics_agree_with_scikit_learn(weights, positive):
    y, probabilities = classified(2)
    hits, confidence = y == positive, probabilities[:, positive]
    how = {"sample_weight": weights}
    assert computed("binary", Truth(y, weights, positive), probabilities) == pytest.approx(
        {
            "roc_auc": reference.roc_auc_score(hits, confidence, **how),
            "average_precision": reference.average_precision_score(hits, confidence, **how),
            "log_loss": reference.log_loss(hits, confidence, **how),
            "accuracy": reference.accuracy_score(hits, confidence > 0.5, **how),
            "balanced_accuracy": reference.balanced_accuracy_score(hits, confidence > 0.5, **how),
            "f1": reference.f1_score(hits, confidence > 0.5, **how),
        }
    )


def test_multiclass_metrics_agree_with_scikit_learn(weights):
    y, probabilities = classified(4)
    predicted, how = probabilities.argmax(axis=1), {"sample_weight": weights}
    assert computed("multiclass", Truth(y, weights), probabilities) == pytest.approx(
        {
            "roc_auc": reference.roc_auc_score(y, probabilities, multi_class="ovr", **how),
            "log_loss": reference.log_loss(y, probabilities, **how),
            "accuracy": reference.accuracy_score(y, predicted, **how),
            "balanced_accuracy": reference.balanced_accuracy_score(y, predicted, **how),
            "f1": reference.f1_score(y, predicted, average="macro", **how),
        }
    )


def test_regression_metrics_agree_with_scikit_learn(weights):
    y, values = np.random.RandomState(0).exponential(size=(2, ROWS))
    how = {"sample_weight": weights}
    assert computed("regression", Truth(y, weights), values) == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(y, values, **how),
            "mae": reference.mean_absolute_error(y, values, **how),
            "rmsle": reference.root_mean_squared_log_error(y, values, **how),
            "r2": reference.r2_score(y, values, **how),
        }
    )


@pytest.mark.parametrize(
    ("name", "y", "prediction"),
    [
        ("roc_auc", [1, 1], two_columns([0.2, 0.7])),
        ("average_precision", [0, 0], two_columns([0.2, 0.7])),
        ("f1", [0, 0], two_columns([0.2, 0.7])),
        ("r2", [3.0, 3.0], np.ones(2)),
        ("rmsle", [-1.0, 3.0], np.ones(2)),
    ],
)
def test_an_undefined_score_is_none(name, y, prediction):
    assert METRICS[name].score(Truth(np.array(y)), prediction) is None


@pytest.mark.parametrize("name", ["roc_auc", "balanced_accuracy", "f1"])
def test_a_class_that_a_fold_lacks_does_not_count(name):
    y = np.array([0, 2, 0, 2])
    assert METRICS[name].score(Truth(y), np.eye(3)[y]) == 1


def test_impossible_predictions_cost_a_finite_amount():
    certain = METRICS["log_loss"].score(Truth(np.array([1])), two_columns([0.0]))
    assert certain == pytest.approx(-np.log(1e-7))
    assert METRICS["rmsle"].score(Truth(np.array([np.e - 1])), np.array([-5])) == pytest.approx(1)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("name", ["f1", "balanced_accuracy"])
def test_label_metrics_find_a_rare_class_that_never_reaches_a_half(name, positive):
    y, probabilities = np.repeat([0, 1], [95, 5]), two_columns([0.02] * 95 + [0.4] * 5)
    if positive == 0:
        y, probabilities = 1 - y, probabilities[:, ::-1]
    assert METRICS[name].score(Truth(y, positive=positive), probabilities) == 1


@pytest.mark.parametrize("name", ["f1", "balanced_accuracy"])
def test_thresholds_read_no_label(name, weights):
    y, probabilities = classified(2)
    one, other = (
        METRICS[name].threshold_rule.untuned(Truth(v, weights), probabilities) for v in (y, 1 - y)
    )
    assert one.tolist() == other.tolist()


def test_no_threshold_beats_the_best_f1_threshold(weights):
    y, probabilities = classified(2)
    confidence = (0.7 * probabilities[:, 1] + 0.3 * y).round(1)
    cuts = [best_f1_threshold(confidence, y, weights), -1, *np.unique(confidence)]
    scores = [reference.f1_score(y, confidence > cut, sample_weight=weights) for cut in cuts]
    assert scores[0] == pytest.approx(max(scores))


def test_factors_act_as_a_threshold():
    scaled = two_columns([0.19, 0.21]) * factors_for_threshold(0.2, positive=1)
    assert scaled.argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)
def test_every_metric_keeps_to_its_bounds_and_is_best_for_a_perfect_prediction(metric, weights):
    for problem in metric.problems:
        if problem == "regression":
            y, guess = np.random.RandomState(0).exponential(size=(2, ROWS))
            perfect = y
        else:
            y, guess = classified(2 if problem == "binary" else 4)
            perfect = np.eye(guess.shape[1])[y]
        truth, (lowest, highest) = Truth(y, weights), metric.bounds
        assert lowest < metric.score(truth, guess) < highest
        assert metric.loss(metric.score(truth, perfect)) == pytest.approx(0, abs=1e-9)
        assert metric.row_loss.per_row(truth, perfect) == pytest.approx(np.zeros(ROWS))


def test_a_loss_is_lower_when_better():
    assert METRICS["roc_auc"].loss(0.75) == METRICS["rmse"].loss(0.25) == 0.25


def test_rows_of_a_truth_keep_their_weights_and_positive_class():
    part = Truth(np.array([0, 1, 1]), np.array([1, 2, 3]), 0)[np.array([2, 0])]
    assert (part.y.tolist(), part.weights.tolist(), part.positive) == ([1, 0], [3, 1], 0)


@pytest.mark.parametrize(
    ("given", "problem", "name"),
    [
        (None, "binary", "roc_auc"),
        (None, "multiclass", "log_loss"),
        (None, "regression", "rmse"),
        ("ROC-AUC", "multiclass", "roc_auc"),
        ("log loss", "binary", "log_loss"),
    ],
)
def test_a_metric_is_chosen_by_name_or_by_default(given, problem, name):
    assert choose_metric(given, problem).name == name


@pytest.mark.parametrize(
    ("name", "message"),
    [("acuracy", "Did you mean 'accuracy'"), ("rmse", "does not apply to a binary task")],
)
def test_a_wrong_metric_is_explained(name, message):
    with pytest.raises(PipeloreError, match=message):
        choose_metric(name, "binary")
