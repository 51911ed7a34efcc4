from pathlib import Path

import pandas as pd
import pytest

from pipelore.kg.location import open_store
from tests.ingest.samples import stored_outcomes

LONG = """dataset,method,fold,auc,seconds,status
churn,forest,1,0.8,2,ok
churn,forest,2,0.9,3,ok
churn,knn,1,0.6,1,ok
churn,knn,2,,1,crash
churn,svm,1,,60,timeout
fraud,forest,1,0.7,1,ok
fraud,knn,1,,1,
"""


@pytest.fixture
def ingest(pipelore):
    def command(content, options="", name="results.csv"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return pipelore(f"ingest runs {name} --no-starter --json {options}")

    return command


def losses():
    rows = stored_outcomes().itertuples()
    return {(r.name, r.description): r.status if pd.isna(r.loss) else r.loss for r in rows}


def test_folds_and_failures_of_a_long_table(ingest):
    assert ingest(LONG).json["outcomes"] == 5
    assert losses() == {
        ("churn", "forest"): 0.15,
        ("churn", "knn"): "partial",
        ("churn", "svm"): "timeout",
        ("fraud", "forest"): 0.3,
        ("fraud", "knn"): "failed",
    }
    assert stored_outcomes()["seconds"].sum() == 69


@pytest.mark.parametrize("method", ["RandomForestClassifier", "our_forest"])
@pytest.mark.parametrize(
    "second",
    [
        "{'n_estimators': 9, 'max_depth': 3}",
        "{'max_depth': 3, 'n_estimators': 9, 'random_state': 2}",
        "{'max_depth': 3, 'n_estimators': 9, '_attempt': 2}",
    ],
)
def test_folds_stay_together_where_their_settings_mean_the_same(ingest, method, second):
    first = "{'max_depth': 3, 'n_estimators': 9}"
    ingest(
        f'task,method,fold,auc,params\nx,{method},1,0.8,"{first}"\nx,{method},2,0.9,"{second}"\n'
    )
    assert list(losses().values()) == [0.15]


def test_every_repeat_counts_where_each_fold_has_its_own_seed(ingest):
    rows = [
        f"x,RandomForestClassifier,{seed % 2},{auc},\"{{'random_state': {seed}}}\""
        for seed, auc in enumerate([0.9, 0.8, 0.7, 0.6])
    ]
    ingest("\n".join(["task,method,fold,auc,params", *rows]))
    assert list(losses().values()) == [0.25]


def test_ingesting_again_changes_nothing_however_the_file_is_saved(ingest):
    ingest(LONG)
    with open_store() as store:
        revision = store.revision()
        saved = LONG.replace(",", "; ").replace("0.", "0,").replace("dataset", " DATASET")
        again = ingest((saved.replace("\n", "\r\n") + ";;;;;\r\n").encode("utf-16")).json
        assert (again["outcomes"], again["known"], again["differing"]) == (0, 5, 0)
        assert store.revision() == revision


def test_a_corrected_score_is_pointed_out(ingest):
    ingest(LONG)
    assert "pipelore forget --source" in ingest(LONG.replace("0.7", "0.75")).err
    assert losses()["fraud", "forest"] == 0.3


def test_a_dry_run_counts_and_writes_nothing(ingest):
    report = ingest(LONG, "--dry-run").json
    assert (report["tasks"], report["outcomes"], report["pipelines"]) == (2, 5, 3)
    with open_store() as store:
        assert (store.tasks(), store.pipelines()) == ([], [])


def test_a_bad_record_has_its_place_and_the_others_load(ingest):
    bad = "fraud,svm,1,high,1,\n,svm,1,0.5,1,\nfraud,mlp,1,1.5,1,\nfraud,forest,1,0.2,1,\n"
    reply = ingest(LONG + bad)
    assert reply.status == 2
    for told in ("row 8: 'high' is neither", "row 9: It names no task", "row 10: 1.5 is not a"):
        assert f"results.csv, {told}" in reply.err
    assert "row 11: It has another score for the same task and pipeline as row 6" in reply.err
    assert len(losses()) == 5


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("task,model,score\na,x,1\n", "", "Is a higher or a lower 'score' better?"),
        ("task,model,metric,value\na,x,auc,0.9\na,x,lift,3\n", "", "lower 'lift' better?"),
        ("task,model,train_auc\na,x,1\n", "--column score=train_auc", "on training rows"),
        ("task,model,accuracy\na,x,85\na,y,90\n", "", "87.5 is not a possible accuracy"),
        ("task,model,val_auc,test_auc\na,x,1,1\n", "", "could each be the score"),
        ("task,model,auc\n" + "a,x,0.1\n" * 10, "", "these look like errors"),
        ("set,x,y\na,1,2\n", "", "--column task=NAME, or give --wide"),
        ("set,x,y\na,1,2\n", "--wide", "Give --metric"),
        ("task,model,trainAUC\na,x,1\n", "--metric trainAUC --direction higher", "on training"),
        ("task,model,metric,value\na,x,lift,3\na,x,cost,3\n", "--direction lower", "one at a time"),
        ("x,y\n0.5,0.6\n", "--wide --metric auc", "The first column must name tasks"),
        (LONG, "--column tsk=dataset", "Did you mean 'task'"),
        (LONG, "--column family=team", "no column 'team'"),
        (LONG, "--where status=fine", "No row of results.csv is left"),
    ],
)
def test_an_ambiguous_table_names_the_option_to_give(ingest, content, options, message):
    reply = ingest(content, options)
    assert (reply.status, message in reply.err) == (2, True), reply.err
    assert losses() == {}


