"""Models with encoders, from a run to another machine that has no network and empty caches."""

import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest

from pipelore import PipeloreRegressor
from pipelore.encoders.registry import MINILM, RESNET18
from pipelore.encoders.sentences import SentenceEncoder
from pipelore.errors import PipeloreError
from pipelore.explaining.artifacts import artifacts_of_record
from pipelore.explaining.code import code_of
from pipelore.pipelines.embedding_catalog import IMAGE_PIPELINES, SENTENCE_PIPELINES
from pipelore.predictor.loading import load_model
from pipelore.predictor.predictions import predict_file
from pipelore.predictor.storage import save_model
from pipelore.tasks.definition import read_task
from pipelore.tasks.task import TaskOptions
from tests.encoders.hub import run_elsewhere
from tests.explaining.test_code import ALONE
from tests.pictures import album, saved
from tests.reviews import reviews
from tests.samples import customers, task_of

pytestmark = pytest.mark.slow

WITHOUT_TRAINING_LIBRARIES = (
    "import runpy, sys; sys.modules.update(timm=None, huggingface_hub=None); "
    "runpy.run_module('pipelore', run_name='__main__')"
)


def table_of(kind, folder):
    """A file with a numeric target, and a pipeline for it."""
    if kind == "text":
        return saved(folder, reviews("regression", 60), {}), SENTENCE_PIPELINES[0]
    table, files = album()
    table["y"] = (table["y"] == "down") + np.linspace(0, 0.1, len(table))
    return saved(folder, table, files), IMAGE_PIPELINES[0]


def printed_predictions(output):
    return pd.read_csv(io.StringIO(output)).iloc[:, -1].to_numpy()


@pytest.mark.parametrize(("kind", "weights"), [("text", MINILM), ("image", RESNET18)])
def test_a_folder_holds_the_weights_once_predicts_offline_and_is_rebuilt(
    run, tmp_path, kind, weights
):
    file, pipeline = table_of(kind, tmp_path)
    task = read_task(file, TaskOptions(target="y"))
    result = run(task, pipelines=[pipeline.id], trials=1)
    assert len(result.model.pickles) > 1
    save_model(result.model, folder := tmp_path / "model", artifacts_of_record(result.record, task))
    megabytes = sum(each.stat().st_size for each in folder.glob("*/*")) / 1e6
    assert megabytes == pytest.approx(weights.megabytes, rel=0.2)

    expected = predict_file(result.model, file).table.iloc[:, -1]
    output = run_elsewhere(tmp_path, "-c", WITHOUT_TRAINING_LIBRARIES, "predict", folder, file)
    np.testing.assert_allclose(printed_predictions(output), expected, rtol=1e-5, atol=1e-6)

    assert "Confirmed" in run_elsewhere(tmp_path, "-m", "pipelore", "rerun", folder)
    assert load_model(tmp_path / "pipelore-rerun").pretrained == result.model.pretrained

    next(folder.glob("*/*.onnx")).unlink()
    with pytest.raises(PipeloreError, match=r"damaged.*onnx"):
        load_model(folder)


def test_a_value_is_encoded_once_for_all_members_even_with_no_cache(run, tmp_path, monkeypatch):
    pipeline = SENTENCE_PIPELINES[0]
    model = run(task_of(reviews("regression", 60)), pipelines=[pipeline.id], trials=1).model
    (tmp_path / "file").touch()
    monkeypatch.setenv("PIPELORE_CACHE", str(tmp_path / "file" / "below a file"))
    monkeypatch.setattr("pipelore.encoders.cache._unsaved_vectors", {})
    seen, compute = [], SentenceEncoder.compute
    monkeypatch.setattr(SentenceEncoder, "compute", lambda e, v: seen.extend(v) or compute(e, v))
    model.predict(reviews(rows=4).assign(review=["superb", "broken"] * 2))
    assert len(model.pickles) > 1
    assert seen == ["superb", "broken"]


def test_a_pickled_estimator_and_its_pipeline_share_the_weights_and_predict_offline(tmp_path):
    X = reviews("regression", 60)
    estimator = PipeloreRegressor(pipeline=[SENTENCE_PIPELINES[0].id], trials=1, single=True)
    estimator.fit(X, X.pop("y"))
    (tmp_path / "both.pkl").write_bytes(pickle.dumps((X, estimator, estimator.pipeline_)))
    assert (tmp_path / "both.pkl").stat().st_size / 1e6 == pytest.approx(MINILM.megabytes, rel=0.1)
    script = """
import pickle
X, estimator, pipeline = pickle.load(open("both.pkl", "rb"))
print(*pipeline.predict(X[:5]), *estimator.predict(X[5:]))
"""
    found = np.array(run_elsewhere(tmp_path, "-c", script).split(), float)
    np.testing.assert_allclose(found, estimator.predict(X), rtol=1e-5)


@pytest.mark.parametrize(
    ("kind", "needed", "needless"),
    [("text", "tokenizers", "timm"), ("image", "timm", "tokenizers")],
)
def test_exported_code_sets_its_encoder_up_without_the_package(
    run, tmp_path, kind, needed, needless
):
    from huggingface_hub.constants import HF_HUB_CACHE

    file, pipeline = table_of(kind, tmp_path)
    task = read_task(file, TaskOptions(target="y"))
    result = run(task, pipelines=[pipeline.id], trials=1, single=True)
    (tmp_path / "pipeline.py").write_text(source := code_of(result.record, task), encoding="utf-8")
    requirements = re.findall(r'^# +"([\w-]+)==', source, re.M)
    assert {"onnxruntime", "huggingface-hub", needed} <= set(requirements)
    assert needless not in requirements
    # It has the downloads, but no export to ONNX and no vectors.
    output = run_elsewhere(
        tmp_path, "-c", ALONE, "pipeline.py", file, file, HF_HUB_CACHE=HF_HUB_CACHE
    )
    expected = predict_file(result.model, file).table.iloc[:, -1]
    np.testing.assert_allclose(printed_predictions(output), expected, rtol=1e-3, atol=1e-3)


def test_a_plain_table_imports_nothing_for_text_or_pictures(tmp_path):
    customers().to_csv(tmp_path / "table.csv", index=False)
    script = """
import sys, pandas, pipelore
X = pandas.read_csv("table.csv")
pipelore.PipeloreClassifier(trials=2).fit(X, X.pop("y")).predict(X)
print(*sys.modules)
"""
    imported = set(run_elsewhere(tmp_path, "-c", script).split())
    assert "pipelore.predictor.model" in imported
    assert not {"huggingface_hub", "tokenizers", "timm", "torch"} & imported
    assert not (tmp_path / "hub").exists()
    assert not (tmp_path / "cache" / "vectors.sqlite").exists()
