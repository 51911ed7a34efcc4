import pickle
import random
from itertools import combinations

import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import catalog
from pipelore.pipelines.operators.embeddings import sentence_scores
from pipelore.pipelines.operators.operator import operator
from pipelore.pipelines.operators.text import SPARSE_MODELS
from pipelore.pipelines.registry import algorithms, built_in, can_run, operators
from pipelore.pipelines.search_space import SLOTS, Grammar, sketch_of, slots_with
from pipelore.pipelines.spec import DERIVED_FEATURES
from tests.samples import customers, task_of

pytestmark = pytest.mark.filterwarnings("ignore")
OFFERED = [(slot, name) for slot, each in SLOTS.items() for name in each.needs]


def grammar(problem, kinds=("numeric", "categorical"), has_missing=True, allowed=None):
    return Grammar(problem, kinds, has_missing, allowed or algorithms())


def completed(rules, choose):
    sketch = {}
    while decision := rules.next_decision(sketch):
        sketch[decision.name] = choose(decision)
    return sketch


def composed(rules, choose):
    return rules.pipeline_of(completed(rules, choose))


def around(problem, **wanted):
    wanted = {"model": "linear"} | wanted
    return composed(grammar(problem), lambda d: wanted.get(d.name, d.choices[0]))


def table(problem, seed=0):
    """Something for every operator to do: rare labels, near copies, a constant and a long tail."""
    frame, generator = customers(problem, 160, seed), np.random.default_rng(seed)
    return frame.assign(
        town=generator.choice(list("abcdefghijklmnopqrst"), 160),
        spent=frame["spend"] + 0.1 * generator.normal(size=160),
        visits=generator.integers(0, 5, 160),
        income=generator.lognormal(size=160),
    )


def estimates(pipeline, problem):
    seen, unseen = table(problem), table(problem, seed=1)
    unseen.loc[0, ["plan", "spend", "joined"]] = ["never seen", np.inf, None]
    model = build(pipeline, task_of(seen).columns, problem, seed=0)
    model = pickle.loads(pickle.dumps(model.fit(seen.drop(columns="y"), seen["y"])))
    estimate = model.predict if problem == "regression" else lambda X: model.predict_proba(X)[:, 1]
    together = estimate(unseen)
    np.testing.assert_allclose(estimate(unseen.iloc[[3]]), together[[3]], rtol=1e-4, atol=1e-5)
    return unseen["y"], together


def test_every_operator_that_was_written_for_pipelore_is_offered():
    by_the_run = {"doubt_labels", "cap_rounds", "linear_trend", "derived_features"}
    expanding = {name for name, each in operators().items() if each.stage == "expand"}
    own = set(built_in()) - by_the_run - expanding - SPARSE_MODELS
    assert own <= {name for _, name in OFFERED}


def test_a_new_operator_joins_the_slot_of_its_stage_with_prepared_input():
    @operator("generate", "new features")
    def novel(context): ...

    slots = slots_with([novel, operators()["arithmetic"], operators()["cap_rounds"]])
    assert slots["enrich"].needs.pop("novel") == {"filled", "scaled", "flat"}
    assert slots == slots_with([])


@pytest.mark.parametrize("slot", SLOTS)
@pytest.mark.slow
def test_each_operator_learns_and_none_is_an_alias(slot):
    alike = set(combinations(SLOTS[slot].needs, 2))
    for problem, score, least in [("binary", roc_auc_score, 0.75), ("regression", r2_score, 0.2)]:
        found = dict.fromkeys(SLOTS[slot].needs, 0.0)
        for name in found:
            if problem in operators()[name].problems:
                y, found[name] = estimates(around(problem, **{slot: name}), problem)
                assert score(y, found[name]) > least, name
        alike = {pair for pair in alike if np.allclose(*map(found.get, pair))}
    assert not alike


@pytest.mark.parametrize("seed", range(12))
def test_any_series_of_choices_gives_a_pipeline_that_fits(seed):
    problem, chance = ("binary", "multiclass", "regression")[seed % 3], random.Random(seed)
    pipeline = composed(grammar(problem), lambda d: chance.choice(d.choices))
    assert can_run(pipeline, problem)
    assert np.isfinite(estimates(pipeline, problem)[1]).all()


@pytest.mark.parametrize("problem", ["binary", "regression"])
def test_the_catalog_lies_within_it(problem):
    for pipeline in catalog(problem):
        sketch = sketch_of(pipeline)
        assert composed(grammar(problem), lambda d: sketch[d.name]) == pipeline  # noqa: B023


def test_it_leaves_out_operators_that_would_do_nothing():
    rules = grammar("binary", ["numeric"], has_missing=False, allowed=["kernel"])
    offered = {}
    completed(rules, lambda d: offered.setdefault(d.name, d.choices)[0])
    assert offered["model"] == ["kernel_ridge", "svm"]
    assert offered["tidy"] == [None, "clip_outliers"]
    assert offered["target"] == [None]
    assert (offered["fill"], offered["encode"]) == (["impute"], ["one_hot"])


def test_a_pipeline_composed_for_numbers_runs_on_other_columns_too():
    rules = grammar("binary", ["numeric"], has_missing=False, allowed=["kernel"])
    y, estimate = estimates(composed(rules, lambda d: d.choices[0]), "binary")
    assert roc_auc_score(y, estimate) > 0.85


def test_a_pipeline_may_begin_with_the_steps_that_a_run_has_paid_for():
    ready = [DERIVED_FEATURES, sentence_scores(keep_text=True)]
    rules = Grammar("binary", ["numeric", "text"], False, algorithms(), ready)
    without = composed(rules, lambda d: d.choices[0])
    wanted = sketch_of(without) | {step.operator: True for step in ready}
    pipeline = composed(rules, lambda d: wanted[d.name])
    assert [step for step in pipeline.steps if step not in without.steps] == ready
    assert pipeline == pipeline.plain.enriched
    assert sketch_of(pipeline) == wanted
