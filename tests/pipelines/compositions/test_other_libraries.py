"""Compositions whose steps take frames, and pick their columns by name or by dtype."""

import numpy as np
import pytest
from catboost import CatBoostClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from pipelore.pipelines.operators.libraries.lookup import library_classes
from tests.explaining.test_code import loaded, source_of
from tests.pipelines.compositions.samples import assert_runs_as_written, fitted_on, orders
from tests.pipelines.compositions.test_building import X, forest
from tests.samples import customers, task_of

pytestmark = pytest.mark.filterwarnings("ignore")
MIXED = X[["region", "price", "plan", "Age", "member", "store"]]


def made(name, **settings):
    entry = library_classes()[name]
    if entry.absence:
        pytest.skip(entry.absence)
    return entry.load()(**settings)


CASES = {
    "skrub": lambda: (
        make_pipeline(made("skrub.TableVectorizer"), SimpleImputer(), forest()),
        X.drop(columns=["review", "sku"]),
    ),
    "category_encoders": lambda: (
        make_pipeline(
            made("category_encoders.TargetEncoder", cols=["plan", "region", "member", "store"]),
            forest(),
        ),
        MIXED,
    ),
    "feature-engine": lambda: (
        make_pipeline(
            made("feature_engine.CategoricalImputer"),
            made("feature_engine.MeanMedianImputer", variables=["Age"]),
            made("feature_engine.CountFrequencyEncoder"),
            StandardScaler(),
            LogisticRegression(),
        ),
        MIXED,
    ),
    "CatBoost": lambda: (
        CatBoostClassifier(
            5,
            cat_features=("member", "store"),
            random_state=1,
            silent=True,
            thread_count=1,
            allow_writing_files=False,
        ),
        X[["member", "store", "Age", "price"]],
    ),
    "XGBoost": lambda: (
        XGBClassifier(n_estimators=4, enable_categorical=True, n_jobs=1),
        X[["region", "size", "Age"]],
    ),
    "scikit-learn's categories": lambda: (
        HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=3, categorical_features=[1]),
        X[["price", "store", "Age"]],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_runs_as_written_is_exported_and_fits_another_table(name):
    spec = assert_runs_as_written(*CASES[name](), "numbered")
    table = orders("numbered")
    task = task_of(table)
    exported, (ours, rows) = loaded(source_of(spec, task)), fitted_on(spec, task)
    np.testing.assert_allclose(
        exported.predict_proba(exported.fit(table), table), ours.predict_proba(rows)
    )
    other = customers("binary", rows=120)
    other["town"] = np.resize(["Ayr", "Ely", "Rye"], 120)
    fitted, rows = fitted_on(spec, task_of(other.assign(shop=other["town"][::-1].to_numpy())))
    assert np.ptp(fitted.predict_proba(rows)[:, 0]) > 0


def test_gaps_that_pass_an_encoder_are_filled_for_the_model_after_it():
    estimator = make_pipeline(made("category_encoders.CountEncoder"), GaussianNB())
    spec = assert_runs_as_written(estimator, X[["plan", "price"]], "numbered")
    table = customers("binary", rows=120)
    assert table.select_dtypes("number").isna().any(axis=None)
    fitted, rows = fitted_on(spec, task_of(table))
    assert np.ptp(fitted.predict_proba(rows)[:, 0]) > 0
