import gzip
import json

import pandas as pd
import pytest

from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import REFERENCE
from tests.api.samples import ended, refusal, upload
from tests.cli.samples import shipments, store_enriched_reference
from tests.samples import customers, two_worlds


def test_an_upload_is_answered_as_the_command_is(client_of, graph_location, pipelore):
    with open_store(graph_location) as store:
        store.write(two_worlds())
        form = {"target": "y", "top": 3, "drop": ["age", "joined"], "kind": "active=categorical"}
        answer = client_of(store).post("/v1/recommendations", files=upload(), data=form).json()
    options = "--top 3 --drop age --drop joined --kind active=categorical --json"
    line = f"recommend customers.csv --target y {options} --graph {graph_location}"
    assert answer == pipelore(line).json
    assert answer["recommendations"][0]["evidence"]
    assert answer["default"]["call"].startswith("LGBMClassifier(num_leaves=31, ")


def test_a_profile_gives_the_same_list_and_holds_no_cell(client, store, pipelore):
    store.write(two_worlds())
    profile = pipelore("profile customers.csv --target y").json
    assert not {"basic", "spend", "yes"} & set(json.dumps(profile).split('"'))
    from_profile = client.post("/v1/recommendations/from-profile", json=profile).json()
    from_table = client.post("/v1/recommendations", files=upload(), data={"target": "y"}).json()
    assert from_profile["recommendations"] == from_table["recommendations"]


def test_features_are_recommended_for_a_table_and_not_for_a_profile(client, store, pipelore):
    store_enriched_reference(store)
    shipments().to_csv("march.csv", index=False)
    options = f"--pipeline {REFERENCE.enriched.id} --trials 1 --time none --no-starter"
    run = pipelore(f"run march.csv --target y {options} --graph {store.location} --json").json
    [recorded, *_] = client.get(f"/v1/runs/{run['run']}").json()["features"]
    assert recorded["name"] == run["features"][0]["name"]

    def features(**form):
        april, form = upload(shipments(seed=1)), {"target": "y"} | form
        return client.post("/v1/recommendations", files=april, data=form).json()["features"]

    assert features()[0]["evidence"][0]["name"] == "march:y"
    assert features(no_features=True) == []
    profile = pipelore("profile march.csv --target y").json
    assert client.post("/v1/recommendations/from-profile", json=profile).json()["features"] == []


@pytest.mark.slow
@pytest.mark.parametrize("no_features", [False, True])
def test_a_job_derives_features_unless_it_is_told_not_to(client, no_features):
    form = {"target": "y", "trials": 3, "only": "lightgbm", "no_features": no_features}
    started = client.post("/v1/runs", files=upload(shipments()), data=form | {"time": "none"})
    features = ended(client, started)["result"]["features"]
    assert ["days from" in each["name"] for each in features[:1]] == ([] if no_features else [True])


def test_a_bare_profile_is_enough(client):
    bare = {"problem": "regression", "rows": 500, "profile": {}, "top": 1}
    [first] = client.post("/v1/recommendations/from-profile", json=bare).json()["recommendations"]
    assert first["expected_seconds"] > 0


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({}, "target: Field required."),
        ({"target": "spned"}, "Did you mean 'spend'"),
        ({"target": "y", "metirc": "f1"}, "metirc: Extra inputs are not permitted."),
        ({"target": "y", "kind": "plan"}, "is not COLUMN=KIND"),
        ({"target": "y", "header_rows": -1}, "`header_rows` must be a whole number"),
        ({"target": "y", "only": "forest"}, "Did you mean 'random_forest'"),
    ],
)
def test_mistakes(client, form, message):
    status, told = refusal(client.post("/v1/recommendations", files=upload(), data=form))
    assert (status, message in told) == (422, True), told


def test_a_finding_names_the_field(client):
    table = upload(customers("regression").assign(invoice=lambda rows: 2 * rows["y"]))
    answer = client.post("/v1/recommendations", files=table, data={"target": "y"}).json()
    [leak] = [each for each in answer["findings"] if each["kind"] == "leak"]
    assert "drop='invoice'" in leak["action"]


def test_a_path_is_never_opened(client, tmp_path):
    customers().to_csv(path := tmp_path / "secret.csv")
    as_text = client.post("/v1/recommendations", data={"file": str(path), "target": "y"})
    assert refusal(as_text) == (
        422,
        "file: Send a file, not text. With curl, put @ before its name.",
    )
    as_name = client.post("/v1/columns", files={"file": (str(path), b"")})
    assert refusal(as_name) == (
        422,
        "secret.csv is empty. A table needs a header and rows below it.",
    )


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("t.csv", b"a,b\n" + b"1,2\n" * 30_000, "100,000 bytes"),
        ("t.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 300_000), "400,000 bytes"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 101, "100 rows"),
        (
            "t.parquet",
            pd.DataFrame([range(11)], columns=list("abcdefghijk")).to_parquet(),
            "10 col",
        ),
    ],
    ids=["bytes", "unpacked", "rows", "columns"],
)
@pytest.mark.parametrize("route", ["recommendations", "runs"])
def test_limits(client_of, route, name, content, limit):
    client = client_of(upload_bytes=100_000, rows=100, columns=10)
    answer = client.post(f"/v1/{route}", files={"file": (name, content)}, data={"target": "a"})
    status, message = refusal(answer)
    assert (status, f"limit of {limit}" in message) == (413, True), message


def test_a_body_of_unstated_length_is_counted(client_of):
    client = client_of(json_bytes=1_000)
    assert refusal(client.post("/v1/outcomes", content=iter([b" " * 600] * 2)))[0] == 413
