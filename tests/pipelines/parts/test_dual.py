import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from pipelore.pipelines.parts import dual
from pipelore.pipelines.parts.dual import DualProblem

RANDOM = np.random.default_rng(0)
X = RANDOM.random((90, 30)) * (RANDOM.random((90, 30)) < 0.3)
WEIGHTS = np.r_[RANDOM.uniform(0.5, 2, 70), np.zeros(20)]
SIGNAL = X[:, :10].sum(axis=1) + 0.3 * RANDOM.normal(size=90)


@pytest.mark.parametrize(
    ("loss", "classes", "model"),
    [
        ("squared", 0, Ridge(0.5)),
        ("logistic", 2, LogisticRegression(C=2, tol=1e-8)),
        ("logistic", 3, LogisticRegression(C=2, tol=1e-8)),
        ("hinge", 2, LinearSVC(C=1, intercept_scaling=10, tol=1e-8)),
    ],
)
def test_it_finds_what_scikit_learn_finds(monkeypatch, loss, classes, model):
    monkeypatch.setattr(dual, "_MOST_STEPS", 200)
    monkeypatch.setattr(dual, "_TOLERANCE", 1e-3)
    monkeypatch.setattr(dual, "_INTERCEPT_SQUARED", 20.0)  # scikit-learn does not penalise it
    y = SIGNAL.argsort().argsort() * classes // 90 if classes else SIGNAL
    weights = WEIGHTS[:, None].astype(np.float32)
    matrix = sparse.csr_array(X, dtype=np.float32)
    targets = np.eye(3)[y] if classes == 3 else y[:, None] - 0.5 * (loss == "hinge")
    problem = DualProblem(matrix, targets.astype(np.float32), weights, loss)
    solution = problem.solve(0.5, start=problem.solve(5.0))
    coefficients, intercepts = problem.primal(solution)

    expected = model.fit(X[:70], y[:70], WEIGHTS[:70]).coef_.reshape(-1, 30).T
    # Our margins lie at a half, and theirs at 1.
    np.testing.assert_allclose(coefficients, expected / (2 if loss == "hinge" else 1), atol=0.02)
    np.testing.assert_allclose(solution.scores, X @ coefficients + intercepts, atol=1e-3)
    assert not solution.parameters[70:].any()
