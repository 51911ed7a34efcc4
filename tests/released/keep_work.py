"""Use today's code as a person would, and keep all that it stores as `work-VERSION.tar.xz`.

python -m tests.released.keep_work

The archive's `expected.json` has the ids, predictions and counts. Never change a released archive.
"""

import contextlib
import io
import json
import os
import pickle
import shlex
import shutil
import tarfile
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import numpy as np
import openpyxl
import pandas as pd

from pipelore import PipeloreClassifier, PipeloreRegressor
from pipelore.cli.main import pipelore as command_line
from pipelore.errors import GraphError
from pipelore.executor.workers.pool import WorkerPool
from pipelore.kg.location import open_store
from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch
from pipelore.metalearn.learning import learn
from pipelore.metalearn.versions import use_version
from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import catalog
from pipelore.pipelines.registry import can_run, operators
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import customers, task_of, two_worlds

ROWS, NEW_ROWS = 150, 20
# A model's name, its table, its options, and the last operator of each pipeline that it tries.
MODELS = [
    ("binary", "shop.csv", "--target churn", "lightgbm linear catboost"),
    ("binary-f1", "shop.csv", "--target churn --metric f1 --single", "xgboost"),
    ("multiclass", "shop.csv", "--target tier", "xgboost kernel_ridge neighbours"),
    ("multiclass-single", "shop.csv", "--target tier --single", "catboost"),
    ("regression", "shop.csv", "--target price", "lightgbm kernel_ridge mlp"),
    ("regression-single", "shop.csv", "--target price --single", "extra_trees"),
    ("counts", "shop.csv", "--target visits", "linear"),
    ("counts-rmsle", "shop.csv", "--target visits --metric rmsle --single", "linear"),
    ("time", "shop.csv", "--target price --time joined", "linear xgboost"),
    ("group", "shop.csv", "--target churn --group store", "linear lightgbm"),
    ("text", "notes.csv", "--target y", "linear lightgbm"),
    ("spellings", "spellings.csv", "--target y", "linear"),
    ("spellings-single", "spellings.csv", "--target y --single", "lightgbm"),
    ("mixed-case-classes", "classes.csv", "--target y", "linear"),
    ("workbook", "rates.xlsx", "--target y", "linear"),
    ("parquet", "typed.parquet", "--target y --single", "svm"),
]
SHOP_TARGETS = ["churn", "tier", "price", "visits"]
# Settings that keep the archive small.
SMALL = {
    "lightgbm": {"rate": 0.6, "leaves": 3},
    "xgboost": {"rate": 0.6, "depth": 2},
    "catboost": {"rate": 0.6, "depth": 2},
    "random_forest": {"trees": 4},
    "extra_trees": {"trees": 4},
    "outlier_scores": {"trees": 4},
    "mlp": {"width": 6},
}


def tables():
    rows, random = ROWS + NEW_ROWS, np.random.default_rng(0)
    shop = customers("binary", rows).rename(columns={"y": "churn"}).round(3)
    shop["tier"] = customers("multiclass", rows)["y"].map({"low": 1, "mid": 2, "high": 3})
    shop["price"] = customers("regression", rows)["y"].round(2)
    shop["visits"] = random.poisson(np.exp(shop["spend"]))
    shop["store"] = [f"s{number}" for number in random.integers(15, size=rows)]
    shop.loc[rows - 1, "spend"] = -3.0  # where a linear model of the counts is below zero

    words = ["late", "broken", "fine", "great", "parcel", "box", "came", "was", "very", "the"]
    notes = pd.DataFrame({"note": [" ".join(random.choice(words, 7)) for _ in range(rows)]})
    notes["sent"] = shop["joined"].dt.strftime("%d/%m/%Y")
    notes["y"] = notes["note"].str.contains("late")

    rate, size = random.integers(1, 60, rows), random.integers(100, 999, rows)
    sex = random.choice(["Male", "male", "Female", "female", "FEMALE"], rows)
    level = np.where(random.random(rows) < 0.15, -999, random.normal(20, 4, rows).round(1))
    reach = random.integers(2, 90, rows)
    spellings = pd.DataFrame(
        {
            "rate": [f"{each}%" for each in rate],
            "size": [f"{each}K" for each in size],
            "reach": [f"{each}{'KM'[each % 2]}" for each in reach % 6 + 1],
            "weight": [f"{each} kg" for each in reach],
            "fee": [f"${each * 7:,}.50" for each in size[::-1]],
            "code": random.choice(["0850", "0120", "4400"], rows),
            "sex": sex,
            "level": level,
            "y": 3 * rate + size / 5 + 40 * (sex == "male") + 2 * np.maximum(level, 0),
        }
    ).round(2)
    classes = customers("binary", rows).round(3)
    classes["y"] = classes["y"].where(random.random(rows) < 0.6, classes["y"].str.title())
    rates = pd.DataFrame({"rate": rate / 100, "size": size, "y": 9.0 * rate + size / 3})
    return {
        "shop.csv": shop,
        "notes.csv": notes,
        "spellings.csv": spellings,
        "classes.csv": classes,
        "rates.xlsx": rates,
        "typed.parquet": customers("binary", rows).astype({"plan": "category", "age": "Int64"}),
    }


