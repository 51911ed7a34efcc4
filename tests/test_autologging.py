"""Pipelore's own fits stay out of the MLflow store of a user who has autologging on."""

import subprocess
import sys

import pytest

from pipelore.autologging import without_autologging
from tests.samples import customers

SCRIPT = """
import mlflow.sklearn, pandas as pd, pipelore
from sklearn.linear_model import LogisticRegression

mlflow.set_tracking_uri("sqlite:///mlflow.db")
mlflow.sklearn.autolog(log_models=False, log_datasets=False, silent=True)
frame = pd.read_csv("customers.csv")
X, y = frame[["spend"]], frame["y"]
pipelore.recommend(frame, "y", starter=False)
pipelore.recommend_features(frame, "y")
pipelore.record_pipeline(LogisticRegression(solver="saga"), frame, "y", budget=0)
pipelore.record_code("model.py", frame, "y", budget=0)
pipelore.PipeloreClassifier(trials=2, n_jobs=1).fit(X, y).predict(X)
print(len(mlflow.search_runs()))
LogisticRegression().fit(X, y)
print(len(mlflow.search_runs()))
"""


@pytest.mark.slow
def test_only_the_users_own_fit_is_logged(tmp_path, monkeypatch):
    pytest.importorskip("mlflow")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    customers()[["spend", "y"]].to_csv(tmp_path / "customers.csv", index=False)
    (tmp_path / "model.py").write_text(
        "from sklearn.svm import LinearSVC\nLinearSVC(penalty='l1').fit(X, y)\n"
    )
    runs = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path)
    assert runs.split() == [b"0", b"1"]


@pytest.mark.slow
def test_a_pause_lasts_until_the_outermost_one_ends():
    switch = pytest.importorskip("mlflow.utils.autologging_utils")
    for outer in (without_autologging, switch.disable_autologging):
        with outer():
            with without_autologging():
                pass
            assert switch._AUTOLOGGING_GLOBALLY_DISABLED
        assert not switch._AUTOLOGGING_GLOBALLY_DISABLED
