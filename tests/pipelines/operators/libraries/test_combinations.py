import pytest

from pipelore.errors import PipeloreError
from pipelore.pipelines.operators.libraries.lookup import find
from pipelore.pipelines.operators.libraries.settings import stored_settings


@pytest.mark.parametrize(
    ("name", "refused", "remedy"),
    [
        ("LogisticRegression", {"penalty": "l1"}, {"solver": "liblinear"}),
        ("LogisticRegression", {"l1_ratio": 0.5, "solver": "liblinear"}, {"solver": "saga"}),
        ("LogisticRegression", {"dual": True}, {"solver": "liblinear"}),
        ("LinearSVC", {"penalty": "l1", "loss": "hinge"}, {"penalty": "l2"}),
        ("LinearSVR", {"dual": False}, {"loss": "squared_epsilon_insensitive"}),
        ("Ridge", {"solver": "lbfgs"}, {"positive": True}),
        ("LinearDiscriminantAnalysis", {"shrinkage": "auto"}, {"solver": "lsqr"}),
        ("ExtraTreesRegressor", {"max_samples": 5000}, {"bootstrap": True}),
    ],
)
def test_settings_that_fit_no_table_are_refused(name, refused, remedy):
    with pytest.raises(PipeloreError, match=f"{name} refuses its settings: .{{20}}"):
        stored_settings(find(name), refused)
    assert stored_settings(find(name), refused | remedy)