def write_table(frame, path):
    if path.suffix == ".csv":
        frame.to_csv(path, index=False)
    elif path.suffix == ".parquet":
        frame.to_parquet(path, index=False)
    else:
        frame.to_excel(path, index=False)
        book = openpyxl.load_workbook(path)
        for cell in book.active["A"][1:]:
            cell.number_format = "0%"
        book.save(path)


def pipelore(line):
    print(line, flush=True)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        command_line(shlex.split(f"{line} --json --no-starter"), standalone_mode=False)
    return json.loads(printed.getvalue())


def first_with(model):
    pipelines = (*catalog("regression"), *catalog("binary"))
    return small(next(each for each in pipelines if each.steps[-1].operator == model))


def small(pipeline):
    steps = [
        operators()[step.operator](**(dict(step.parameters) | SMALL.get(step.operator, {})))
        for step in pipeline.steps
    ]
    return PipelineSpec(tuple(steps))


def store_small_pipelines():
    records = [pipeline_record(first_with(name)) for name in SMALL if name != "outlier_scores"]
    with open_store("graph.db") as store:
        store.write(Batch(pipelines=records, operators=operator_records(records)))


def keep_models():
    for name, table, options, models in MODELS:
        task = f"{table} {options.replace(' --single', '')}"
        if table == "shop.csv":
            task += "".join(f" --drop {each}" for each in SHOP_TARGETS if each not in options)
        chosen = "".join(f" --pipeline {first_with(each).id}" for each in models.split())
        chosen += f" --trials {len(models.split())}" + " --single" * ("--single" in options)
        result = pipelore(f"run {task}{chosen} --out models/{name}")
        commands = [f"predict models/{name} new-{table}"]
        if result["task"]["problem"] != "regression":
            commands.append(f"{commands[0]} --proba")
        predictions = {command: pipelore(command)["columns"] for command in commands}
        yield name, {"task": task, "task_id": result["task"]["id"], "predictions": predictions}


def keep_estimators():
    shop, spellings = pd.read_csv("shop.csv"), pd.read_csv("spellings.csv")
    X, array = shop.drop(columns=SHOP_TARGETS), shop[["spend", "age"]].to_numpy()
    new, new_spellings = pd.read_csv("new-shop.csv")[X.columns], pd.read_csv("new-spellings.csv")
    cases = {
        "classifier": (PipeloreClassifier(), "linear lightgbm", X, shop["churn"], new),
        "classifier-single": (PipeloreClassifier(single=True), "linear", X, shop["tier"], new),
        "regressor": (
            PipeloreRegressor(),
            "linear lightgbm",
            spellings.drop(columns="y"),
            spellings["y"],
            new_spellings.drop(columns="y"),
        ),
        "regressor-array": (PipeloreRegressor(single=True), "linear", array, shop["visits"], None),
    }
    for name, (estimator, models, features, y, rows) in cases.items():
        chosen = [first_with(each).id for each in models.split()]
        estimator.set_params(pipeline=chosen, trials=len(chosen), starter=False).fit(features, y)
        yield keep_pickle(name, estimator, array[:NEW_ROWS] if rows is None else rows)
        if name == "classifier-single":
            yield keep_pickle("pipeline-of-classifier", estimator.pipeline_, rows)


def keep_operators():
    """A fitted pipeline for each of the project's own operators, so that every part is pickled."""
    for problem in ("binary", "regression"):
        frame = customers(problem, 80).round(3).astype({"joined": str})
        frame["height"] = np.random.default_rng(1).normal(170, 9, len(frame)).round()
        frame["shop"] = np.random.default_rng(2).choice(["north", "south"], len(frame))
        X, columns = frame.drop(columns="y"), task_of(frame).columns
        for name, operator in operators().items():
            if operator.is_plain or problem not in operator.problems:
                continue
            if problem == "regression" and operator.stage not in ("model", "target"):
                continue
            if pipeline := pipeline_with(operator, problem):
                fitted = build(pipeline, columns, problem, 0).fit(X, frame["y"])
                yield keep_pickle(f"{name}-{problem}", fitted, X[:5])
            else:
                print("No pipeline with", name)


