import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_selection import chi2
from sklearn.model_selection import RepeatedKFold

from pipelore.errors import PipeloreError
from pipelore.pipelines.operators.libraries.building import make
from pipelore.pipelines.operators.libraries.lookup import find, library_classes
from pipelore.pipelines.operators.libraries.settings import (
    check_stored,
    holds,
    settings_of,
    stored_settings,
)

pytestmark = pytest.mark.filterwarnings("ignore")


def log1p(X):
    """A user's own, under the name of an allowed one."""


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("TfidfVectorizer", {"ngram_range": (1, 2), "max_df": 100, "token_pattern": r"\w{1,}"}),
        ("CountVectorizer", {"dtype": np.float32, "stop_words": "english", "min_df": 0.1}),
        ("MLPClassifier", {"hidden_layer_sizes": (8, 4)}),
        ("SelectKBest", {"score_func": chi2, "k": "all"}),
        ("FunctionTransformer", {"func": np.log1p, "inverse_func": np.expm1}),
        ("SimpleImputer", {"strategy": "constant", "fill_value": "Missing"}),
        ("OrdinalEncoder", {"handle_unknown": "use_encoded_value", "unknown_value": np.nan}),
        ("RandomForestClassifier", {"class_weight": {0: 1, 1: 5}, "max_features": 1}),
        ("LGBMRegressor", {"objective": "poisson", "monotone_constraints": [1, 0]}),
        ("CatBoostRegressor", {"loss_function": "Quantile:alpha=0.3", "cat_features": ("nan",)}),
        ("MathFeatures", {"variables": ["a", "b"], "func": ["sum", "max"]}),
        ("ArbitraryDiscretiser", {"binning_dict": {"a": [-np.inf, 0, np.inf]}}),
        ("OneHotEncoder", {"handle_unknown": "warn"}),
        ("KFold", {"n_splits": 3}),
    ],
)
def test_settings_come_back_from_json_as_they_were_given(name, own):
    stored = json.loads(json.dumps(stored_settings(find(name), own), allow_nan=False))
    made = settings_of(make(find(name), stored, seed=0))
    assert {key: repr(made[key]) for key in own} == {key: repr(own[key]) for key in own}


@pytest.mark.parametrize(
    ("name", "own", "stored"),
    [
        ("SVC", {"C": 2, "cache_size": 500, "probability": False}, {"C": 2.0}),
        ("RidgeCV", {"alphas": np.array([1, 2])}, {"alphas": [1, 2]}),
        ("RidgeCV", {"alphas": [0.1, 1.0, 10.0]}, {}),
        ("KMeans", {"n_clusters": np.float64(4), "random_state": 3}, {"n_clusters": 4}),
        ("OneHotEncoder", {"sparse": False, "dtype": "np.float64"}, {"sparse_output": False}),
        ("FunctionTransformer", {"func": "<ufunc 'log1p'>"}, {"func": "log1p"}),
        ("FunctionTransformer", {"func": "np.abs"}, {"func": "absolute"}),
        ("SelectKBest", {"score_func": "<function chi2 at 0x7f>"}, {"score_func": "chi2"}),
        ("SimpleImputer", {"missing_values": "np.nan"}, {}),
        ("LogisticRegression", {"penalty": None}, {"C": "inf"}),
        ("LogisticRegression", {"penalty": "l2", "l1_ratio": 0.5}, {}),
        ("FeatureAgglomeration", {"memory": "/tmp/cache"}, {}),
        ("CatBoostClassifier", {"eta": 0.1, "train_dir": "logs"}, {"learning_rate": 0.1}),
    ],
)
def test_one_model_is_stored_in_one_way(name, own, stored):
    assert repr(stored_settings(find(name), own)) == repr(stored)


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        ("TfidfVectorizer", "input", "filename"),
        ("TfidfVectorizer", "vocabulary", ["secret"]),
        ("TfidfVectorizer", "vocabulary", {"secret": 0}),
        ("TfidfVectorizer", "stop_words", ["secret"]),
        ("TfidfVectorizer", "token_pattern", "secret|other"),
        ("TfidfVectorizer", "tokenizer", str.split),
        ("OneHotEncoder", "categories", [["secret"]]),
        ("OneHotEncoder", "categories", [[1987, 1990]]),
        ("OneHotEncoder", "drop", ["secret"]),
        ("SimpleImputer", "fill_value", "secret"),
        ("SimpleImputer", "fill_value", "nan"),
        ("DummyClassifier", "constant", 7),
        ("SVC", "class_weight", {"secret": 2}),
        ("SVC", "class_weight", {1: 1, 7: 2}),
        ("FunctionTransformer", "func", log1p),
        ("FunctionTransformer", "func", np.load),
        ("FunctionTransformer", "func", "os.system"),
        ("FunctionTransformer", "func", "mine.log1p"),
        ("FunctionTransformer", "kw_args", {"file": "secret"}),
        ("CalibratedClassifierCV", "cv", "prefit"),
        ("category_encoders.OrdinalEncoder", "mapping", [{"col": "a", "mapping": {"secret": 1}}]),
        ("MathFeatures", "func", "to_clipboard"),
        ("LGBMClassifier", "forcedsplits_filename", "secret"),
        ("LGBMClassifier", "num_machines", 2),
        ("LGBMClassifier", "boosting_type", "gbdt forcedsplits_filename=secret"),
        ("LGBMClassifier", "categorical_feature", "0 forcedbins_filename=secret"),
        ("CatBoostClassifier", "input_borders", "secret"),
        ("XGBClassifier", "callbacks", [print]),
    ],
)
def test_a_file_code_or_a_cell_is_refused_and_not_quoted(name, setting, value):
    with pytest.raises(PipeloreError, match=setting) as refusal:
        stored_settings(find(name), {setting: value})
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("Pipeline", {"memory": "cache"}),
        ("CountVectorizer", {"input": "filename"}),
        ("FunctionTransformer", {"func": "load"}),
        ("RFE", {"importance_getter": "__class__"}),
        ("SelectFromModel", {"prefit": True}),
        ("CatBoostClassifier", {"allow_writing_files": True}),
        ("RandomForestClassifier", {"n_jobs": 999}),
    ],
)
def test_a_shared_graph_cannot_get_round_the_rules(name, stored):
    with pytest.raises(PipeloreError, match=next(iter(stored))):
        make(find(name), stored, seed=0)


