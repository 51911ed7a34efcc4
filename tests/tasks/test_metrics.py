import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics as reference

from pipelore.errors import PipeloreError
from pipelore.tasks.metric_spellings import choose_metric, find_metric
from pipelore.tasks.metrics import METRICS, metrics_for, scored_metrics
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


def kappa(y, predicted, sample_weight):
    return reference.cohen_kappa_score(
        y, predicted, weights="quadratic", sample_weight=sample_weight
    )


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
            "precision": reference.precision_score(hits, confidence > 0.5, **how),
            "recall": reference.recall_score(hits, confidence > 0.5, **how),
            "f1_macro": reference.f1_score(hits, confidence > 0.5, average="macro", **how),
            "precision_macro": reference.precision_score(
                hits, confidence > 0.5, average="macro", **how
            ),
            "f1_micro": reference.f1_score(hits, confidence > 0.5, average="micro", **how),
            "mcc": reference.matthews_corrcoef(hits, confidence > 0.5, **how),
            "quadratic_kappa": kappa(hits, confidence > 0.5, **how),
            "brier": reference.brier_score_loss(hits, confidence, **how),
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
            "precision": reference.precision_score(y, predicted, average="macro", **how),
            "recall": reference.recall_score(y, predicted, average="macro", **how),
            "f1_micro": reference.f1_score(y, predicted, average="micro", **how),
            "mcc": reference.matthews_corrcoef(y, predicted, **how),
            "quadratic_kappa": kappa(y, predicted, **how),
            "brier": sum(
                reference.brier_score_loss(y == each, probabilities[:, each], **how)
                for each in range(4)
            ),
        }
    )


def test_regression_metrics_agree_with_scikit_learn(weights):
    y, values = np.random.RandomState(0).randint(1, 9, size=(2, ROWS)).astype(float)
    counts = None if weights is None else (5 * weights).round().astype(int) + 1
    weights, how = counts, {"sample_weight": counts}
    repeated = [each.repeat(1 if counts is None else counts) for each in (y, values)]
    assert computed("regression", Truth(y, weights), values) == pytest.approx(
        {
            "rmse": reference.root_mean_squared_error(y, values, **how),
            "mae": reference.mean_absolute_error(y, values, **how),
            "rmsle": reference.root_mean_squared_log_error(y, values, **how),
            "r2": reference.r2_score(y, values, **how),
            "quadratic_kappa": kappa(y, values, **how),
            "mape": reference.mean_absolute_percentage_error(y, values, **how),
            "poisson": reference.mean_poisson_deviance(y, values, **how),
            "pinball": reference.mean_pinball_loss(y, values, **how),
            "pearson": stats.pearsonr(*repeated).statistic,
            "spearman": stats.spearmanr(*repeated).statistic,
        }
    )
    assert METRICS["pinball:0.9"].compute(Truth(y, weights), values) == pytest.approx(
        reference.mean_pinball_loss(y, values, alpha=0.9, **how)
    )
    assert METRICS["poisson"].compute(Truth(y - 1, weights), values) == pytest.approx(
        reference.mean_poisson_deviance(y - 1, values, **how)
    )
    assert METRICS["mape"].compute(Truth(y - 4.5, weights), values) == pytest.approx(
        reference.mean_absolute_percentage_error(y - 4.5, values, **how)
    )


