"""From a run to production: thresholds, intervals, reasons, scores on new rows and refits."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score, log_loss, roc_auc_score

from pipelore.kg.location import open_store
from pipelore.pipelines.catalog import general
from tests.samples import customers

QUICK = "--trials 2 --only linear,lightgbm --no-features --no-starter"


def payments(rows, seed, *, shift=0.0, is_reversed=False):
    """About 7% are frauds, which follow from `amount` and `channel`. `noise` says nothing."""
    random = np.random.default_rng(seed)
    amount, channel = random.normal(size=rows), random.choice(["shop", "web"], rows)
    odds = (-1.4 if is_reversed else 1.4) * amount + (channel == "web") - 3.9
    table = {"amount": amount, "channel": channel, "noise": random.normal(shift, size=rows)}
    return pd.DataFrame(table).assign(y=np.where(random.random(rows) < expit(odds), "fraud", "ok"))


def saved(table, name):
    table.to_csv(name, index=False)
    return table


def columns(pipelore, line):
    return pd.DataFrame(pipelore(f"predict {line} --json").json["columns"])


def test_with_rare_positives_the_run_shows_the_trade_off_and_how_few_rows_it_flags(pipelore):
    table = saved(payments(1_500, 0), "train.csv")
    reply = pipelore(f"run train.csv --target y {QUICK} --out model")
    text = " ".join(reply.out.split())
    unseen = pd.read_parquet("model/out_of_fold.parquet")
    assert "Threshold Rows flagged Recall Precision" in text
    assert f"the model flags {(unseen['prediction'] == 'fraud').sum()} of 1,500 validated" in text
    assert "Other thresholds" in Path("model/report.html").read_text()
    assert "Importance of the columns" in text

    truth = table["y"].to_numpy()[unseen["row"] - 1] == "fraud"
    by_fold = [roc_auc_score(truth[e.index], e["fraud"]) for _, e in unseen.groupby("fold")]
    assert np.mean(by_fold) == pytest.approx(pipelore("runs model --json").json["score"], abs=1e-4)


@pytest.mark.parametrize(
    "option", ["--cost fp=1,fn=20 --metric log_loss", "--min-recall 0.8 --metric f1 --single"]
)
def test_a_criterion_chooses_the_threshold_and_what_is_expected_comes_true(pipelore, option):
    train, new = saved(payments(2_500, 0), "train.csv"), saved(payments(8_000, 1), "new.csv")
    run = pipelore(f"run train.csv --target y {QUICK} {option} --out model --json").json
    point, is_fraud = run["operating_point"], new["y"] == "fraud"
    chances = columns(pipelore, "model new.csv --proba")["fraud"]
    flags = columns(pipelore, "model new.csv")["prediction"] == "fraud"
    assert (flags == (chances >= run["threshold"])).all()
    assert 0.02 < run["threshold"] < 0.1
    happened = {"recall": flags[is_fraud].mean(), "precision": is_fraud[flags].mean()}
    if "--cost" in option:
        happened["cost"] = (flags & ~is_fraud).mean() + 20 * (~flags & is_fraud).mean()
    for name, value in happened.items():
        low, high = point[name]["interval"]  # to which the new rows add noise of their own
        assert value == pytest.approx(point[name]["value"], abs=0.65 * (high - low)), name
        assert high - low < 0.4 * value, name

    # The run's score is that of the probabilities as they are, or of the labels at this threshold.
    unseen, truth = pd.read_parquet("model/out_of_fold.parquet"), train["y"] == "fraud"
    if "--cost" in option:
        assert run["score"] == pytest.approx(log_loss(truth, unseen["fraud"]), rel=1e-4)
    else:
        assert run["score"] == pytest.approx(
            f1_score(truth, unseen["prediction"] == "fraud"), abs=0.01
        )
    overruled = columns(pipelore, "model new.csv --threshold 0.3 --proba")
    assert ((overruled["prediction"] == "fraud") == (chances >= 0.3)).all()
    assert pipelore("rerun model --out again").status == 0
    assert (columns(pipelore, "again new.csv")["prediction"] == "fraud").equals(flags)


def test_options_that_do_not_suit_the_task_or_the_model_are_refused(pipelore):
    customers("regression").to_csv("prices.csv", index=False)
    assert "'y' is a number" in pipelore("run prices.csv --target y --min-recall 0.8").err
    assert pipelore(f"run prices.csv --target y {QUICK} --out prices").status == 0
    assert pipelore(f"run customers.csv --target y {QUICK} --out labels").status == 0
    for line, cause in {
        "predict prices prices.csv --threshold 0.2": "predicts numbers",
        "predict prices prices.csv --interval 90": "between 0 and 1",
        "predict prices prices.csv --explain 0": "a number of reasons",
        "predict labels customers.csv --interval 0.9": "use --proba",
        "predict labels customers.csv --threshold 20": "from 0 to 1",
        "score labels prices.csv": "the model knows only 'no' and 'yes'",
        "score prices customers.csv": "which is not a number",
        "refit prices customers.csv": "'y'",
    }.items():
        reply = pipelore(line)
        assert (reply.status, reply.out) == (2, ""), line
        assert cause in reply.err, line


def test_intervals_and_reasons(pipelore):
    saved(customers("regression", 900), "train.csv")
    new = saved(customers("regression", 1_500, seed=1), "new.csv")
    run = pipelore(f"run train.csv --target y {QUICK} --time none --out model --json").json
    assert [each["column"] for each in run["importance"]][:2] == ["spend", "plan"]
    made = columns(pipelore, "model new.csv --interval 0.9 --explain 2")
    names = ["prediction", "lower", "upper", "reason_1", "effect_1", "reason_2", "effect_2"]
    assert made.columns.tolist() == names
    assert 0.87 < new["y"].between(made["lower"], made["upper"]).mean() < 0.94
    far = new["spend"].abs() > 1
    assert (made["reason_1"][far] == "spend").all()
    assert made["effect_1"][far].to_numpy() == pytest.approx(10 * new["spend"][far], rel=0.3)
    for _ in range(2):  # the first output is not taken for a table of the model's data
        line = "predict model new.csv --interval 0.8 --out out.csv"
        assert pipelore(f"{line} {' '.join(f'--keep {e}' for e in new.columns[:-1])}").status == 0


def test_a_score_on_new_rows_is_compared_with_the_claim_and_written_to_the_graph(pipelore):
    train = saved(payments(2_500, 0), "train.csv")
    run = pipelore(f"run train.csv --target y {QUICK} --out model --json").json
    new = saved(payments(2_000, 1, shift=2.0), "new.csv")
    scored = pipelore("score model new.csv --json").json
    chances = columns(pipelore, "model new.csv --proba")["fraud"]
    assert scored["score"] == pytest.approx(roc_auc_score(new["y"] == "fraud", chances))
    assert scored["interval"][0] < scored["score"] < scored["interval"][1]
    assert (scored["metric"], scored["rows"], scored["standing"]) == ("roc_auc", 2_000, "holds")
    assert scored["claim"]["score"] == run["score"]
    assert [(each["column"], each["matters"]) for each in scored["drift"]] == [("noise", False)]
    assert not any("flags" in each for each in scored["verdicts"])
    saved(new.assign(amount=new["amount"] + 2), "dearer.csv")
    dearer = pipelore("score model dearer.csv --no-write --json").json
    assert (dearer["drift"][0]["column"], dearer["drift"][0]["matters"]) == ("amount", True)
    assert any("of these rows, where its run expected" in each for each in dearer["verdicts"])

    saved(payments(2_000, 2, is_reversed=True), "changed.csv")
    for _ in range(2):
        text = " ".join(pipelore("score model changed.csv").out.split())
    assert "clearly worse" in text
    assert "No column that the model relies on has drifted" in text
    with open_store(None) as store:
        [record] = store.runs()
        decays = [each.decay for each in store.outcomes() if each.source == "score"]
    assert [each.standing for each in record.later_scores] == ["holds", "worse"]
    assert len(decays) == 2 * len(scored["members"])
    assert max(decays) > 3
    assert pipelore("recommend train.csv --target y --no-starter").status == 0

    # An export that still has the training rows gives the score of the new ones alone.
    saved(pd.concat([train, new]), "all.csv")
    together = pipelore("score model all.csv --no-write --json").json
    assert (together["rows"], together["written"]) == (2_000, False)
    assert together["score"] == pytest.approx(scored["score"])
    itself = pipelore("score model train.csv --json").json
    assert (itself["standing"], itself["written"]) == ("unknown", False)
    elsewhere = pipelore("score model new.csv --graph other.db --json").json
    assert "does not hold the run" in elsewhere["notices"][-1]


def test_a_refit_has_the_same_features_pipelines_and_criterion(pipelore):
    def table(rows, seed, flip=1):
        a, b, c = np.random.default_rng(seed).normal(size=(3, rows))
        return pd.DataFrame({"a": a, "b": b, "c": c, "y": flip * a * b + 0.3 * c**3 > 0.5})

    saved(table(700, 0), "train.csv")
    named = " ".join(f"--pipeline {each.enriched.id}" for each in general("binary")[:2])
    line = f"run train.csv --target y {named} --trials 2 --no-starter --min-recall 0.8"
    first = pipelore(f"{line} --out model --json").json
    later = table(800, 1, flip=-1).rename(columns=str.upper).assign(extra=lambda e: e["Y"])
    saved(later, "later.csv"), saved(table(2_000, 2, flip=-1), "new.csv")
    again = pipelore("refit model later.csv --out refitted --json").json

    def members(folder):
        listed = json.loads(Path(folder, "model.json").read_text())["members"]
        return sorted((json.dumps(e["pipeline"]), round(e["weight"], 6)) for e in listed)

    assert members("refitted") == members("model")
    assert len(again["trials"]) == len(members("model"))
    assert first["features"], first["decisions"]
    assert again["features"], again["notices"]
    assert {e["name"] for e in again["features"]} <= {e["name"] for e in first["features"]}
    assert again["operating_point"]["chosen_for"] == first["operating_point"]["chosen_for"]
    old, new = (pipelore(f"score {each} new.csv --json").json for each in ("model", "refitted"))
    assert (old["standing"], new["standing"], new["written"]) == ("worse", "holds", True)
    assert new["score"] > 0.9

    same = pipelore("refit model train.csv --out same --json").json
    assert "chosen on up to 100% of these rows" in " ".join(same["notices"])
    assert same["score"] <= first["score"] + 1e-9
    assert pipelore("rerun same --out rebuilt").status == 0


def test_several_targets_are_decided_scored_and_refitted_together(pipelore):
    def table(rows, seed):
        return customers("binary", rows, seed).assign(
            price=customers("regression", rows, seed)["y"]
        )

    saved(table(300, 0), "train.csv"), saved(table(300, 1), "new.csv")
    line = f"run train.csv --target y --target price {QUICK} --cost fp=1,fn=9 --out model --json"
    thresholds = [each["threshold"] for each in pipelore(line).json["targets"]]
    assert (thresholds[0] < 0.4, thresholds[1]) == (True, None)
    made = columns(pipelore, "model new.csv --interval 0.8 --explain 1 --threshold 0.5 --proba")
    assert made.columns.tolist() == [
        *("y", "price", "y=yes", "y_reason_1", "y_effect_1"),
        *("price_lower", "price_upper", "price_reason_1", "price_effect_1"),
    ]
    assert "price_prediction" in pd.read_parquet("model/out_of_fold.parquet")
    assert pipelore("refit model new.csv --out model").status == 0
    assert Path("model-earlier-1/model.json").exists()
    scored = pipelore("score model train.csv --json").json
    assert [each["metric"] for each in scored["targets"]] == ["roc_auc", "rmse"]
    assert (scored["score"], scored["written"]) == (None, True)
    assert "Target    price: RMSE" in pipelore("score model train.csv").out


def test_a_zip_of_a_model_is_read_as_its_folder_is(pipelore):
    assert pipelore(f"run customers.csv --target y {QUICK} --out model").status == 0
    shutil.make_archive("packed", "zip", ".", "model")
    packed, plain = (
        columns(pipelore, f"{e} customers.csv --proba") for e in ("packed.zip", "model")
    )
    assert packed.equals(plain)
    assert pipelore("predict packed.zip customers.csv --out packed.zip").status == 2
