import math

import numpy as np
import pytest
from msgspec import structs

from pipelore.executor.search.samplers.label_repair import LabelRepairSampler, label_findings
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import catalog
from pipelore.pipelines.mutations import doubting_labels
from tests.executor.states import state_after, trial_of
from tests.samples import customers, task_of

PIPELINES = catalog("regression")
ERRORS = np.where(np.arange(300) % 20 == 0, 40.0, 1.0)


def state_with(store, trials, errors=ERRORS):
    return state_after(store, *(trial_of(PIPELINES[n], errors + 0.1 * n) for n in range(trials)))


def test_a_repair_is_proposed_once_and_only_for_many_suspects(store):
    assert LabelRepairSampler().propose(state_with(store, 3), math.inf) == []
    assert LabelRepairSampler().propose(state_with(store, 4, errors=1.0), math.inf) == []
    sampler, state = LabelRepairSampler(), state_with(store, 4)
    [repair] = sampler.propose(state, math.inf)
    assert repair.pipeline == doubting_labels(PIPELINES[0])
    assert sampler.propose(state, math.inf) == []


@pytest.mark.parametrize(("factor", "words"), [(0.9, "validated better"), (1.1, "not used")])
def test_a_repair_is_in_the_model_only_if_it_validated_better(store, factor, words):
    state = state_with(store, 4)
    [repair] = LabelRepairSampler().propose(state, math.inf)
    state.start(repair)
    # Its errors cancel the others', so the blend would want it either way.
    state.finish(trial_of(repair.pipeline, -factor * ERRORS))
    members = [entry.pipeline for entry, _ in state.leaderboard.ensemble().members]
    assert (repair.pipeline in members) == (factor < 1)
    [finding] = label_findings(state, state.leaderboard.entries[PIPELINES[0].id].prediction)
    assert words in finding.action
    assert sorted(finding.rows) == list(range(1, 300, 20))


def test_wrong_labels_count_for_less_in_training():
    frame, clean = customers("regression", 600), customers("regression", seed=1)
    frame.loc[::12, "y"] += 200
    X, columns = frame.drop(columns="y"), task_of(frame).columns
    plain, repaired = (
        build(each, columns, "regression", 0).fit(X, frame["y"]).predict(clean) - clean["y"]
        for each in (PIPELINES[1], doubting_labels(PIPELINES[1]))
    )
    assert np.abs(repaired).mean() < np.abs(plain).mean() / 2


@pytest.mark.slow
def test_a_run_lists_flipped_rows_and_scores_them_as_they_are(run, store):
    frame = customers(rows=800)
    frame.loc[::10, "y"] = frame.loc[::10, "y"].map({"yes": "no", "no": "yes"})
    result = run(task_of(frame), trials=5, restrictions=Restrictions(only="linear,lightgbm"))
    [finding] = result.findings
    assert np.mean(np.array(finding.rows) % 10 == 1) > 0.8
    assert result.record.score < 0.92
    assert [o.correction for o in store.outcomes()].count("label_errors: less weight") == 1
    assert "label-errors" in store.tasks()[0].patterns
    assert structs.asdict(store.runs()[0].findings[0])["action"] == finding.action