@pytest.mark.parametrize(
    ("header", "cell", "options", "metric", "loss"),
    [
        ("neg_mean_squared_error", "-4", "", "rmse", 2),
        ("Val Accuracy", "85%", "", "accuracy", 0.15),
        ("metric_error", "0.25", "--metric accuracy", "accuracy_error", 0.25),
        ("score", "3", "--direction lower", "score", 3),
        ("val_matthews_corrcoef", "-0.25", "", "mcc", 1.25),
        ("QWK", "0.75", "", "quadratic_kappa", 0.25),
        ("neg_mean_absolute_percentage_error", "-0.5", "", "mape", 0.5),
        ("value", "2", "--metric pinball:0.9", "pinball:0.9", 2),
        ("recall", "0.75", "", "recall", 0.25),
        ("precision,accuracy", "16,0.75", "", "accuracy", 0.25),
        ("precision,score", "16,3", "--direction lower", "score", 3),
        ("result", "0.25", "--metric kappa --direction higher", "kappa", 0.75),
        ("result", "0.25", "--metric auc --direction lower", "roc_auc_error", 0.25),
    ],
)
def test_metrics_and_directions(ingest, header, cell, options, metric, loss):
    ingest(f"task,model,{header}\na,x,{cell}\n", options)
    assert stored_outcomes()[["metric", "loss"]].values.tolist() == [[metric, loss]]


BY_METRIC = "task,model,metric,value\na,x,auc,0.9\nb,x,cost,5\nc,x,rmse,2\nc,x,train_rmse,1\n"


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--direction higher", {("roc_auc", 0.1), ("cost", -4), ("rmse", 2)}),
        ("--direction lower", {("roc_auc", 0.1), ("cost", 5), ("rmse", 2)}),
        ("--metric roc_auc", {("roc_auc", 0.1)}),
    ],
)
def test_a_direction_is_for_the_unknown_metric_and_a_metric_filters(ingest, options, kept):
    ingest(BY_METRIC, options)
    assert set(stored_outcomes()[["metric", "loss"]].itertuples(index=False)) == kept


def test_training_rows_and_summaries_are_no_folds_and_seeds_may_differ(ingest):
    rows = "a,x,train,1\na,x,7,0.7\na,X,8,0.5\na,x,mean,0.6\na,y,1,0.8\na,y,2,0.8\na,y,,0.8\n"
    reply = ingest(f"task,model,split,auc\n{rows}")
    assert "row 7: Its 'split' is empty" in reply.err
    assert losses() == {("a", "x"): 0.4, ("a", "y"): 0.2}


