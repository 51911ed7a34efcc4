import subprocess
import sys
import threading
from contextlib import nullcontext

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, matthews_corrcoef, zero_one_loss
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from pipelore import PipeloreError, recommend, record_pipeline, record_search, record_study
from pipelore.kg.location import open_store
from tests.ingest.samples import stored_outcomes
from tests.samples import customers

FRAME = customers()[["spend", "plan", "y"]]
X, Y = FRAME[["spend"]], FRAME["y"]
NUMBERS = FRAME[["spend", "y"]]
WORDS = np.where(Y == "yes", "a really good and kind offer", "a rather poor and late offer")
REVIEWS = pd.DataFrame({"review": [f"{text} number {n}" for n, text in enumerate(WORDS)], "y": Y})
CLAIMS_ONLY = {"starter": False, "budget": 0}


class OwnSVC(SVC):
    pass


@pytest.fixture(autouse=True)
def warm_workers(monkeypatch, pool):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda *_: nullcontext(pool))


def losses():
    rows = stored_outcomes().itertuples()
    return {row.description.partition(" after")[0]: row.loss for row in rows}


def test_a_pipeline_is_measured_beside_the_reference_and_then_recommended():
    def year(seed):
        frame = customers(seed=seed)[["spend", "plan"]]
        frame["calls"] = np.random.default_rng(seed + 9).normal(size=len(frame))
        return frame.assign(y=frame["spend"] ** 2 > (frame["spend"] + 2 * frame["calls"]) ** 2)

    products = PolynomialFeatures(), ["spend", "calls"]
    by_kind = make_column_transformer((OneHotEncoder(), ["plan"]), products)
    own = make_pipeline(by_kind, LogisticRegression(C=50))
    recorded = record_pipeline(own, year(0), "y", starter=False)
    [measured] = recorded.comparison.pipelines
    assert (recorded.outcomes, recorded.measured, recorded.runnable) == (3, 3, 1)
    assert recorded.source == "python:y from spend, plan and calls (200 rows)"
    assert measured.score > recorded.comparison.reference > 0.7
    assert not hasattr(own[-1], "coef_")
    again = record_pipeline(own, year(0), "y")
    assert (again.outcomes, again.source) == (0, recorded.source)

    [first] = recommend(year(1), "y", top=1)
    assert first.pipeline == measured.pipeline


def test_a_text_pipeline_becomes_data():
    own = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression())
    recorded = record_pipeline(own, REVIEWS, "y", starter=False, name="Reviews")
    assert (recorded.runnable, recorded.cannot_run, recorded.name) == (1, [], "Reviews")
    assert recorded.comparison.pipelines[0].score == 1


def test_an_estimator_that_cannot_be_data_is_measured_on_the_same_folds():
    def scaled_by(function):
        return make_pipeline(FunctionTransformer(function), LogisticRegression())

    with pytest.warns(UserWarning, match="Cannot run"):
        same = record_pipeline(scaled_by(lambda x: x), NUMBERS, "y", starter=False)
    with pytest.warns(UserWarning, match="Cannot run"):
        blind = record_pipeline(scaled_by(lambda x: 0 * x), NUMBERS, "y")
    plain = record_pipeline(LogisticRegression(), NUMBERS, "y")
    assert (same.runnable, same.measured, len(same.cannot_run)) == (0, 3, 1)
    assert same.comparison.pipelines[0].score == pytest.approx(plain.comparison.pipelines[0].score)
    assert blind.comparison.pipelines[0].score == 0.5
    assert stored_outcomes()["protocol"].nunique() == 1


@pytest.mark.filterwarnings("ignore:Cannot run")
def test_the_winner_of_a_search_that_cannot_be_data_is_measured_too():
    search = GridSearchCV(OwnSVC(), {"C": [0.5, 2]}, scoring="roc_auc").fit(X, Y)
    recorded = record_search(search, FRAME, "y", starter=False)
    measured = max(recorded.comparison.pipelines, key=lambda each: each.claimed)
    assert (recorded.runnable, recorded.cannot_run[0].count) == (0, 2)
    assert measured.claimed == pytest.approx(search.best_score_)
    assert measured.score == pytest.approx(search.best_score_, abs=0.03)


@pytest.mark.slow
def test_the_best_of_a_poor_search_is_shown_up_and_not_recommended():
    grid = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 2]}, scoring="roc_auc")
    recorded = record_search(grid.fit(X, Y), NUMBERS, "y")
    assert "Yours is clearly worse" in recorded.comparison.verdict
    [first] = recommend(customers(seed=1)[NUMBERS.columns], "y", top=1)
    assert first.algorithm != "neighbours"


@pytest.mark.slow
def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "from sklearn.svm import SVC\nfrom pipelore import record_pipeline\n"
        "print(record_pipeline(SVC(), 'numbers.csv', 'y', starter=False).measured)\n"
    )
    NUMBERS.to_csv(tmp_path / "numbers.csv", index=False)
    assert subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path).split() == [b"3"]


def test_tasks_of_one_name_are_batches_of_their_own_and_can_be_renamed():
    search = GridSearchCV(SVC(), {}).fit(X, Y)
    other = customers(seed=1)[NUMBERS.columns]
    first, second = (record_search(search, each, "y", **CLAIMS_ONLY) for each in (NUMBERS, other))
    assert second.source == f"{first.source} (2)"
    assert record_search(search, other, "y", name="This year", **CLAIMS_ONLY).name == "This year"
    with open_store() as store:
        assert {each.name for each in store.tasks()} == {"y from spend (200 rows)", "This year"}
        assert {each.name for each in store.tables()} == {"spend and y (200 rows)"}