@pytest.mark.parametrize("text", ["/etc/passwd", "../up", "C:\\data", "https://host/x", "a b=c"])
def test_no_setting_of_any_class_holds_a_path_or_an_address(text):
    holding = set()
    for entry in library_classes().values():
        for setting in entry.defaults():
            try:
                check_stored(entry, {setting: text})
            except PipeloreError:
                continue
            holding.add("columns" if holds(entry, setting) == "columns" else setting)
    # These name columns, of the table or new ones, and are never opened.
    assert holding == {"columns", "new_variables_names", "output_col"}


@pytest.mark.parametrize(
    ("name", "own", "message"),
    [
        ("SVC", {"C": -1}, "SVC refuses its settings: The 'C' parameter"),
        ("SVC", {"depth": 3}, "no setting 'depth' in the installed scikit-learn"),
        ("RFE", {}, "needs the setting 'estimator'"),
        ("Winsorizer", {"tail": "top"}, "Winsorizer refuses its settings"),
    ],
)
def test_the_librarys_own_objections_are_reasons(name, own, message):
    with pytest.raises(PipeloreError, match=message):
        stored_settings(find(name), own)


def test_a_splitter_is_read_and_seeded():
    stored = stored_settings(find("RepeatedKFold"), settings_of(RepeatedKFold(n_splits=3)))
    assert stored == {"n_splits": 3}
    assert make(find("RepeatedKFold"), stored, seed=7).random_state == 7


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(SCALARS, inner, max_size=2)
)
ASKED = ("TfidfVectorizer", "LogisticRegression", "LGBMClassifier", "MathFeatures", "SimpleImputer")


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(ASKED), st.integers(0, 99), VALUES)
def test_any_value_is_stored_as_json_or_gets_a_reason(name, place, value):
    entry = find(name)
    setting = list(entry.defaults())[place % len(entry.defaults())]
    try:
        stored = stored_settings(entry, {setting: value})
    except PipeloreError:
        return
    assert json.loads(json.dumps(stored, allow_nan=False)) == stored


def test_one_boosters_default_is_kept_for_another():
    given = {"max_cat_threshold": 64}
    assert stored_settings(find("LGBMClassifier"), given) == given
    assert stored_settings(find("XGBClassifier"), given) == {}
