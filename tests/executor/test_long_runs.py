"""Runs that go on to tune, with limits that are lowered to keep them short, and what they leave."""

from dataclasses import replace

import pytest
from msgspec import structs

from pipelore.executor.config import SearchConfig
from pipelore.executor.ensemble import leaderboard
from pipelore.executor.trials.recorder import Recorder
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for
from pipelore.pipelines.operators.models import lightgbm
from pipelore.pipelines.spec import PipelineSpec
from tests.executor.states import SPLITS, TASK, trial_of
from tests.samples import customers, task_of

SOON = SearchConfig(late_after=2)


@pytest.mark.slow
def test_tuning_repeats_with_its_seed_and_keeps_only_the_best_on_disk(run, monkeypatch):
    monkeypatch.setattr(leaderboard, "_MOST_CANDIDATES", 3)
    task, trials, kept = task_of(customers("regression")), [], []

    def count(trial, row):
        trials.append(trial)
        kept.append(sum(each.files[0].exists() for each in trials))

    options = {"restrictions": Restrictions(only="lightgbm"), "features": False, "write": False}
    first = run(task, count, trials=8, config=SOON, **options)
    again = run(task, trials=8, config=SOON, **options)
    assert kept[:3] == [1, 2, 3]
    assert max(kept) <= 4
    assert sum("with other settings" in row.reason for row in first.leaderboard) == 3
    assert sum("composed" in row.reason for row in first.leaderboard) == 2
    assert first.model.weights == again.model.weights


@pytest.mark.parametrize(("weight", "is_offered"), [(0.05, True), (0.0, False), (None, False)])
def test_a_tuned_enriched_pipeline_is_offered_again_if_it_was_blended(store, weight, is_offered):
    tuned = [PipelineSpec((lightgbm(leaves=leaves),)) for leaves in (5, 6, 7, 8, 9)]
    context = context_for(KnowledgeCache(store), TASK, SPLITS.protocol, Restrictions())
    recorder = Recorder(store, context.table, context.record, SPLITS.protocol)
    for place, each in enumerate(tuned):
        trial = trial_of(each.enriched, 1.0 + place / 10, enriches=each.id)
        fields = {"status": "timeout", "scores": {}} if weight is None else {}
        outcome = structs.replace(trial.outcome, task=context.record.id, **fields)
        recorder.record(replace(trial, outcome=outcome))
    if weight is not None:
        recorder.record_blend({tuned[0].enriched.id: 1 - weight, tuned[-1].enriched.id: weight})
    again = context_for(KnowledgeCache(store), TASK, SPLITS.protocol, Restrictions())
    assert (tuned[-1].id in again.candidates) == is_offered


@pytest.mark.slow
def test_a_network_with_periodic_embeddings_joins_in(run):
    options = {"restrictions": Restrictions(only="mlp"), "features": False, "single": True}
    result = run(task_of(customers()), trials=4, config=SOON, **options)
    [network] = (row for row in result.leaderboard if "until tuning" in row.reason)
    assert "periodic" in network.description
    assert network.score > 0.85