@pytest.mark.parametrize(
    ("name", "y", "prediction"),
    [
        ("roc_auc", [1, 1], two_columns([0.2, 0.7])),
        ("average_precision", [0, 0], two_columns([0.2, 0.7])),
        ("f1", [0, 0], two_columns([0.2, 0.7])),
        ("r2", [3.0, 3.0], np.ones(2)),
        ("rmsle", [-1.0, 3.0], np.ones(2)),
        ("precision", [0, 0], two_columns([0.2, 0.7])),
        ("recall", [0, 0], two_columns([0.2, 0.7])),
        ("mcc", [0, 0], two_columns([0.2, 0.7])),
        ("quadratic_kappa", [3.0, 3.0], np.arange(2.0)),
        ("mape", [0.0, 3.0], np.ones(2)),
        ("poisson", [-1.0, 3.0], np.ones(2)),
        ("pearson", [3.0, 3.0], np.arange(2.0)),
        ("spearman", [3.0, 3.0], np.arange(2.0)),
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
@pytest.mark.parametrize("name", ["f1", "balanced_accuracy", "mcc", "precision", "recall"])
def test_label_metrics_find_a_rare_class_that_never_reaches_a_half(name, positive):
    y, probabilities = np.repeat([0, 1], [95, 5]), two_columns([0.02] * 95 + [0.4] * 5)
    if positive == 0:
        y, probabilities = 1 - y, probabilities[:, ::-1]
    assert METRICS[name].score(Truth(y, positive=positive), probabilities) == 1


@pytest.mark.parametrize("name", ["f1", "balanced_accuracy", "mcc", "precision", "recall"])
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
        assert metric.loss(metric.compute(truth, perfect)) == pytest.approx(0, abs=1e-9)
        assert metric.row_loss.per_row(truth, perfect) == pytest.approx(np.zeros(ROWS))


def test_a_loss_is_lower_when_better():
    assert METRICS["roc_auc"].loss(0.75) == METRICS["rmse"].loss(0.25) == 0.25


def test_rows_of_a_truth_keep_their_weights_and_positive_class():
    part = Truth(np.array([0, 1, 1]), np.array([1, 2, 3]), 0)[np.array([2, 0])]
    assert (part.y.tolist(), part.weights.tolist(), part.positive) == ([1, 0], [3, 1], 0)


@pytest.mark.parametrize("positive", [0, 1])
def test_no_threshold_has_a_better_macro_f1(positive):
    random, metric = np.random.default_rng(0), METRICS["f1_macro"]
    confidence = random.beta(1, 5, 200)
    truth = Truth((random.random(200) < confidence).astype(int), None, positive)
    probabilities = two_columns(confidence)
    tuned = probabilities * metric.threshold_rule.tuned(truth, probabilities)
    scores = (metric.compute(truth, two_columns(1.0 * (confidence > each))) for each in confidence)
    assert metric.compute(truth, tuned) == pytest.approx(max(scores))


@pytest.mark.parametrize(
    ("given", "problem", "name"),
    [
        (None, "binary", "roc_auc"),
        (None, "multiclass", "log_loss"),
        (None, "regression", "rmse"),
        ("ROC-AUC", "multiclass", "roc_auc"),
        ("log loss", "binary", "log_loss"),
        ("f1_macro", "multiclass", "f1"),
        ("F1-macro", "binary", "f1_macro"),
        ("quadratic-weighted-kappa", "regression", "quadratic_kappa"),
        ("neg_mean_squared_error", "regression", "rmse"),
        ("Pinball: .90", "regression", "pinball:0.9"),
        ("neg_mean_pinball_loss:0.5", "regression", "pinball"),
    ],
)
def test_a_metric_is_chosen_by_name_or_by_default(given, problem, name):
    assert choose_metric(given, problem).name == name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("acuracy", "Did you mean 'accuracy'"),
        ("rmse", "does not apply to a binary task"),
        ("pinball:90", "from 0.001 to 0.999 after a colon"),
        ("pinball_0.9", "as in pinball:0.9"),
        ("neg_accuracy", "There is no metric"),
        ("f1:0.9", "There is no metric"),
    ],
)
def test_a_wrong_metric_is_explained(name, message):
    with pytest.raises(PipeloreError, match=message):
        choose_metric(name, "binary")


def test_scikit_learns_names_mean_our_metrics():
    names = reference.get_scorer_names()
    assert {name: found.name for name in names if (found := find_metric(name))} == {
        **{name: name for name in names if name in METRICS},
        "roc_auc_ovr": "roc_auc",
        "f1_macro": "f1",
        "precision_macro": "precision",
        "recall_macro": "balanced_accuracy",
        "matthews_corrcoef": "mcc",
        "neg_log_loss": "log_loss",
        "neg_brier_score": "brier",
        "neg_root_mean_squared_error": "rmse",
        "neg_mean_squared_error": "rmse",
        "neg_mean_absolute_error": "mae",
        "neg_root_mean_squared_log_error": "rmsle",
        "neg_mean_squared_log_error": "rmsle",
        "neg_mean_absolute_percentage_error": "mape",
        "neg_mean_poisson_deviance": "poisson",
    }


def test_a_fold_is_scored_by_the_usual_metrics_and_the_tasks_own():
    def names(own):
        return [metric.name for metric in scored_metrics("regression", own)]

    assert names(None) == names("mae") == names("scorer_1") == ["rmse", "mae", "rmsle", "r2"]
    assert names("pinball:0.9") == [*names(None), "pinball:0.9"]


@pytest.mark.parametrize("share", [0.03, 0.5, 0.85])
@pytest.mark.parametrize("signal", [0.01, 1, 4])
def test_precision_or_recall_alone_calls_neither_every_row_nor_none(share, signal):
    random = np.random.default_rng(0)
    chance = expit(logit(share) + signal * random.normal(size=2_000))
    truth, probabilities = Truth((random.random(2_000) < chance).astype(int)), two_columns(chance)
    for way, positives in (("tuned", truth.y.mean()), ("untuned", chance.mean())):
        rules = (getattr(METRICS[name].threshold_rule, way) for name in ("precision", "recall"))
        few, many = ((probabilities * f(truth, probabilities)).argmax(1).mean() for f in rules)
        assert positives / 2 - 0.001 <= few <= positives + 0.001
        assert positives - 0.001 <= many <= min(3 * positives, (1 + positives) / 2) + 0.001


def test_the_threshold_for_mcc_is_as_good_as_any():
    random, mcc = np.random.default_rng(0), METRICS["mcc"]
    chance = expit(random.normal(-3, 1.5, 20_000))
    truth, given = Truth((random.random(20_000) < chance).astype(int)), two_columns(chance)
    others = [mcc.compute(truth, two_columns(1.0 * (chance > cut))) for cut in np.arange(10) / 18]
    found = mcc.compute(truth, given * mcc.threshold_rule.tuned(truth, given))
    assert found > max(max(others) - 0.01, others[-1] + 0.05)
