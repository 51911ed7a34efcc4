import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from pipelore.explaining.code import code_of
from pipelore.explaining.plain.features import _OF_ONE_ROW
from pipelore.explaining.plain.script import plain_code_of
from pipelore.explaining.plain.source import NotPlainError
from pipelore.features.recipes import history
from pipelore.features.registry import name_of
from pipelore.features.sets import FeatureSets
from pipelore.kg.run_details import Recipe
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import EXTRA_TREES, QUICKEST, REFERENCE, catalog
from pipelore.pipelines.enrichment import deriving
from pipelore.pipelines.operators.operator import Context
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION
from pipelore.pipelines.tuned import tuned_in
from pipelore.tables.table import read_cells
from pipelore.tasks.definition import read_task
from pipelore.tasks.task import TaskOptions
from tests.explaining.test_code import ALONE, CODE, loaded
from tests.features.samples import everything, offered, rows_of
from tests.kg.samples import run as run_record
from tests.pipelines.test_search_space import table
from tests.samples import customers, task_of

pytestmark = pytest.mark.filterwarnings("ignore")


def fitted_and_written(spec, task, features=(), write=plain_code_of):
    facts = task.problem, 0, task.metric.objective, features, task.spare, len(task.classes)
    own = build(spec, task.columns, *facts).fit(task.inputs, task.truth.y)
    sets = FeatureSets.of([dict.fromkeys(features, 0.1)], is_ordered=True) if features else None
    recipe = Recipe(parts=(), single=spec.steps, single_tuned=tuned_in(own), features=sets)
    return own, write(run_record(recipe=recipe, seed=0), task)


def one_for_each_operator(problem):
    seen = set()
    for spec in catalog(problem):
        names = {step.operator for step in spec.steps}
        if "category_pairs" not in names and not seen.issuperset(names):
            seen |= names
            yield spec


@pytest.mark.slow
@pytest.mark.parametrize("problem", ["binary", "regression"])
def test_the_short_forms_of_the_catalog_s_operators_predict_nearly_the_same(problem):
    frame, new = table(problem), table(problem, seed=1)
    new.loc[0, ["plan", "spend", "joined"]] = ["never seen", np.inf, None]
    method, task = "predict" if problem == "regression" else "predict_proba", task_of(frame)
    for spec in one_for_each_operator(problem):
        own, source = fitted_and_written(spec, task)
        script, wanted = loaded(source), getattr(own, method)(new)
        found = getattr(script, method)(script.fit(frame), new)
        assert np.mean((found - wanted) ** 2) < 0.12 * wanted.var(axis=0).mean(), source


@pytest.mark.parametrize("operator", ["log_target", "sqrt_target"])
@pytest.mark.parametrize("least", [0, -40])
def test_a_target_that_reaches_zero_is_shifted_as_in_the_run(operator, least):
    frame = table("regression")
    frame["y"] += least - frame["y"].min()
    specs = (each for each in catalog("regression") if each.steps[-1].operator == "lightgbm")
    spec = next(each for each in specs if operator in [step.operator for step in each.steps])
    own, source = fitted_and_written(spec, task_of(frame))
    script, wanted = loaded(source), own.predict(frame)
    assert np.mean((script.predict(script.fit(frame), frame) - wanted) ** 2) < 0.05 * wanted.var()


@pytest.mark.skipif(SKLEARN_VERSION < (1, 8), reason="It has no temperature scaling.")
def test_a_support_vector_machine_of_many_classes_has_a_short_form():
    frame, new = table("multiclass"), table("multiclass", seed=1)
    spec = next(each for each in catalog("multiclass") if each.steps[-1].operator == "svm")
    own, source = fitted_and_written(spec, task_of(frame))
    script, wanted = loaded(source), own.predict_proba(new)
    found = script.predict_proba(script.fit(frame), new)
    assert np.mean((found - wanted) ** 2) < 0.05 * wanted.var(axis=0).mean()


