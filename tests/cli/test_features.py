"""Derived features as users of the command line meet them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from pipelore import DerivedFeature, FeatureEvidence
from pipelore.cli.text import _of_features
from pipelore.metalearn.graph.opening import open_graph
from pipelore.pipelines.catalog import REFERENCE
from tests.cli.samples import shipments, store_enriched_reference
from tests.samples import customers

MARKUP = "<img src=x>\x1b[2J"
TASK = "--target y --no-starter --time none --group none"
ENRICHED = f"{TASK} --pipeline {REFERENCE.enriched.id} --trials 1"


@pytest.fixture(autouse=True)
def _enriched_reference(_private_test):
    with open_graph(None, starter=False) as store:
        store_enriched_reference(store)


def words(text):
    return " ".join(text.split())


def on_features(reply):
    [sentence] = [each for each in reply.json["decisions"] if "screened" in each.lower()]
    return sentence


@pytest.mark.slow
def test_a_feature_is_found_remembered_and_cited(pipelore):
    for seed, month in enumerate(("march", "april")):
        shipments(seed).to_csv(f"{month}.csv", index=False)
    assert pipelore(f"recommend april.csv {TASK} --json").json["features"] == []
    march = pipelore(f"run march.csv {TASK} --only lightgbm --trials 3 --out march --json")
    best = march.json["features"][0]
    assert "days from" in best["name"]
    assert {"sent", "arrived"} <= set(best["columns"])
    assert (best["gain"] > 0.3, best["evidence"]) == (True, [])
    used = len(march.json["features"])
    assert re.search(
        rf"(kept {used}, which the model uses|uses {used}); they took", on_features(march)
    )
    assert "with derived features" in march.json["trials"][0]["description"].split(" after ")[0]

    recorded = pipelore("runs march --json").json["features"][0]
    assert recorded | {"evidence": [], "inputs": best["inputs"]} == best
    assert f"feature 1 {best['gain']:.1%} {best['name']}" in words(pipelore("runs march").out)

    recommended = pipelore(f"recommend april.csv {TASK} --json").json["features"]
    assert {past["name"] for each in recommended for past in each["evidence"]} == {"march:y"}
    assert "helped on your march:y" in pipelore(f"recommend april.csv {TASK}").out
    assert pipelore(f"recommend april.csv {TASK} --no-features --json").json["features"] == []

    april = pipelore(f"run april.csv {ENRICHED} --out april --json").json["features"]
    assert any(past["same_columns"] for each in april for past in each["evidence"])
    assert "march:y" in Path("april/report.html").read_text("utf-8")
    assert "march" not in Path("april/run.json").read_text("utf-8")


@pytest.mark.slow
def test_names_stay_text_and_the_graph_gets_no_label(pipelore):
    random = np.random.default_rng(0)
    first, second = random.integers(12, size=(2, 1_500))
    labels = np.array([f"secret {n} {MARKUP}" for n in range(3)])[(first * 7 + second * 5) % 3]
    keys = {"<b>shop</b>": first, "item": second}
    table = pd.DataFrame({name: [f"k{n}" for n in key] for name, key in keys.items()})
    table.assign(y=labels, noise=random.normal(size=1_500)).to_csv("sales.csv", index=False)
    reply = pipelore(f"run sales.csv {ENRICHED} --out model")
    assert "(y is secret" in reply.out
    assert "\x1b" not in reply.out + reply.err
    page = BeautifulSoup(Path("model/report.html").read_text("utf-8"), "html.parser")
    assert not page.select("img, .features b")
    assert "<img src=x>" in page.select_one(".features").text
    assert "<b>shop</b>" in page.select_one(".features").text
    record = pipelore("runs --json").json
    assert any("(y is class " in each["name"] for each in record["runs"][0]["features"])
    assert "secret" not in json.dumps(record)


@pytest.mark.slow
def test_the_decisions_say_why_there_are_no_features(pipelore):
    run = f"run customers.csv {TASK} --only linear --no-write --json"
    assert "as that begins with trial 3" in on_features(pipelore(f"{run} --trials 1"))
    off = pipelore(f"{run} --trials 3 --no-features").json
    assert "screened" not in " ".join(off["decisions"]).lower()
    assert not any("derived" in each["description"] for each in off["trials"])

    customers(rows=60).to_csv("customers.csv", index=False)
    assert "needs 100 training rows in a fold, and there are 48" in on_features(
        pipelore(f"{run} --trials 1")
    )
    line = np.random.default_rng(0).normal(size=(2, 200))
    pd.DataFrame({"x": line[0], "y": line[1]}).to_csv("one.csv", index=False)
    reply = pipelore(f"run one.csv {ENRICHED} --json")
    assert on_features(reply).endswith("as no recipe suits these columns.")


def test_an_enriched_pipeline_is_refused_without_features(pipelore):
    reply = pipelore(f"run customers.csv {ENRICHED} --no-features")
    assert (reply.status, REFERENCE.id in reply.err) == (2, True)


def test_a_fault_in_the_evidence_costs_neither_the_model_nor_the_pipelines(pipelore, monkeypatch):
    for method in ("explain", "recommend"):
        monkeypatch.setattr(
            f"pipelore.metalearn.features.recommender.FeatureRecommender.{method}", lambda *_: 1 / 0
        )
    shipments().to_csv("march.csv", index=False)
    with pytest.warns(RuntimeWarning, match="derived features"):
        assert pipelore(f"run march.csv {ENRICHED} --json").json["features"] == []
    assert Path("pipelore-model/report.html").exists()
    assert pipelore("predict pipelore-model march.csv").status == 0
    with pytest.warns(RuntimeWarning, match="derived features"):
        assert pipelore(f"recommend march.csv {TASK} --json").json["recommendations"]


def test_a_runs_related_tables_are_shown(pipelore):
    customers().assign(shop=[f"s{n % 9}" for n in range(200)]).to_csv("main.csv", index=False)
    shops = {"shop": [f"s{n}" for n in range(9)], "area": np.linspace(1, 5, 9)}
    pd.DataFrame(shops).to_csv("shops.csv", index=False)
    related = "--related shops.csv --link shops.shop=shop"
    assert pipelore(f"run main.csv {TASK} {related} --only linear --trials 1").status == 0
    shown = words(pipelore("runs pipelore-model").out)
    assert "related shops /" in shown
    assert "link shops.shop=shop" in shown


def test_the_best_few_are_printed_with_their_past_tasks():
    evidence = [
        FeatureEvidence(name, name, 0.3, 0.1, name == "b:y") for name in ("a:y", "b:y", "c:y")
    ]
    ratio = DerivedFeature(name="p / q", recipe="ratio", columns=[], gain=0.125, evidence=evidence)
    lines = [line.strip() for line in _of_features([ratio] * 7, "which --json lists")]
    assert lines[:3] == ["12.5%  p / q", "it helped on b:y", "its recipe helped on a:y, c:y"]
    assert lines[15:] == ["and 2 more, which --json lists"]
    evidence.append(FeatureEvidence("d", "d:y", 0.1, 0.1, False, own=True, source="run"))
    own = [line.strip() for line in _of_features([ratio], "")][1]
    assert own == "its recipe helped on your d:y (in a run)"