@pytest.mark.filterwarnings("ignore:Cannot run")
def test_a_vectorizer_with_code_of_the_users_own_gets_its_column():
    own = make_pipeline(TfidfVectorizer(preprocessor=lambda text: text.upper()), SVC())
    recorded = record_pipeline(own, REVIEWS.assign(spend=X["spend"]), "y", starter=False)
    assert (recorded.runnable, recorded.comparison.pipelines[0].score) == (0, 1)


@pytest.mark.filterwarnings("ignore:Cannot run")
def test_an_estimator_that_cannot_reach_a_worker_says_why():
    lock = threading.Lock()
    own = make_pipeline(FunctionTransformer(lambda x: lock and x), SVC())
    with pytest.warns(UserWarning, match="cannot be sent to a worker"):
        assert record_pipeline(own, NUMBERS, "y", starter=False).comparison.reference > 0.8


def test_an_estimator_that_fails_says_why():
    with pytest.warns(UserWarning, match="failed here. ValueError"):
        recorded = record_pipeline(OwnSVC(), FRAME, "y", starter=False)
    assert "None of yours has a score" in recorded.comparison.verdict


@pytest.mark.filterwarnings("ignore")
def test_a_grid_search_keeps_its_own_scores_and_failures():
    search = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 3, -1]}, scoring="roc_auc")
    assert record_search(search.fit(X, Y), NUMBERS, "y", **CLAIMS_ONLY).runnable == 2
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
    record_search(search.fit(frame[["spend"]], frame["y"]), frame, "y", **CLAIMS_ONLY)
    assert set(stored_outcomes()["metric"]) == {"mae"}
    assert min(losses().values()) == pytest.approx(-search.best_score_)


@pytest.mark.parametrize(
    ("estimator", "runnable"),
    [(LogisticRegression(), 3), (lambda settings: LogisticRegression(**settings), 3), (None, 0)],
)
@pytest.mark.filterwarnings("ignore:Cannot run|No rank")
def test_an_optuna_study(estimator, runnable):
    def objective(trial):
        model = LogisticRegression(C=trial.suggest_float("C", 1e-3, 10, log=True))
        if trial.number == 1:
            raise optuna.TrialPruned
        return cross_val_score(model, X, Y, scoring="neg_log_loss").mean()

    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=3)
    recorded = record_study(
        study, NUMBERS, "y", metric="neg_log_loss", estimator=estimator, **CLAIMS_ONLY
    )
    assert (recorded.outcomes, recorded.runnable) == (3, runnable)
    assert stored_outcomes()["loss"].min() == pytest.approx(-study.best_value)
    assert sorted(stored_outcomes()["status"]) == ["complete", "complete", "partial"]


def test_repeats_are_averaged_aloud_and_scorers_are_kept_apart():
    search = GridSearchCV(DecisionTreeClassifier(splitter="random"), {"random_state": [1, 2]})
    with pytest.warns(UserWarning, match="Averaged 1 result with"):
        record_search(search.fit(X, Y), NUMBERS, "y", **CLAIMS_ONLY)
    assert list(losses().values()) == pytest.approx(
        [1 - search.cv_results_["mean_test_score"].mean()]
    )
    for scorer in (
        make_scorer(matthews_corrcoef),
        make_scorer(zero_one_loss, greater_is_better=False),
    ):
        record_search(GridSearchCV(SVC(), {}, scoring=scorer).fit(X, Y), NUMBERS, "y", budget=0)
    assert stored_outcomes()["protocol"].nunique() == 3


def small_study():
    study = optuna.create_study(sampler=optuna.samplers.GridSampler({"max_depth": [-1, 0, 2]}))
    study.optimize(lambda trial: 0.1 + 0 * trial.suggest_int("max_depth", -1, 2))
    return study


def test_an_error_of_the_auc_is_compared_as_the_auc():
    def tree(settings):
        if settings["max_depth"] < 1:
            raise ValueError("too shallow")
        return DecisionTreeClassifier(**settings)

    with pytest.warns(UserWarning, match=r"Left out trial \d and 1 more: ValueError: too shallow"):
        recorded = record_study(
            small_study(), NUMBERS, "y", metric="roc_auc", estimator=tree, starter=False
        )
    assert [each.claimed for each in recorded.comparison.pipelines] == [0.9]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metric": None}, "metric must name"),
        ({"estimator": "SVC"}, "`estimator` must be"),
        ({"estimator": SVC()}, "No trial can be recorded.*Invalid parameter 'max_depth'"),
        ({"target": Y}, "target takes the name"),
        ({"drop": None}, "drop must be"),
        ({"source": 5}, "cannot be named 5"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    given = {"target": "y", "metric": "log_loss", **CLAIMS_ONLY} | arguments
    with pytest.raises(PipeloreError, match=message):
        record_study(small_study(), NUMBERS, **given)


def test_mistakes_write_nothing():
    with pytest.raises(PipeloreError, match="an estimator that predicts"):
        record_pipeline(PolynomialFeatures(), NUMBERS, "spend", starter=False)
    with pytest.raises(PipeloreError, match="has been fitted"):
        record_search(GridSearchCV(SVC(), {}), NUMBERS, "y", starter=False)
    with pytest.raises(PipeloreError, match="Regression needs numbers"):
        record_pipeline(Ridge(), FRAME, "plan", starter=False)
    assert stored_outcomes().empty