@pytest.mark.slow
def test_a_run_s_script_is_short_runs_alone_and_reads_files_as_people_save_them(run, tmp_path):
    for seed, name in enumerate(("old.csv", "new.csv")):
        frame = table("multiclass", seed).rename(columns={"visits": CODE}).replace({"low": CODE})
        frame["income"] = (1_000 * frame["income"]).map("${:,.2f}".format)
        frame["joined"] = frame["joined"].dt.strftime("%d/%m/%Y")
        frame.loc[3, "y"] = None
        frame.to_csv(tmp_path / name, index=False, na_rep="NA" if seed else "")
    frame.assign(plan=frame["plan"].str.upper()).rename(columns=str.title).to_csv(
        tmp_path / "a.csv"
    )
    task = read_task(tmp_path / "old.csv", TaskOptions(target="y", time="none"))
    result = run(task, trials=1, single=True, restrictions=Restrictions(only="lightgbm"))
    (tmp_path / "pipeline.py").write_text(source := code_of(result.record, task), encoding="utf-8")
    assert len(source.splitlines()) < 150
    command = [sys.executable, "-c", ALONE, "pipeline.py", "old.csv", "new.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    printed, script = pd.read_csv(io.BytesIO(done.stdout))["prediction"], loaded(source)
    assert done.stderr == b""
    assert np.mean(printed == result.model.predict(read_cells(tmp_path / "new.csv"))) > 0.9
    model = script.fit(script.read(f"{tmp_path}/old.csv"))
    assert script.predict(model, script.read(f"{tmp_path}/a.csv")).tolist() == printed.tolist()
    with pytest.raises(ValueError, match="twelve"):
        script.predict(model, frame.assign(spend="twelve"))


def test_features_are_written_so_that_they_compute_the_same():
    frame = everything().rename(columns={"price_a": CODE})
    frame = frame.drop(
        columns=[each.name for each in task_of(frame).columns if each.kind == "text"]
    )
    task = task_of(frame)
    of_history = {each.name for each in history.RECIPES}
    by_recipe = {each.recipe: each for each in offered(rows_of(frame))}
    features = [each for name, each in by_recipe.items() if name not in of_history]
    assert len(features) > 53
    script = loaded(fitted_and_written(REFERENCE.enriched, task, features)[1])
    step, _ = deriving(features, task.columns, task.spare, Context(classify=False, seed=0))
    wanted = step.fit(task.inputs, task.truth.y).transform(task.inputs)
    found = script.fit(frame)[:2].transform(frame)
    for feature in features:
        ours, theirs = (each[name_of(feature)] for each in (found, wanted))
        if theirs.dtype == "category":
            assert ours.tolist() == theirs.astype(object).fillna("").str.lower().tolist(), feature
        elif feature.recipe in _OF_ONE_ROW:
            np.testing.assert_allclose(ours, theirs.replace([np.inf, -np.inf], np.nan), atol=1e-6)
        else:
            assert theirs.nunique() == 1 or ours.corr(theirs) > 0.9, feature


@pytest.mark.parametrize(
    ("change", "options"),
    [
        ({}, {"group": "plan"}),
        ({"age": lambda frame: frame["age"].map("{:.0f} kg".format, "ignore")}, {}),
        ({"active": lambda frame: frame["active"].map({True: "vrai", False: "faux"})}, {}),
        ({"spend": lambda frame: frame["spend"].astype(str).str.replace(".", ",")}, {}),
    ],
)
def test_what_a_short_script_would_get_wrong_has_the_full_one(change, options):
    spec = catalog("binary")[1]
    assert "Column(" not in fitted_and_written(spec, task_of(customers()), write=code_of)[1]
    task = task_of(customers().assign(**change), **options)
    assert "class Column" in fitted_and_written(spec, task, write=code_of)[1]


def test_a_rare_spelling_of_a_gap_is_noticed_and_tiny_numbers_are_told_apart(monkeypatch):
    monkeypatch.setattr("pipelore.tables.table._MOST_CELLS_KEPT", 60)
    frame = customers("regression").astype({"age": object})
    frame.loc[7, "age"] = "#DIV/0!"
    with pytest.raises(NotPlainError, match="not plainly written"):
        fitted_and_written(EXTRA_TREES, task_of(frame))
    tiny = customers("regression").assign(spend=lambda rows: 1e-9 * rows["spend"])
    script = loaded(fitted_and_written(EXTRA_TREES, task_of(tiny.head(150)))[1])
    assert script.fit(tiny.head(150)).score(tiny.tail(50), tiny["y"].tail(50)) > 0.8


def test_a_pipeline_without_a_short_form_is_refused():
    with pytest.raises(NotPlainError, match="before the labels"):
        fitted_and_written(QUICKEST, task_of(customers()))
