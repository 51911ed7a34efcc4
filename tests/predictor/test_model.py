import json
import time

import numpy as np
import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.run import execute
from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import REFERENCE
from pipelore.predictor.input_checks import examine
from pipelore.predictor.loading import load_model
from pipelore.predictor.model import Member
from pipelore.predictor.outputs import Outputs
from pipelore.predictor.predictions import predict_file
from pipelore.predictor.storage import save_model
from tests.samples import customers, task_of

FRAME = customers().replace({"y": {"no": 2, "yes": 7}}).astype({"y": int})


@pytest.fixture(scope="module")
def model(pool, tmp_path_factory):
    with open_store(tmp_path_factory.mktemp("model") / "graph.db") as store:
        plan = plan_run(task_of(FRAME), RunOptions(trials=2))
        return execute(plan, store, pool, time.monotonic()).model


def test_a_saved_model_predicts_the_same_labels(model, tmp_path):
    for _ in range(2):
        save_model(model, tmp_path / "model", {})
    loaded = load_model(tmp_path / "model")
    np.testing.assert_array_equal(loaded.estimate(FRAME), model.estimate(FRAME))
    assert (loaded.predict(FRAME) == FRAME["y"]).mean() > 0.9
    assert len(list((tmp_path / "model").iterdir())) == 2


def test_columns_are_found_by_name(model):
    shuffled = FRAME[FRAME.columns[::-1]].assign(extra=1).drop(columns="y")
    np.testing.assert_array_equal(model.estimate(shuffled), model.estimate(FRAME))
    with pytest.raises(PipeloreError, match="lacks the column 'plan'"):
        model.estimate(FRAME.drop(columns="plan"))


def test_odd_cells_still_get_a_prediction(model):
    odd = FRAME.head(3).astype({"spend": object}).assign(plan=["new", None, "pro"])
    odd["spend"] = [pd.NA, np.inf, -1e30]
    odd["joined"] = ["2700-01-01", None, "2020-02-02"]
    assert np.isfinite(model.estimate(odd)).all(axis=1).tolist() == [True] * 3


def test_letter_case_changes_no_prediction(model):
    shouted = FRAME.assign(plan=FRAME["plan"].str.upper())
    np.testing.assert_array_equal(model.estimate(shouted), model.estimate(FRAME))
    assert examine(model, shouted).notices == []


def test_a_respelled_label_is_pointed_out(model):
    assert examine(model, FRAME).notices == []
    [notice] = examine(model, FRAME.head(3).assign(plan=["professional", None, "pro"])).notices
    assert "in 1 of 3 rows, such as 'professional'" in notice
    [notice] = examine(model, FRAME.head(4).assign(active=["Ja", "n/a", "yes", "Ja"])).notices
    assert "'active' has labels that training never saw in 2 of 4 rows, such as 'Ja'" in notice


def test_the_table_of_predictions(model, tmp_path):
    FRAME.head(2).assign(Code=["007", "008"]).to_csv(file := tmp_path / "t.csv", index=False)
    table = predict_file(model, file, Outputs(proba=True), keep=["code"]).table
    assert table.columns.tolist() == ["Code", "2", "7"]
    assert table["Code"].tolist() == ["007", "008"]
    assert predict_file(model, file).table.columns.tolist() == ["prediction"]
    with pytest.raises(PipeloreError, match="Did you mean 'Code'"):
        predict_file(model, file, keep=["cod"])


def test_a_folder_of_other_files_is_never_overwritten(model, tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(PipeloreError, match="is not a saved model"):
        save_model(model, tmp_path, {})
    assert [file.read_text() for file in tmp_path.iterdir()] == ["{}"]


def test_a_newer_or_broken_model_says_what_to_do(model, tmp_path):
    save_model(model, tmp_path, {})
    next(tmp_path.glob("*/*.pkl.zst")).write_bytes(b"cgone\nClass\n.")
    with pytest.raises(PipeloreError, match=r"Rebuild it .* scikit-learn=="):
        load_model(tmp_path).predict(FRAME)
    (tmp_path / "model.json").write_text(json.dumps({"pipelore_model_format": 99}))
    with pytest.raises(PipeloreError, match="newer Pipelore"):
        load_model(tmp_path)


def test_a_fit_on_all_rows_counts_as_several_folds():
    member = Member(
        pipeline=REFERENCE, description="", weight=0.6, files=("all", "a", "b"), first_counts=4
    )
    assert member.shares() == pytest.approx({"all": 0.4, "a": 0.1, "b": 0.1})
