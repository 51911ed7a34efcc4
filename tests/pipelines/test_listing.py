import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from pipelore import PipeloreError, describe_operator, list_operators
from pipelore.pipelines.listing import ParameterInfo

OPTIONAL = ("feature-engine", "category-encoders", "imbalanced-learn")


def names(*words, **filters):
    return [each.name for each in list_operators(*words, **filters)]


def test_a_plain_install_has_300_with_different_names():
    everything = list_operators()
    assert len({each.name for each in everything}) == len(everything)
    assert sum(each.library not in OPTIONAL for each in everything) >= 300


def test_the_manual_has_the_counts():
    page = (Path(__file__).parents[2] / "docs/reference/operators.md").read_text("utf-8")
    counts = Counter(each.library for each in list_operators())
    recipes = len(names(stage="recipe"))
    optional = [counts[name] for name in OPTIONAL]
    boosters = counts["lightgbm"] + counts["xgboost"] + counts["catboost"]
    plain = [
        counts["pipelore"] - recipes,
        recipes,
        counts["scikit-learn"],
        boosters,
        counts["skrub"],
    ]
    assert list(map(int, re.findall(r"\| (\d+) \|", page))) == plain + optional
    assert f"has {sum(plain)}, and the extra makes that {counts.total()}." in page


def test_every_word_and_filter_must_match():
    assert names("TARGETencoder", library="category_encoders") == [
        "category_encoders.TargetEncoder",
        "category_encoders.CountTargetEncoder",
    ]
    assert names("naive_bayes multi") == ["MultinomialNB"]
    assert names("lgbm", problem="regression") == ["LGBMRegressor"]
    assert names("weekday", stage="recipe") == ["weekday", "timestamp_weekday"]
    assert names(library="imblearn") == names(library="Imbalanced-Learn") != []
    assert names("smote", stage="model") == []


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"library": "scikit"}, "Did you mean 'scikit-learn'"),
        ({"stage": "encoder"}, "Did you mean 'encode'"),
        ({"problem": "ranking"}, "Choose from 'binary'"),
    ],
)
def test_a_mistyped_filter_gets_a_suggestion(filters, message):
    with pytest.raises(PipeloreError, match=message):
        list_operators(**filters)


def test_parameters_come_from_the_signature():
    assert describe_operator("SelectKBest").parameters[1] == ParameterInfo(
        "k", "10", True, "options"
    )
    of_rfe = {each.name: each for each in describe_operator("RFE").parameters}
    assert of_rfe["estimator"] == ParameterInfo("estimator", None, True, "estimators")
    assert of_rfe["verbose"] == ParameterInfo("verbose", "0", False, "set by the run")
    inherited = {each.name: each.stored for each in describe_operator("XGBRFClassifier").parameters}
    assert (inherited["max_depth"], inherited["callbacks"]) == (True, False)


def test_own_operators_and_recipes_have_parameters_too():
    assert ParameterInfo("leaves", "31", True, "") in describe_operator("lightgbm").parameters
    assert [each.name for each in describe_operator("window").parameters] == ["n"]
    with pytest.raises(PipeloreError, match="Did you mean 'KNNImputer'"):
        describe_operator("KnnImpute")


def test_listing_imports_no_library_of_estimators():
    script = """
import sys, pipelore
assert pipelore.list_operators(stage="model") and not {"numpy", "pandas"} & sys.modules.keys()
assert pipelore.list_operators()
assert not {"sklearn", "lightgbm", "xgboost", "catboost", "skrub", "imblearn"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
