import pytest
from sklearn.preprocessing import TargetEncoder
from sklearn.svm import SVC

from pipelore.errors import PipeloreError
from pipelore.pipelines.operators.libraries.entry import Library
from pipelore.pipelines.operators.libraries.lookup import entry_of, find
from tests.pipelines.operators.libraries.samples import without


@pytest.mark.parametrize(
    ("written", "settings", "name"),
    [
        ("SVC", (), "SVC"),
        ("sklearn.svm._classes.SVC", (), "SVC"),
        ("SMOTE", (), "imblearn.SMOTE"),
        ("imblearn.pipeline.Pipeline", (), "imblearn.Pipeline"),
        ("TargetEncoder", ("smooth",), "TargetEncoder"),
        ("TargetEncoder", ("smoothing",), "category_encoders.TargetEncoder"),
        ("OneHotEncoder", ("top_categories",), "feature_engine.OneHotEncoder"),
        ("feature_engine.encoding.OneHotEncoder", (), "feature_engine.OneHotEncoder"),
        ("BinaryEncoder", (), "category_encoders.BaseNEncoder"),
    ],
)
def test_a_class_is_found_by_its_path_or_its_name_and_settings(written, settings, name):
    assert find(written, settings).name == name


@pytest.mark.parametrize(
    "name", ["os.system", "mine.SVC", "skrub.LLMEncoder", "GridSearchCV", "sklearn.SMOTE", ""]
)
def test_nothing_else_is_found(name):
    assert find(name) is None


def test_namesakes_and_subclasses_stay_apart():
    import category_encoders

    assert entry_of(TargetEncoder).name == "TargetEncoder"
    assert entry_of(category_encoders.TargetEncoder).name == "category_encoders.TargetEncoder"
    assert entry_of(type("SVC", (SVC,), {"__module__": "sklearn.svm"})) is None


def test_a_missing_library_is_named():
    with (
        without("feature_engine"),
        pytest.raises(PipeloreError, match="pip install feature-engine"),
    ):
        find("Winsorizer").load()


def test_a_version_that_lacks_the_class_is_named():
    [entry] = Library("sklearn", "scikit-learn").listing("svm", "FromTheFuture", "model")
    with pytest.raises(PipeloreError, match="pip install --upgrade scikit-learn"):
        entry.load()


def test_positional_parameters_are_the_signatures():
    assert find("SelectKBest").positional() == ["score_func"]
    assert find("KFold").positional() == ["n_splits"]
