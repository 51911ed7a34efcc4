import os
import pickle
import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, r2_score

from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import QUICKEST, REFERENCE, catalog
from pipelore.pipelines.operators.text import SPARSE_MODELS
from pipelore.pipelines.registry import algorithm_of, describe, operators
from tests.samples import customers, task_of

PROBLEMS = ("binary", "multiclass", "regression")
OWN = {
    name: each
    for name, each in operators().items()
    if not each.is_plain and name not in SPARSE_MODELS
}


@pytest.mark.parametrize("problem", PROBLEMS)
def test_it_covers_every_algorithm_without_repeats_and_starts_with_the_reference(problem):
    pipelines = catalog(problem)
    assert len({pipeline.id for pipeline in pipelines}) == len(pipelines)
    assert len(set(map(describe, pipelines))) == len(pipelines)
    assert set(map(algorithm_of, pipelines)) == {each.algorithm for each in OWN.values()} - {None}
    assert pipelines[0] == REFERENCE


def cases():
    """The two problems with classes share their pipelines, and so take turns."""
    for problem, part in zip(
        PROBLEMS, [slice(0, None, 2), slice(1, None, 2), slice(None)], strict=True
    ):
        for pipeline in catalog(problem)[part]:
            yield pytest.param(problem, pipeline, id=f"{problem}-{pipeline.id}")


@pytest.mark.parametrize(("problem", "pipeline"), list(cases()))
@pytest.mark.slow
def test_a_pipeline_learns_from_the_users_own_frame(problem, pipeline):
    seen, unseen = customers(problem, 120), customers(problem, 150, seed=1)
    unseen.loc[0, ["plan", "spend", "joined"]] = ["never seen", np.inf, None]
    model = build(pipeline, task_of(seen).columns, problem, seed=0)
    model.fit(seen.drop(columns="y"), seen["y"], model__sample_weight=np.linspace(0.5, 1.5, 120))

    predicted = model.predict(unseen)
    if problem == "regression":
        assert r2_score(unseen["y"], predicted) > 0.5
    else:
        commonest = unseen["y"].value_counts(normalize=True).max()
        assert accuracy_score(unseen["y"], predicted) > commonest + 0.1
    method = "predict" if problem == "regression" else "predict_proba"
    alone = getattr(pickle.loads(pickle.dumps(model)), method)(unseen.iloc[[3]])
    np.testing.assert_allclose(alone, getattr(model, method)(unseen)[[3]], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_the_quickest_pipeline_learns_from_any_kind_of_column(problem):
    frame = customers(problem).assign(note=lambda table: "word " * 2_000 + table.index.astype(str))
    model = build(QUICKEST, task_of(frame, kinds={"note": "text"}).columns, problem, seed=0)
    assert model.fit(frame[:120], frame["y"][:120]).score(frame[120:], frame["y"][120:]) > 0.65


@pytest.mark.skipif(
    version("lightgbm").startswith("4.6."), reason="it imports matplotlib, which makes a folder"
)
def test_no_learner_leaves_anything_in_the_home_or_working_folder(tmp_path):
    script = """
from pipelore.pipelines.operators import models
from pipelore.pipelines.operators import preparation
from pipelore.pipelines.build import build
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.columns import Column
import pandas as pd

frame = pd.DataFrame({"note": [f"parcel {n} came late" for n in range(40)]})
for model in (models.lightgbm, models.xgboost, models.catboost):
    steps = preparation.text_topics(), model(rate=0.5)
    build(PipelineSpec(steps), [Column("note", "text")], "regression", 0).fit(frame, range(40))
"""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG", "MPL", "SKB"))}
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=inherited | home, check=True)
    assert list(tmp_path.iterdir()) == []