def pipeline_with(operator, problem):
    def has_it(pipeline):
        return any(step.operator == operator.name for step in pipeline.steps)

    steps = first_with("linear").steps
    made = (PipelineSpec((*steps[:at], operator(), *steps[at:])) for at in range(len(steps))[::-1])
    found = filter(has_it, (*catalog(problem), *made))
    return next((small(each) for each in found if can_run(each, problem)), None)


def keep_pickle(name, fitted, rows):
    Path("pickles", f"{name}.pkl").write_bytes(pickle.dumps(fitted))
    methods = [each for each in ("predict", "predict_proba") if hasattr(fitted, each)]
    is_frame = isinstance(rows, pd.DataFrame)
    return name, {
        "rows": rows.to_dict("list") if is_frame else rows.tolist(),
        "results": {method: getattr(fitted, method)(rows).tolist() for method in methods},
    }


def fill_graph():
    """Add ingested batches, pipelines from outside the catalog and a retrained network."""
    methods = ["DecisionTreeClassifier(max_depth=3)", "LogisticRegression(C=0.5)", "OurOwnNet"]
    rows = [
        (f"study {task}", method, fold, 0.7 + (task * place + fold) / 100, 1.5)
        for task in range(3)
        for place, method in enumerate(methods)
        for fold in range(2)
    ]
    results = pd.DataFrame(rows, columns=["dataset", "method", "fold", "auc", "seconds"])
    results.to_csv("results.csv", index=False)
    pipelore("ingest runs results.csv --source study")
    Path("manifest.csv").write_text("table,target\ntyped.parquet,y\n")
    pipelore("ingest tasks manifest.csv --budget 1 --source manifest")
    with open_store("graph.db") as store:
        store.write(two_worlds(16))
        use_version(store, learn(store, steps=5).pipelines.version.id)
    pipelore("run classes.csv --target y --only linear,neighbours --trials 14 --out composed")
    shutil.rmtree("composed")


def keep_outbox():
    with open_store("graph.db") as store:
        kind = type(store)
    with mock.patch.object(kind, "write", side_effect=GraphError("The graph is locked.")):
        chosen = first_with("neighbours").id
        run = pipelore(f"run rates.xlsx --target y --pipeline {chosen} --trials 1 --out waiting")
    shutil.rmtree("waiting")
    (file,) = Path("data").rglob("*.json")
    file.rename("outbox.json")
    shutil.rmtree("data")
    return run["run"]


def keep_all():
    Path("pickles").mkdir()
    for name, frame in tables().items():
        write_table(frame[:ROWS], Path(name))
        write_table(frame[ROWS:], Path(f"new-{name}"))
    store_small_pipelines()
    expected = {"models": dict(keep_models())}
    expected["pickles"] = dict((*keep_estimators(), *keep_operators()))
    fill_graph()
    expected["waiting_run"] = keep_outbox()
    pipelore("export snapshot.jsonl.gz")
    expected["commands"] = {each: pipelore(each) for each in ("stats", "runs", "learn --list")}
    problems = ("binary", "multiclass", "regression")
    expected["catalog"] = {each: [spec.id for spec in catalog(each)] for each in problems}
    with open_store("graph.db") as store:
        expected["tables"] = {task.id: task.table for task in store.tasks()}
        expected["protocols"] = [protocol.id for protocol in store.protocols()]
    Path("expected.json").write_text(json.dumps(expected))


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    archive = Path(__file__).resolve().with_name(f"work-{version('pipelore')}.tar.xz")
    warnings.simplefilter("ignore")
    with (
        tempfile.TemporaryDirectory() as scratch,
        WorkerPool(2) as pool,
        contextlib.chdir(scratch),
        mock.patch.dict(os.environ, PIPELORE_GRAPH="graph.db", XDG_DATA_HOME=f"{scratch}/data"),
        mock.patch(
            "pipelore.executor.workers.pool.WorkerPool", return_value=contextlib.nullcontext(pool)
        ),
        # A run records where its table was, which must not be a path of this machine.
        mock.patch("pipelore.executor.results.run_record.spelt", lambda path: Path(path).name),
    ):
        keep_all()
        with tarfile.open(archive, "x:xz", preset=9) as packed:
            for each in sorted(Path().iterdir()):
                packed.add(each, filter=without_owner)
