"""No score is credited to a pipeline that did not earn it."""

import pytest

from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_text import outline_from_text
from pipelore.ingest.translate.logged import Log, LogReader

SCALED = "make_pipeline(StandardScaler(), SVC())"


def by_hand(label, params, estimators=(), ignored=(), varying=(), run="1"):
    return LogReader(None, estimators, ignored).by_hand(label, params, Log("e", run, varying))


@pytest.mark.parametrize(
    ("label", "params", "estimators", "meant"),
    [
        ("SVC", {"C": "2", "seed": "7", "test_size": "0.2", "dataset": "a.csv"}, [], "SVC(C=2)"),
        ("SVC", {"svc_c": "2"}, [], "SVC(C=2)"),
        ("", {"C": "2"}, ["SVC(kernel='linear')"], "SVC(C=2, kernel='linear')"),
        ("", {"C": "2"}, [SCALED], "make_pipeline(StandardScaler(), SVC(C=2))"),
        ("", {"svc__C": "2"}, [SCALED], "make_pipeline(StandardScaler(), SVC(C=2))"),
        (
            "",
            {"standardscaler": "MinMaxScaler()", "svc__C": "2"},
            [SCALED],
            "Pipeline([('standardscaler', MinMaxScaler()), ('svc', SVC(C=2))])",
        ),
        (
            "rf",
            {"rf_max_depth": "4.0"},
            ["SVC", "RandomForestClassifier"],
            "RandomForestClassifier(max_depth=4)",
        ),
        ("b", {"C": "2"}, ["a=LinearSVC", "b=SVC"], "SVC(C=2)"),
        ("", {"eta": "0.2"}, ["XGBClassifier"], "XGBClassifier(learning_rate=0.2)"),
        ("SVC", {"C": "2", "gamma": ""}, [], "SVC(C=2)"),
    ],
)
def test_parameters_are_set_on_the_estimator(label, params, estimators, meant):
    pipeline = by_hand(label, params, estimators)
    assert (pipeline.reason, pipeline.id) == (None, translate(outline_from_text(meant)).id)


@pytest.mark.parametrize(
    ("label", "params", "estimators", "reason"),
    [
        ("", {"C": "2"}, [], "does not name its estimator"),
        ("tabpfn", {"C": "2"}, ["SVC"], "no estimator that Pipelore knows"),
        ("SVC", {}, [], "none of its settings"),
        ("", {"n_trials": "100"}, ["SVC()"], "none of its settings"),
        ("SVC", {"log_C": "2"}, [], "SVC has no setting 'log_C'"),
        ("SVC", {"C": "2", "scaler": "robust"}, [], "SVC has no setting 'scaler'"),
        ("", {"svc__C": "2"}, ["SVC"], "Give the whole pipeline"),
        ("SVC", {"C": "two"}, [], "C"),
        ("RandomForestClassifier", {"max_depth": "3", "max_features": ""}, [], "may be None"),
    ],
)
def test_settings_that_are_not_all_known_cannot_run(label, params, estimators, reason):
    assert reason in by_hand(label, params, estimators).reason


def test_runs_that_may_differ_stay_apart_and_their_texts_are_not_stored():
    pipelines = [
        *(by_hand(label, {}, run=run) for label in ("SVC", "xgboost") for run in "12"),
        *(by_hand("SVC", {"C": "2", "customer": name}) for name in ("secret", "other")),
        *(by_hand("net", {"customer": name}) for name in ("secret", "other")),
    ]
    assert len({each.id for each in pipelines}) == len(pipelines)
    assert "secret" not in repr(pipelines)


def test_the_user_may_say_that_a_parameter_is_harmless():
    params = {"C": "2", "dataset": "a.csv"}
    assert by_hand("SVC", params, varying={"dataset"}).reason
    assert by_hand("SVC", params, ignored=["params.dataset"], varying={"dataset"}).reason is None


def test_beside_all_of_an_estimators_settings_only_a_varying_parameter_counts():
    params = {"priors": "None", "var_smoothing": "0.1", "smote": "True"}
    reasons = [
        LogReader().autologged("GaussianNB", params, Log("e", "1", varying)).reason
        for varying in ((), {"smote"})
    ]
    assert (reasons[0], "'smote'" in reasons[1]) == (None, True)


def test_a_bare_name_in_a_table_is_not_the_default_estimator():
    assert "not on record" in LogReader().written("SVC", {}).reason
    assert LogReader().written("SVC()", {}).reason is None


@pytest.mark.parametrize(
    "label",
    [
        "OwnModel(token='{}', kernel='rbf')",
        "OwnModel('{}')",
        "OwnModel(token='{}'",
        "SVC(region='{}')",
        "https://me:{}@models.example/7",
    ],
)
def test_a_text_that_may_be_a_cell_or_a_secret_is_stored_only_as_a_digest(label):
    first, second = (LogReader().written(label.format(text), {}) for text in ("Oslo", "Lima"))
    assert "Oslo" not in repr(first)
    assert first.id != second.id
    assert ("rbf" in first.description) == ("rbf" in label)


def test_nor_is_such_a_text_stored_from_a_column_of_settings():
    assert "Oslo" not in repr(LogReader().written("own", {"region": "Oslo"}))


@pytest.mark.parametrize(
    ("name", "varies", "runs"),
    [
        ("sampler", False, False),  # such as SMOTE
        ("feature_version", True, False),
        ("data_version", False, True),
        ("sklearn_version", True, True),
    ],
)
def test_only_what_cannot_have_changed_the_model_is_ignored(name, varies, runs):
    pipeline = by_hand("SVC", {"C": "2", name: "b"}, varying=[name] * varies)
    assert (pipeline.reason is None) == runs
