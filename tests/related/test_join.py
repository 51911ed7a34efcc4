import pickle
import re
import subprocess
import sys
from contextlib import nullcontext
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from pipelore import PipeloreError, PipeloreRegressor, recommend
from pipelore.related import candidates
from pipelore.tasks.validation_table import read_validation
from tests.api.conftest import client, client_of, pipelore
from tests.cli.test_manual import PAGES, ROOT, examples
from tests.related.shop import save, shop, task_of

__all__ = ["client", "client_of", "pipelore"]

RELATED = "--related orders.csv --related customers.csv"
QUICK = "--trials 1 --only linear --no-starter --time none --group none"


def test_the_id_follows_the_related_data_and_the_cutoffs_but_not_their_order():
    main, related = shop()
    task = task_of(main, related)
    assert task.id == task_of(main, dict(reversed(related.items()))).id
    assert task.id == task_of(main, related, cutoff=["orders.placed=day"]).id
    assert task.id != task_of(main, related | {"orders": related["orders"].iloc[1:]}).id
    assert task.id != task_of(main, related, cutoff=["orders=none"]).id


def test_related_and_joined_columns_can_be_dropped_and_given_kinds():
    drop = ["orders.status", "count of orders", "day"]
    task = task_of(*shop(), drop=drop, kinds={"customers.age": "categorical"})
    assert "orders.status" not in task.join_sources.values()
    assert not set(drop) & set(task.inputs)
    assert task.features["customers.age"].dtype == "category"
    with pytest.raises(PipeloreError, match=r"Did you mean 'orders.status'"):
        task_of(*shop(), drop=["orders.state"])


def test_a_large_child_gets_the_first_columns_of_the_same_order(monkeypatch):
    every = list(task_of(*shop()).joins)
    monkeypatch.setattr(candidates, "_MOST_CHILD_ROWS", 600 * 8)
    few = list(task_of(*shop()).joins)
    assert few == [name for name in every if name in few]
    assert "mean of orders.amount" in few
    assert "max of orders.amount" in set(every) - set(few)


def test_a_validation_table_is_joined_as_the_training_table_is():
    main, related = shop()
    both, _, _ = read_validation(task := task_of(main[:80], related), main[80:], None, 0)
    whole = task_of(main, related)
    assert list(both.inputs) == list(task.inputs)
    for name in "mean of orders.amount", "commonest orders.status":
        assert both.inputs[name].equals(whole.inputs[name])


def test_run_predict_rerun_and_exported_code(pipelore):
    main, related = shop()
    save(main, related)
    options = f"{QUICK} --single --drop orders.order_id --kind customers.age=numeric"
    ran = pipelore(f"run visits.csv --target y {RELATED} {options} --out model --json")
    assert ran.json["score"] < main["y"].std() / 3
    assert "before the cutoff 'orders.placed=day'" in ran.err
    assert "paid" not in Path("model/run.json").read_text()

    predicted = pd.read_csv(StringIO(pipelore(f"predict model visits.csv {RELATED}").out))
    assert np.corrcoef(predicted["prediction"], main["y"])[0, 1] > 0.95
    assert "'orders'. Give each with --related" in pipelore("predict model visits.csv").err
    assert "related table" in pipelore(f"predict model visits.csv {RELATED} --out orders.csv").err
    files = ["visits.csv", "visits.csv", "orders.csv", "customers.csv"]
    exported = subprocess.check_output([sys.executable, "model/pipeline.py", *files], text=True)
    pd.testing.assert_frame_equal(pd.read_csv(StringIO(exported)), predicted)

    assert pipelore("rerun model").out.startswith("Confirmed")
    Path("orders.csv").rename("moved.csv")
    assert "--related FILE" in pipelore("rerun model").err
    related["orders"].iloc[1:].to_csv("fewer.csv", index=False)
    Path("fewer.csv").rename("orders.csv")
    assert "related table 'orders' was" in pipelore("rerun model").out
    reply = pipelore("predict model visits.csv --related moved.csv --related customers.csv")
    assert "Took 'moved' for the related table 'orders'" in reply.err
    pd.testing.assert_frame_equal(pd.read_csv(StringIO(reply.out)), predicted)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_estimators_take_frames(pool, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))
    main, related = shop()
    X, y = main.drop(columns="y"), main["y"]
    quick = {"trials": 1, "only": "linear", "starter": False, "time": "none", "group": "none"}
    model = PipeloreRegressor(related=related, cutoff={"orders.placed": "day"}, **quick)
    assert cross_val_score(model, X, y, cv=2).min() > 0.8
    expected = model.fit(X, y).predict(X)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), expected)
    dearer = related["orders"].assign(amount=related["orders"]["amount"] * 1.3)
    assert model.predict(X, related={"orders": dearer}).mean() > 1.15 * expected.mean()
    with pytest.raises(PipeloreError, match=r"cutoff='orders=none'"):
        clone(model).set_params(cutoff=None).fit(X.drop(columns="day"), y)
    with pytest.raises(PipeloreError, match=r"related must be a dict .* not a DataFrame"):
        recommend(main, "y", related=related["orders"])
    with pytest.warns(UserWarning, match="To change that, pass `link`"):
        assert recommend(main, "y", related=related, starter=False)


def test_the_api_takes_uploads(client):
    main, related = shop()
    files = [("file", ("visits.csv", main.to_csv(index=False)))]
    files += [("related", (f"../{n}.csv", each.to_csv(index=False))) for n, each in related.items()]
    fields = {"target": "y", "link": "orders.customer_id=customer_id"}
    answer = client.post("/v1/recommendations", files=files, data=fields).json()
    assert "count of orders" in answer["task"]["features"]

    quick = {"trials": 1, "only": "linear", "time": "none", "group": "none"}
    job = f"/v1/jobs/{client.post('/v1/runs', files=files, data=fields | quick).json()['id']}"
    client.get(f"{job}/events")  # which ends with the job
    predicted = client.post(f"{job}/predictions", files=files).json()["columns"]["prediction"]
    assert np.corrcoef(predicted, main["y"])[0, 1] > 0.95
    assert "with `related`" in client.post(f"{job}/predictions", files=files[:1]).text


def test_the_manual_can_be_followed(pipelore):
    main, related = shop()
    save(main.assign(churned=main["y"] < 38).drop(columns="y"), related)
    main.drop(columns="y").to_csv("new_visits.csv", index=False)
    page = "how-to/use-related-tables.md"
    run, predict = re.findall(r"^pipelore (.*)", examples(page, "sh"), re.MULTILINE)
    for notice in pipelore(f"{run} {QUICK}").err.splitlines()[:2]:
        assert notice in PAGES[ROOT / "docs" / page]
    assert len(pipelore(predict).out.splitlines()) == 1 + len(main)
