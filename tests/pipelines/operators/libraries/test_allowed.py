"""What holds for every allowed class."""

import os
import pickle
import subprocess
import sys
import warnings
from collections import defaultdict
from functools import cache, partial
from importlib.metadata import version
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from msgspec import json
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from pipelore.explaining.literals import Writer
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.ingest.translate.from_text import outline_from_text
from pipelore.kg.pipeline_records import operator_records
from pipelore.kg.records import Batch, PipelineRecord
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.operators.libraries import rules
from pipelore.pipelines.operators.libraries.entry import REQUIRED, import_library
from pipelore.pipelines.operators.libraries.lookup import entry_of, library_classes
from pipelore.pipelines.operators.libraries.settings import settings_of, stored_settings
from pipelore.pipelines.parts.filling import FillGaps
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.stored import load_pipeline
from tests.pipelines.operators.libraries.samples import (
    OPERATORS,
    data_for,
    estimates,
    instance_of,
    pipeline_around,
    problem_of,
    without,
)
from tests.samples import task_of

pytestmark = pytest.mark.filterwarnings("ignore")


def translated(entry):
    """A user's pipeline around the class, as the graph would give it back, with its data."""
    (X, y), theirs = data_for(entry), pipeline_around(entry)
    if entry.role == "model":  # alone, it would become a step among our own
        theirs = Pipeline([("scale", FunctionTransformer()), ("model", theirs)])
    kinds = dict.fromkeys(X.select_dtypes("number"), "numeric") | dict.fromkeys(
        {"note"} & {*X}, "text"
    )
    task = task_of(X.assign(y=y), kinds=kinds)
    record = translate(outline_of(theirs), task, X)
    return theirs, json.decode(json.encode(record), type=PipelineRecord), task


@pytest.mark.parametrize("name", OPERATORS)
def test_it_is_stored_and_built_and_then_predicts_what_the_original_does(name):
    entry = OPERATORS[name]
    (theirs, record, task), (X, y) = translated(entry), data_for(entry)
    assert record.reason is None
    spec = PipelineSpec(record.steps)
    assert name in [node.name for node in spec.composition.estimator.walk()]
    ours = build(spec, task.columns, task.problem, 0, spare=task.spare)
    np.random.seed(0)  # for the classes that take no seed
    ours = load_pipeline(pickle.dumps(fit(ours, X, y)))
    method = "predict_proba" if hasattr(theirs, "predict_proba") else "predict"
    np.random.seed(0)
    expected = getattr(theirs.fit(X, y), method)(X)
    np.testing.assert_allclose(getattr(ours, method)(X), expected, rtol=1e-5, atol=1e-7)
    assert np.isfinite(expected).all()
    assert (np.ptp(expected, axis=0).max() > 0) == (entry.algorithm != "constant")


def test_each_is_written_as_code_that_makes_it_again():
    for name, entry in OPERATORS.items():
        _, record, task = translated(entry)
        built = build(PipelineSpec(record.steps), task.columns, task.problem, 0)[-1].learner
        source = (writer := Writer()).write(built)
        exec("\n".join(f"import {module}" for module in writer.modules), names := {})
        names["FillGaps"] = FillGaps  # an exported file holds its source
        assert Writer().write(eval(source, names)) == source, name
        assert entry.class_name in source


@pytest.mark.parametrize("name", [name for name, each in OPERATORS.items() if each.handles_missing])
def test_one_that_is_said_to_take_missing_cells_does(name):
    X, y = data_for(entry := OPERATORS[name])
    X, theirs = X.mask(np.eye(*X.shape, dtype=bool)), pipeline_around(entry)
    if entry.role == "model":
        assert np.isfinite(estimates(theirs.fit(X, y), X)).all()
    else:
        assert len(X) == theirs[0].fit(X, y).transform(X).shape[0]


@pytest.mark.parametrize("name", ["imblearn.SMOTE", "feature_engine.Winsorizer"])
def test_a_pipeline_that_needs_a_missing_library_names_it(name):
    library = OPERATORS[name].library
    outline = outline_from_text(f"make_pipeline({name}(), SVC())")
    with without(library.package):
        assert f"pip install {library.distribution}" in translate(outline).reason


