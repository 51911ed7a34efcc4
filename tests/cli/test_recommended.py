"""A recommendation's gain, model and past tasks, on the command line and in Python."""

import pytest

import pipelore as package
from pipelore.explaining.wording import expected
from pipelore.kg.location import open_store
from pipelore.tasks.metrics import METRICS
from tests.metalearn.recommend.graphs import RIVAL, add, evenly
from tests.samples import customers

ASK = "recommend prices.csv --target y --family ours --top 2 --graph g.db --no-starter"


@pytest.fixture
def graph(pipelore):
    customers("regression").to_csv("prices.csv", index=False)
    with open_store("g.db") as store:
        add(store, evenly(21, 0.0, 0.1))
        add(store, {"last year": 0.3}, source="spring", family="ours")


@pytest.mark.usefixtures("graph")
def test_it_reads_well_in_eighty_columns(pipelore, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = pipelore(ASK).out
    assert max(map(len, shown.splitlines())) <= 80
    first = " ".join(shown.partition(" 1. ")[2].partition(" 2. ")[0].split())
    assert first.startswith("ridge regression Pipelore's own Ridge(alpha=<tuned>). It is like")
    assert "Expected gain +2" in first
    assert "Past task +30% 1st of 3 " in first
    assert "your last year (an earlier version; measured in the batch 'spring')" in first
    assert "The default is LGBMRegressor(num_leaves=31," in " ".join(shown.split())


@pytest.mark.usefixtures("graph")
def test_python_and_json_give_the_same(pipelore):
    printed = pipelore(f"{ASK} --json").json["recommendations"][0]
    first = package.recommend("prices.csv", "y", family="ours", graph="g.db", starter=False)[0]
    assert first.pipeline == printed["pipeline"] == RIVAL
    assert list(first.expected_gain.share_range) == printed["expected_gain"]["share_range"]
    assert first.expected_gain.score_change == printed["expected_gain"]["score_change"] < 0
    assert first.estimator.call == printed["estimator"]["call"]
    assert (first.evidence[0].own, printed["evidence"][0]["source"]) == (True, "spring")


def test_an_empty_graph_expects_no_gain(pipelore):
    shown = pipelore("recommend customers.csv --target y --no-starter").out
    assert "LightGBM (the default)\n    LGBMClassifier(num_leaves=31, " in shown
    assert "gain" not in shown.lower()


@pytest.mark.parametrize(
    ("metric", "changes", "words"),
    [
        ("roc_auc", (0.0191, -0.0001, 0.036), "ROC AUC +0.019 (+0.000 to +0.036)"),
        ("rmse", (-1230.0, -2550.0, 310.0), "RMSE -1,230 (-2,550 to +310)"),
    ],
)
def test_a_gain_is_spelt_in_the_metrics_terms(metric, changes, words):
    gain = package.ExpectedGain(
        share=0.071,
        share_range=(-0.01, 0.14),
        score_change=changes[0],
        score_change_range=changes[1:],
        tasks=9,
        earlier_versions=0,
    )
    assert expected(gain, METRICS[metric]) == f"+7.1% (-1.0% to +14%), {words}"