def test_each_target_is_a_task(ingest):
    ingest("dataset,target,model,rmse\nhomes,price,x,900\nhomes,rooms,x,2\n")
    assert losses() == {("homes:price", "x"): 900, ("homes:rooms", "x"): 2}


def test_notes_and_summaries_in_a_wide_table_are_no_results(ingest):
    Path("times.csv").write_text("set,fold,forest\na,1,1\na,2,100\n")
    rows = "a,1,500,2,2,good\na,2,500,4,4,\nAverage,,500,3,3,\n"
    reply = ingest(
        f"set,fold,n_rows,forest,mean,note\n{rows}", "--wide --metric rmse --seconds times.csv"
    )
    assert "Took 'n_rows', 'mean', 'note' for no pipeline's results" in reply.err
    assert stored_outcomes()[["description", "loss", "seconds"]].values.tolist() == [
        ["forest", 3, 101]
    ]


@pytest.mark.slow
def test_the_best_of_a_few_weak_external_pipelines_is_not_recommended(pipelore):
    rivals = "DecisionTreeClassifier(max_depth=1)", "GaussianNB()"
    rows = [
        f"task {n},{name},0.5{2 - place}\n" for n in range(9) for place, name in enumerate(rivals)
    ]
    Path("few.csv").write_text("".join(["task,model,auc\n", *rows]))
    assert pipelore("ingest runs few.csv --json").json["runnable"] == 2
    listed = pipelore("recommend customers.csv --target y --json").json["recommendations"]
    assert not {each["algorithm"] for each in listed} & {"decision_tree", "bayes"}


def test_rows_are_filtered_and_imputed_ones_never_count(ingest):
    rows = "a,x,0.9,FALSE,us\na,y,0.8,TRUE,us\nb,x,0.7,false,eu\nc,x,0.6,false,us\n"
    reply = ingest(f"task,model,auc,imputed,team\n{rows}", "--where team=US --skip task=c")
    assert "Left out 1 row marked as imputed" in reply.err
    assert losses() == {("a", "x"): 0.1}


def test_a_wide_table_with_times_and_meta_features(ingest):
    Path("times.csv").write_text(",forest,knn\n8,3,4\n7,1,2\n")
    Path("sizes.csv").write_text(",0,1,skew\n7,300,5,1\n8,300,5,\n")
    options = "--seconds times.csv --features sizes.csv --column rows=0 --column family=1"
    ingest(",forest,knn\n007,0.1,\n008,0.2,timeout\n", f"--wide --metric logloss {options}")
    assert losses() == {("7", "forest"): 0.1, ("8", "forest"): 0.2, ("8", "knn"): "timeout"}
    assert sorted(stored_outcomes()["seconds"]) == [1, 3, 4]
    with open_store() as store:
        tasks = {task.name: task for task in store.tasks()}
        assert store.stats().families == 1
    assert (tasks["7"].rows, tasks["7"].patterns) == (300, ("small",))
    assert tasks["7"].profile.keys() - tasks["8"].profile.keys() == {"outside_skew"}


def test_notices_about_the_files_beside_the_results_name_them(ingest):
    Path("times.csv").write_text("Run times\n\ntask,forest,knn\na,3,4\nb,1,2\n")
    Path("sizes.csv").write_text("task,skew\na,1\nc,about 2\n")
    options = "--wide --metric logloss --seconds times.csv --features sizes.csv"
    *others, title, _ = ingest("task,forest,knn\na,0.1,0.3\nb,0.2,0.4\n", options).json["notices"]
    assert title.startswith("times.csv: ")
    assert others[:2] == [
        "sizes.csv: Took 'about 2' in 'skew' for a missing number.",
        "sizes.csv: It has no row for 1 of the tasks.",
    ]


def test_settings_in_columns_make_a_runnable_pipeline(ingest):
    content = "task,model,max_depth,auc\na,RandomForestClassifier,3,0.8\na,mystery,3,0.7\n"
    assert ingest(content, "--column setting=max_depth").json["runnable"] == 1
    assert {name.partition(" after")[0] for _, name in losses()} == {
        "RandomForestClassifier (max depth 3)",
        "mystery (max depth 3)",
    }


