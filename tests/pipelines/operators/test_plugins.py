"""Each test installs a tiny package, in a temporary folder on the path."""

import os
import subprocess
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

from pipelore import PipeloreError, describe_operator, list_operators, record_pipeline
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.ingest.translate.from_text import outline_from_text
from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import catalog
from pipelore.pipelines.registry import can_run, operators
from pipelore.pipelines.spec import PipelineSpec

SOURCE = """
from __future__ import annotations

from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin

from pipelore import operator


class Clipper(TransformerMixin, BaseEstimator):
    def __init__(self, share=0.1, side: Literal["low", "high"] = "high", method=None):
        self.share, self.side, self.method = share, side, method

    def fit(self, X, y=None):
        self.limits_ = np.quantile(X, [self.share, 1 - self.share], axis=0)
        return self

    def transform(self, X):
        X, (low, high) = np.asarray(X), self.limits_
        return np.maximum(X, low) if self.side == "low" else np.minimum(X, high)


class LeastNorm(RegressorMixin, BaseEstimator):
    def __init__(self, cutoff=0.001):
        self.cutoff = cutoff

    def fit(self, X, y):
        self.coef_ = np.linalg.pinv(np.asarray(X), self.cutoff) @ y
        return self

    def predict(self, X):
        return np.asarray(X) @ self.coef_


@operator("model", "a tiny model", problems=("regression",))
def tiny(context):
    return LeastNorm()


OPERATORS = [Clipper, LeastNorm, tiny]
"""


@pytest.fixture
def site(install_plugin):
    return install_plugin("tiny-parts", "tiny_parts:OPERATORS", SOURCE)


@pytest.mark.usefixtures("site")
def test_classes_and_functions_are_listed_and_only_functions_join_the_catalog():
    listed = {each.name: each.stage for each in list_operators(library="tiny-parts")}
    assert listed == {
        "tiny": "model",
        "tiny_parts.Clipper": "transform",
        "tiny_parts.LeastNorm": "model",
    }
    assert [(p.name, p.note) for p in describe_operator("tiny_parts.Clipper").parameters] == [
        ("share", ""),
        ("side", "options"),
        ("method", ""),
    ]
    models = {pipeline.steps[-1].operator for pipeline in catalog("regression")}
    assert models & listed.keys() == {"tiny"}


@pytest.mark.usefixtures("site")
def test_a_text_is_stored_only_if_the_signature_declares_it():
    def reason(setting):
        return translate(outline_from_text(f"make_pipeline(Clipper({setting}), Ridge())")).reason

    assert reason("side='low'") is None
    assert "The method of tiny_parts.Clipper" in reason("method='weights.bin'")


@pytest.mark.usefixtures("site")
def test_a_model_suits_the_problem_of_its_mixin():
    spec = PipelineSpec(translate(outline_of(import_module("tiny_parts").LeastNorm(0.1))).steps)
    assert spec.steps[-1].parameters == {"cutoff": 0.1}
    assert (can_run(spec, "regression"), can_run(spec, "binary")) == (True, False)


@pytest.mark.slow
def test_a_recorded_pipeline_of_its_classes_runs_from_the_command_line(site, tmp_path):
    parts, graph = import_module("tiny_parts"), tmp_path / "graph.db"
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)).round(3), columns=["a", "b"])
    X.assign(y=(y := (3 * X["a"] - X["b"]).round(3))).to_csv(tmp_path / "table.csv", index=False)
    theirs = make_pipeline(parts.Clipper(0.2, side="low"), parts.LeastNorm())
    record_pipeline(theirs, tmp_path / "table.csv", "y", graph=graph, starter=False)

    def pipelore(line):
        paths = os.pathsep.join([str(site), *sys.path])
        command = [sys.executable, "-m", "pipelore", *line.split()]
        return subprocess.check_output(
            command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}
        )

    with open_store(graph) as store:
        [id] = [each.id for each in store.pipelines() if "tiny_parts.Clipper" in each.description]
    pipelore(f"run table.csv --target y --graph graph.db --pipeline {id} --trials 1 --single")
    pipelore("predict pipelore-model table.csv --out predicted.csv")
    predicted = pd.read_csv(tmp_path / "predicted.csv")["prediction"]
    np.testing.assert_allclose(predicted, theirs.fit(X, y).predict(X), atol=1e-6)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import a_missing_dependency", "No module named 'a_missing_dependency'"),
        ("OPERATORS = [", "SyntaxError"),
        ("OTHER = []", "has no attribute 'OPERATORS'"),
        ("def OPERATORS(context): ...", "must be a function with @operator"),
        ("from sklearn.svm import SVC\nOPERATORS = [SVC()]", r"and it has SVC\(\)"),
        (
            "from sklearn.cluster import DBSCAN\nOPERATORS = [DBSCAN]",
            "DBSCAN must derive from ClassifierMixin or RegressorMixin, or have transform",
        ),
        (
            "from sklearn.svm import SVC\nOPERATORS = [type('Unnamed', (SVC,), {})]",
            "Unnamed must be defined at the top level",
        ),
    ],
)
def test_a_broken_plug_in_is_named_with_the_cause(install_plugin, source, cause):
    install_plugin("broken-parts", "broken_parts:OPERATORS", source)
    with pytest.raises(
        PipeloreError, match=f"of broken-parts .*{cause}.* pip uninstall broken-parts"
    ):
        operators()


def test_a_plug_in_cannot_take_the_name_of_another_operator(install_plugin):
    source = "from pipelore import operator\n@operator('model', 'mine')\ndef SVC(context): ..."
    install_plugin("clashing", "clashing:SVC", source)
    with pytest.raises(PipeloreError, match="Two operators are named 'SVC'"):
        operators()
