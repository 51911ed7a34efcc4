import pytest

from tests.competitions.folders import read, reason, scored_by, submitted, tasks_of, usual

RATINGS, CODES = (1, 2, 3, 4), tuple(range(12))


@pytest.mark.parametrize(
    ("labels", "shown", "says", "problem", "cells"),
    [
        ((0, 1), 0, "area under the ROC curve", "binary", ["0.3", "0.7"]),
        ((0, 1), 0, "log loss", "binary", ["0.3", "0.7"]),
        ((0, 1), 0.5, None, "binary", ["0.3", "0.7"]),
        ((0, 1), "0.0", None, "binary", ["0.3", "0.7"]),
        ((1, 2, 2), 0.5, "AUC", "binary", ["0.3", "0.7"]),
        ((0, 1), "", "accuracy", "binary", ["0", "1"]),
        ((0, 1), 0.5, "F1", "binary", ["0", "1"]),
        (("0.0", "1.0"), 0, "accuracy", "binary", ["0", "1"]),
        (("no", "yes", "yes"), 0, "AUC", "binary", ["0.3", "0.7"]),
        (("no", "yes"), 0, "accuracy", "binary", ["no", "yes"]),
        (("no", "yes"), [0, 1, 1, 0], "accuracy", "binary", ["0", "1"]),
        ((False, True), False, None, "binary", ["False", "True"]),
        ((False, True), "FALSE", None, "binary", ["FALSE", "TRUE"]),
        ((0, 1), False, "accuracy", "binary", ["False", "True"]),
        (("007", "012", "030"), "007", "accuracy", "multiclass", ["007", "012"]),
        (("a, b", "c", "None"), "c", None, "multiclass", ["None", '"a, b"']),
        (("a", "b", "c"), "c a", "MAP@2", "multiclass", ["a b", "b a"]),
        (CODES, "3 1 2", None, "multiclass", ["0 1 10", "1 0 10"]),
        (RATINGS, 2, None, "multiclass", ["1", "2"]),
        (RATINGS, 2.5, None, "regression", ["0.25", "1.25"]),
        (RATINGS, 2, "RMSE", "regression", ["0.25", "1.25"]),
        (RATINGS, 2, "mean absolute error", "regression", ["0", "1"]),
        (RATINGS, 2, "quadratic weighted kappa", "multiclass", ["1", "2"]),
        (CODES, 0, "accuracy", "multiclass", ["0", "1"]),
        (CODES, 0, None, "regression", ["0.25", "1.25"]),
        (CODES, 0, "the normalized Gini coefficient", "regression", ["0.25", "1.25"]),
        ((0, 0.2, 0.6, 1), 0, "AUC", "regression", ["0.25", "1.0"]),
    ],
)
def test_the_submission_has_what_the_metric_and_the_sample_ask_for(
    tmp_path, labels, shown, says, problem, cells
):
    competition = read(tmp_path, usual(labels, shown, says))
    assert competition.problem == problem
    assert [line.partition(",")[2] for line in submitted(competition, tmp_path)[1:3]] == cells


def test_a_sample_of_zeros_without_a_metric_is_a_doubt_that_an_option_settles(tmp_path):
    doubt = reason(read(tmp_path, usual()), "submission")
    assert (doubt.value, doubt.is_doubt, "--submit" in doubt.why) == ("labels", True, True)
    assert submitted(read(tmp_path, usual(), submit="probability"), tmp_path)[1] == "25,0.3"


@pytest.mark.parametrize(
    ("says", "given", "positive", "is_doubt"),
    [
        ("", {}, "'tea'", True),
        ("", {"positive": "Ale"}, "'ale'", False),
        ("Give the probability that the shop sells ale.", {}, "'ale'", False),
        ("Give the probability that it is ale rather than tea.", {}, "'ale'", False),
        ("Give the probability that it is not tea.", {}, "'ale'", False),
        ("The labels are 1 = ale and 0 = tea.", {}, "'ale'", False),
    ],
)
def test_whose_probability_is_meant(tmp_path, says, given, positive, is_doubt):
    files = usual(("ale", "ale", "tea"), 0.5) | {"description.md": scored_by("log loss") + says}
    competition = read(tmp_path, files, **given)
    found = reason(competition, "positive class")
    assert (found.value, found.is_doubt) == (positive, is_doubt)
    assert submitted(competition, tmp_path)[1] == ("25,0.7" if positive == "'ale'" else "25,0.3")


@pytest.mark.parametrize(
    ("labels", "says", "positive"),
    [
        (("fraud", "fraud", "not fraud"), "", "fraud"),
        (("A", "A", "B"), "Give the probability that a shop is B.", "B"),
        (("A", "B", "B"), "Give the probability that a shop is B.", "B"),
        ((1, 1, 2), "Give the probability of a sale, from 0 to 1.", "2"),
    ],
)
def test_the_positive_class_is_no_denial_and_no_stray_word(tmp_path, labels, says, positive):
    files = usual(labels, 0.5) | {"description.md": scored_by("log loss") + says}
    assert read(tmp_path, files).prepared.options.positive == positive


@pytest.mark.parametrize(
    ("labels", "says", "stand_in", "form"),
    [
        ((0, 1), "the partial AUC", "roc_auc", "probability"),
        ((0, 1), "weighted log loss", "log_loss", "probability"),
        ((0, 1), "Cohen's kappa", "mcc", "labels"),
        ((0, 1), "the F2 score", "f1", "labels"),
        ((0, 1), "a secret formula. Submit the probability of a sale", "roc_auc", "probability"),
        (RATINGS, "SMAPE", "mae", "values"),
        (CODES, "weighted F1", "accuracy", "labels"),
    ],
)
def test_a_lacking_metric_still_says_what_to_submit(tmp_path, labels, says, stand_in, form):
    competition = read(tmp_path, usual(labels, 0, says))
    assert (competition.metric, competition.form) == (None, form)
    assert competition.prepared.options.metric == stand_in
    assert reason(competition, "metric").is_doubt


@pytest.mark.parametrize(
    ("labels", "says", "metric", "used"),
    [
        ((0, 2.5, 7), "MAPE", "mape", "mae"),
        ((1, 2.5, 7), "MAPE", "mape", "mape"),
        ((-1, 2.5, 7), "RMSLE", "rmsle", "rmse"),
        ((0, 1), "macro F1", "f1_macro", "f1_macro"),
    ],
)
def test_a_described_metric_runs_if_it_can_score_the_labels(tmp_path, labels, says, metric, used):
    competition = read(tmp_path, usual(labels, 0, says))
    assert (competition.metric, competition.prepared.options.metric) == (metric, used)
    assert reason(competition, "metric").is_doubt == (metric != used)
    assert len(tasks_of(competition)) == 1


def test_words_in_the_place_of_a_sample_of_zeros_are_a_doubt(tmp_path):
    assert reason(read(tmp_path, usual(("no", "yes"), 0, "accuracy")), "submission").is_doubt


def test_without_a_sample_log_loss_gets_a_column_for_each_class(tmp_path):
    files = usual(("ale", "rum", "tea"), says="log loss")
    del files["sample_submission.csv"]
    assert submitted(read(tmp_path, files), tmp_path)[0] == "id,ale,rum,tea"