def test_a_batch_can_be_removed_and_leaves_the_others(pipelore, graph_location):
    def stats():
        return pipelore(f"stats --graph {graph_location} --no-starter --json").json

    Path("first.csv").write_text(LONG)
    Path("second.csv").write_text("task,model,auc\nchurn,forest,0.5\nchurn,xgboost,0.6\n")
    empty = stats()
    pipelore(f"ingest runs first.csv --source first --graph {graph_location}")
    before = stats()
    pipelore(f"ingest runs second.csv --source second --graph {graph_location}")
    assert stats()["sources"] == {"first": 5, "second": 2}

    gone = pipelore(f"forget --source second --graph {graph_location} --json").json
    assert (gone["tasks"], gone["outcomes"], stats()) == (1, 2, before)
    assert "Did you mean 'first'" in pipelore(f"forget --source frist --graph {graph_location}").err
    pipelore(f"forget --source first --graph {graph_location}")
    assert stats() == empty


def test_results_count_as_evidence_for_their_algorithm(ingest, pipelore):
    scores = {"weka.IBk": 0.9, "my forest": 0.7, "GBM": 0.6, "TabPFN": 0.99}
    rows = [f"task {n},{name},{score}\n" for n in range(3) for name, score in scores.items()]
    ingest("".join(["task,model,auc\n", *rows]))
    first, second = pipelore("recommend customers.csv --target y --top 2 --json").json[
        "recommendations"
    ]
    assert first["algorithm"] == "neighbours"
    assert [(e["rank"], e["compared"], e["by_algorithm"]) for e in first["evidence"]] == [
        (1, 3, True)
    ] * 3
    assert second["expected_seconds"] > 0


def test_each_target_of_a_data_set_has_its_own_facts(ingest):
    ingest(
        "dataset,target,problem,method,metric,score,keep\n"
        "houses,price,binary,knn,auc,0.7,no\n"
        "houses,price,regression,knn,rmse,3,yes\n"
        "houses,sold,binary,knn,auc,0.7,yes\n",
        "--where keep=yes",
    )
    with open_store() as store:
        problems = {task.target: task.problem for task in store.tasks()}
    assert problems == {"price": "regression", "sold": "binary"}


@pytest.mark.parametrize("duration", ["90", "0:01:30", "0 days 00:01:30.000000"])
def test_a_duration_is_stored_in_seconds(ingest, duration):
    ingest(f"task,model,auc,duration\nchurn,knn,0.7,{duration}\n")
    assert stored_outcomes()["seconds"].tolist() == [90]


def test_a_column_that_was_found_can_be_turned_off(ingest):
    content = "task,model,auc,duration,state\nchurn,knn,0.7,long,Ohio\n"
    assert "give --column seconds=" in ingest(content).err
    assert ingest(content, "--column seconds= --column status=").json["outcomes"] == 1


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("max_depth", "3"),
        ("params.max_depth", "3.0"),
        ("params", "{'max_depth': np.int64(3)}"),
        ("config", '"{""max_depth"": 3, ""class_weight"": null}"'),
    ],
)
def test_settings_are_found_and_never_left_at_their_defaults(ingest, header, cell):
    ingest(f"task,model,{header},auc\na,DecisionTreeClassifier(),{cell},0.8\n")
    [(_, description)] = losses()
    assert description.startswith("DecisionTreeClassifier (max depth 3)")


def test_the_encoding_holds_for_every_file(ingest):
    Path("features.csv").write_bytes("dataset,rows\n客户流失,500\n".encode("gbk"))
    results = "dataset,method,auc\n客户流失,森林,0.75\n".encode("gbk")
    assert not ingest(results, "--encoding gbk --features features.csv").json["errors"]
    assert losses() == {("客户流失", "森林"): 0.25}
    with open_store() as store:
        assert [task.rows for task in store.tasks()] == [500]