@pytest.mark.slow
def test_a_run_scores_a_resampled_pipeline_on_rows_that_were_not_resampled(run, store):
    """The target is noise, which a tree would seem to know if it were scored on copied rows."""
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline

    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(400, 3)), columns=list("abc"))
    task = task_of(X.assign(y=(random.random(400) < 0.2).astype(int)))
    theirs = make_pipeline(RandomOverSampler(), DecisionTreeClassifier())
    record = translate(outline_of(theirs), task, X)
    store.write(Batch(pipelines=[record], operators=operator_records([record])))
    model = run(task, pipelines=[record.id], trials=1, single=True).model
    assert model.record.members[0].pipeline.id == record.id
    assert 0.4 < model.record.score < 0.6
    assert model.record.libraries["imbalanced-learn"] == version("imbalanced-learn")


def test_each_name_is_a_class_of_its_own():
    for entry in library_classes().values():
        assert entry.load().__name__ == entry.class_name
        assert entry_of(entry.load()) is entry


def is_deprecated(make):
    with warnings.catch_warnings(record=True, action="always") as caught:
        make()
    return any("deprecated" in str(each.message) for each in caught)


def test_none_is_deprecated():
    assert [name for name, e in OPERATORS.items() if is_deprecated(partial(instance_of, e))] == []
    assert is_deprecated(import_library("skrub").TextEncoder)


@cache
def computed_by(entry, kind, rows):
    X, y = data_for(entry)
    return estimates(pipeline_around(entry, kind).fit(X[:rows], y[:rows]), X)


def are_alike(first, second, second_kind=None):
    """Selectors may well agree on one sample, so there are several."""
    return all(
        np.allclose(computed_by(first, None, rows), computed_by(second, second_kind, rows))
        for rows in range(140, 30, -10)
    )


def test_classes_with_the_same_parameters_compute_different_things():
    """An alias takes what its original takes, so only such groups can hold one."""
    groups = defaultdict(list)
    for entry in OPERATORS.values():
        groups[entry.library.package, problem_of(entry), frozenset(entry.defaults())].append(entry)
    pairs = [pair for group in groups.values() for pair in combinations(group, 2)]
    assert len(pairs) > 30
    assert [f"{a.name} {b.name}" for a, b in pairs if are_alike(a, b)] == []


def test_a_preset_is_such_an_alias_and_is_not_counted():
    from category_encoders import BinaryEncoder

    entry = entry_of(BinaryEncoder)
    assert entry.name == "category_encoders.BaseNEncoder"
    assert are_alike(entry, entry, BinaryEncoder)


def test_defaults_are_not_stored():
    stored = {
        name: stored_settings(entry, settings_of(entry.load()()))
        for name, entry in library_classes().items()
        if not any(default is REQUIRED for default in entry.defaults().values())
        if entry.class_name != "ArbitraryOutlierCapper"  # which needs one of two settings
    }
    # This one's constructor replaces its own default.
    del stored["category_encoders.CountEncoder"]
    assert {name: settings for name, settings in stored.items() if settings} == {}


def test_every_option_that_scikit_learn_declares_can_be_stored_but_for_the_unsafe_ones():
    refused = {
        (setting, option)
        for entry in OPERATORS.values()
        if entry.library.package in ("sklearn", "imblearn")
        for setting, constraints in getattr(entry.load(), "_parameter_constraints", {}).items()
        for constraint in constraints if isinstance(constraints, list)
        for option in getattr(constraint, "options", ())
        if isinstance(option, str) and option not in (entry.defaults().get(setting), "deprecated")
        if rules.is_open(entry, setting) and not rules.allows(entry, setting, option)
    }  # fmt: skip
    assert refused == {("input", "filename"), ("input", "file"), ("cv", "prefit")}


@pytest.mark.slow
def test_skrub_makes_no_folder_in_the_home_and_keeps_its_own_default(tmp_path):
    import matplotlib

    script = """
import os, pathlib, pickle, sys
from pipelore.pipelines.operators.libraries.lookup import find
from pipelore.pipelines.stored import load_pipeline

if len(sys.argv) > 1:
    made = load_pipeline(bytes.fromhex(sys.argv[1]))
else:
    made = find("StringEncoder").load()()
assert type(made).__module__.startswith("skrub")
assert "SKB_DATA_DIRECTORY" not in os.environ
assert sys.modules["skrub"].get_config()["data_dir"] == str(pathlib.Path.home() / "skrub_data")
print(pickle.dumps(made).hex())
"""
    (home := tmp_path.resolve() / "home").mkdir()
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SKB", "SKRUB"))}
    env = inherited | {"HOME": str(home), "USERPROFILE": str(home)}
    env["MPLCONFIGDIR"] = matplotlib.get_cachedir()  # skrub imports it, and it has its own folders
    pickled = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    subprocess.check_output([sys.executable, "-c", script, pickled.strip()], env=env)
    assert list(home.iterdir()) == []
