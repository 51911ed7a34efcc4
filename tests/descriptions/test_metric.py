import pytest

from pipelore.descriptions.metric_names import WORDINGS
from pipelore.descriptions.reading import read_description
from pipelore.tasks.metrics import METRICS

BACKGROUND = "# Harbour delays\n\nShips wait for days outside the port. {}\n\n## Evaluation\n\n{}\n"


def scored(words, background=""):
    return read_description(BACKGROUND.format(background, words))


def test_every_metric_has_a_wording_and_every_wording_a_metric():
    averages = {"f1_micro", "f1_macro", "precision_macro"}  # told by the words around a name
    assert {each.metric for each in WORDINGS} - {None} == set(METRICS) - averages


@pytest.mark.parametrize(
    ("words", "metric"),
    [
        ("the area under the receiver operating characteristic curve", "roc_auc"),
        ("the mean column-wise AUC", "roc_auc"),
        ("the **macro-averaged [ROC AUC](https://example.org/a_(b))**", "roc_auc"),
        ("the normalised Gini coefficient", "roc_auc"),
        ("the area under the precision-recall curve (AUC)", "average_precision"),
        ("the AUC of the precision-recall curve", "average_precision"),
        ("average precision, the weighted mean of the precisions", "average_precision"),
        ("multi-class logarithmic loss", "log_loss"),
        ("binary cross-entropy", "log_loss"),
        ("categorisation accuracy", "accuracy"),
        ("clasification accuracy", "accuracy"),
        ("top-1 accuracy", "accuracy"),
        ("the share of ships that are classified correctly", "accuracy"),
        ("the misclassification rate", "accuracy"),
        ("balanced accuracy", "balanced_accuracy"),
        ("macro-averaged recall", "balanced_accuracy"),
        ("the $F_{1}$ score, which balances precision and recall", "f1"),
        ("the harmonic mean of precision and recall", "f1"),
        ("the mean F1 score over the classes", "f1"),
        ("`f1_micro`", "f1_micro"),
        ("the F1 score (micro-averaged)", "f1_micro"),
        ("the Matthews correlation coefficient", "mcc"),
        ("Cohen's kappa with quadratic weights", "quadratic_kappa"),
        ("the Brier score", "brier"),
        ("the square root of the mean squared error", "rmse"),
        ("`neg_mean_squared_error`", "rmse"),
        ("MCRMSE", "rmse"),
        ("the RMSE of `log_delay`", "rmse"),
        ("the RMSE between the logarithms of the true and the predicted delay", "rmsle"),
        ("RMSE on a log scale", "rmsle"),
        ("the mean absolute error, in hours", "mae"),
        ("the mean absolute percentage error", "mape"),
        ("R²", "r2"),
        ("the mean Poisson deviance", "poisson"),
        ("the pinball loss", "pinball"),
        ("the pinball loss at the 0.9 quantile", "pinball:0.9"),
        ("the quantile loss. We set tau = 0.25", "pinball:0.25"),
        ("the 95th percentile pinball loss", "pinball:0.95"),
        ("Pearson's correlation coefficient", "pearson"),
        ("the mean column-wise Spearman rank correlation", "spearman"),
        ("a hidden test set. The metric is the log loss", "log_loss"),
        ("how well they predict the credit score, using the MAE", "mae"),
    ],
)
def test_a_wording_of_our_metric_is_read(words, metric):
    assert scored(f"Entries are judged on {words}.").metric == metric


@pytest.mark.parametrize(
    "words",
    [
        "MAP@3",
        "mean average precision",
        "precision at 10",
        "recall at 95% precision",
        "mean Dice coefficient",
        "intersection over union",
        "edit distance",
        "word error rate",
        "F2 score",
        "F0.5 score",
        "weighted F1",
        "sample-averaged F1",
        "top-5 accuracy",
        "top-3 error rate",
        "partial AUC",
        "micro-averaged AUC",
        "Cohen's kappa",
        "linear weighted kappa",
        "Kendall tau correlation",
        "median absolute error",
        "symmetric mean absolute percentage error",
        "tonnage-corrected RMSE",
        "class-balanced log loss",
        "modified version of the Brier score",
        "logarithm of the MAE",
        "AUC and accuracy",
        "mean berthing error",
        "HBQS",
    ],
)
def test_a_metric_that_we_lack_is_named_and_no_near_miss_is_given(words):
    read = scored(f"Entries are judged on the {words}. It resembles precision, and the RMSE.")
    assert read.metric is None
    assert words.startswith(read.asked.wording)
    assert f"{read.asked.wording!r}, a metric that Pipelore lacks" in read.reasons["metric"]
    assert "--metric" in read.reasons["metric"]


@pytest.mark.parametrize(
    "words",
    [
        "We score by MAE. Each row is weighted by the ship's tonnage.",
        "We score by MAE between the logarithms.",
        "We score by AUC. It is computed for each day, and then averaged.",
        "We score by F1 (weighted).",
        "We score by mean F1. It is calculated for every row.",
        "We use a custom metric with two parts.\n\nThe first is the ROC AUC.",
        "We score by the pinball loss at the quantiles 0.1, 0.5 and 0.9.",
        "Our score combines the AUC with a measure of fairness.",
    ],
)
def test_a_variant_may_show_after_the_name(words):
    read = scored(words)
    assert (read.metric, bool(read.asked)) == (None, True)


@pytest.mark.parametrize(
    "words",
    [
        "Entries are not judged on accuracy or AUC. They are judged on log loss.",
        "Rather than accuracy, we use the log loss.",
        "AUC would be misleading here, so entries are ranked by log loss.",
        "Last year's metric was AUC. This time it is the log loss.",
        "Ties are decided by AUC. The metric is log loss.",
        "Log loss",
    ],
)
def test_denials_and_passing_mentions_do_not_win(words):
    assert (
        scored(words, "A first model was evaluated by RMSE. Precision matters.").metric
        == "log_loss"
    )


def test_an_evaluation_that_names_no_metric_is_not_filled_in_from_elsewhere():
    read = scored("A jury reads each entry.", "Our old system has an AUC of 0.7.")
    assert (read.metric, read.asked) == (None, None)
    assert "names no metric" in read.reasons["metric"]


@pytest.mark.parametrize(
    ("sentence", "metric"),
    [
        ("predict which customers churn, by F1, within 2 minutes", "f1"),
        ("predict who does not pay by F1", "f1"),
        ("predict who bought last year by AUC", "roc_auc"),
        ("predict fraud; recall matters more than precision", "recall"),
        ("predict fraud, not by accuracy but by MCC", "mcc"),
        ("maximise fraud recall", "recall"),
        ("predict churn, metric: roc_auc", "roc_auc"),
        ("churn model, logloss, 5 minutes", "log_loss"),
        ("predict the 90th percentile of the delay", "pinball:0.9"),
        ("predict the delay by pinball:0.8", "pinball:0.8"),
        ("predict sales by SKU, minimising MAPE", "mape"),
        ("predict the price with high accuracy", None),
        ("predict the price from f1, f2 and precision", None),
        ("predict the delay of each ship", None),
        ("predict churn by weighted F1", None),
        ("maximise recall with a precision of at least 0.9", None),
    ],
)
def test_a_typed_sentence(sentence, metric):
    assert read_description(sentence, ["f1", "f2", "precision"]).metric == metric


def test_the_reason_quotes_the_sentence_and_explains_an_equivalent():
    reason = scored("We score by Gini.").reasons["metric"]
    assert reason.startswith("The metric is roc_auc, from 'We score by Gini'. For two classes")
