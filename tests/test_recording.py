import optuna
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, matthews_corrcoef, zero_one_loss
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from pipelore import PipeloreError, recommend, record_pipeline, record_search, record_study
from tests.ingest.samples import stored_outcomes
from tests.samples import customers

FRAME = customers()[["spend", "plan", "y"]]
X, Y = FRAME[["spend"]], FRAME["y"]
NUMBERS = FRAME[["spend", "y"]]


def losses():
    rows = stored_outcomes().itertuples()
    return {row.description.partition(" after")[0]: row.loss for row in rows}


def test_a_pipeline_is_measured_beside_the_reference_and_then_recommended():
    by_kind = make_column_transformer((OneHotEncoder(), ["plan"]), (StandardScaler(), ["spend"]))
    own = make_pipeline(by_kind, LogisticRegression(C=5))
    recorded = record_pipeline(own, FRAME, "y", starter=False)
    found = losses()
    assert recorded.source == f"python:{recorded.task}"
    assert found["LogisticRegression (C 5)"] < found["LightGBM (rate 0.1)"] < 0.1
    assert not hasattr(own[-1], "coef_")
    assert record_pipeline(own, FRAME, "y").outcomes == 0

    [first] = recommend(customers(seed=1)[FRAME.columns], "y", top=1)
    assert first.description.startswith("LogisticRegression (C 5)")


def test_a_classifier_without_probabilities_is_scored_by_accuracy():
    record_pipeline(SVC(), NUMBERS, "y", starter=False)
    assert set(stored_outcomes()["metric"]) == {"accuracy"}


@pytest.mark.filterwarnings("ignore")
def test_a_grid_search_keeps_its_own_scores_and_failures():
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3, -1]}, scoring="roc_auc")
    assert record_search(search.fit(X, Y), NUMBERS, "y", starter=False).runnable == 2
    assert losses() == pytest.approx(
        {
            f"DecisionTreeClassifier (max depth {settings['max_depth']})": 1 - score
            for settings, score in zip(
                search.cv_results_["params"], search.cv_results_["mean_test_score"], strict=True
            )
        },
        nan_ok=True,
        abs=1e-6,
    )
    assert sorted(stored_outcomes()["status"]) == ["complete", "complete", "failed"]


def test_a_search_with_several_negated_metrics():
    frame = customers("regression")[["spend", "y"]]
    scoring = {"a": "r2", "b": "neg_mean_absolute_error"}
    search = RandomizedSearchCV(Ridge(), {"alpha": [2, 9]}, n_iter=2, scoring=scoring, refit="b")
    record_search(search.fit(frame[["spend"]], frame["y"]), frame, "y", starter=False)
    assert set(stored_outcomes()["metric"]) == {"mae"}
    assert min(losses().values()) == pytest.approx(-search.best_score_)


@pytest.mark.parametrize(
    ("estimator", "runnable"),
    [(LogisticRegression(), 3), (lambda settings: LogisticRegression(**settings), 3), (None, 0)],
)
def test_an_optuna_study(estimator, runnable):
    def objective(trial):
        model = LogisticRegression(C=trial.suggest_float("C", 1e-3, 10, log=True))
        if trial.number == 1:
            raise optuna.TrialPruned
        return cross_val_score(model, X, Y, scoring="neg_log_loss").mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=3)
    recorded = record_study(
        study, NUMBERS, "y", metric="neg_log_loss", estimator=estimator, starter=False
    )
    assert (recorded.outcomes, recorded.runnable) == (3, runnable)
    assert stored_outcomes()["loss"].min() == pytest.approx(-study.best_value)
    assert sorted(stored_outcomes()["status"]) == ["complete", "complete", "partial"]


def test_repeats_are_averaged_aloud_and_scorers_are_kept_apart():
    search = GridSearchCV(DecisionTreeClassifier(splitter="random"), {"random_state": [1, 2]})
    with pytest.warns(UserWarning, match="Averaged 1 result with"):
        record_search(search.fit(X, Y), NUMBERS, "y", starter=False)
    assert list(losses().values()) == pytest.approx(
        [1 - search.cv_results_["mean_test_score"].mean()]
    )
    for scorer in (
        make_scorer(matthews_corrcoef),
        make_scorer(zero_one_loss, greater_is_better=False),
    ):
        record_search(GridSearchCV(SVC(), {}, scoring=scorer).fit(X, Y), NUMBERS, "y")
    assert stored_outcomes()["protocol"].nunique() == 3


def test_mistakes_write_nothing():
    with pytest.raises(PipeloreError, match="has been fitted"):
        record_search(GridSearchCV(SVC(), {}), NUMBERS, "y", starter=False)
    with pytest.raises(PipeloreError, match="Regression needs numbers"):
        record_pipeline(Ridge(), FRAME, "plan", starter=False)
    assert stored_outcomes().empty
