import pytest
from msgspec import structs

from pipelore.cli.learning import _keyed
from pipelore.errors import PipeloreError
from pipelore.ingest.intake import ingest
from pipelore.ingest.sources.aslib import aslib_source
from pipelore.kg.starter import starter_model
from pipelore.metalearn.data.meta_dataset import (
    RESERVED_SHARE,
    is_for_tuning,
    read_meta_dataset,
    stable_uniform,
)
from pipelore.metalearn.evaluation import held_out
from pipelore.metalearn.evaluation.curves import draw_curves
from pipelore.metalearn.evaluation.measures import MeanWithInterval
from pipelore.metalearn.evaluation.scorecard import scorecards
from pipelore.metalearn.gnn.inference import current_version
from pipelore.metalearn.graph.forgetting import forget_task
from pipelore.metalearn.learning import learn
from pipelore.metalearn.versions import roll_back, use_version
from tests.ingest.samples import write_scenario
from tests.samples import two_worlds


def test_a_better_version_is_promoted_a_worse_is_not_and_either_can_be_undone(store, monkeypatch):
    store.write(two_worlds())
    good = learn(store, steps=40).pipelines
    assert good.is_promoted
    assert current_version(store) == good.version
    assert good.version.scores["regret"] < good.version.scores["rival_regret"]
    assert all(stable_uniform(task, "reserved") >= RESERVED_SHARE for task in good.version.tasks)

    blind_to_the_probe = structs.replace(starter_model(), id="poor", created="9999")
    monkeypatch.setattr("pipelore.metalearn.learning.train", lambda *_: blind_to_the_probe)
    poor = learn(store).pipelines
    assert not poor.is_promoted
    assert current_version(store) == good.version

    assert use_version(store, poor.version.id) == current_version(store) == poor.version
    for earlier in (good.version, starter_model()):
        roll_back(store)
        assert current_version(store) == earlier
    with pytest.raises(PipeloreError, match="none comes before it"):
        roll_back(store)


def test_a_stale_version_is_replaced_by_one_without_the_forgotten_task(store):
    store.write(two_worlds())
    first = learn(store, steps=40).pipelines.version
    assert forget_task(store, first.tasks[0]).stale_versions == [first.id]
    assert current_version(store) == structs.replace(first, is_stale=True)
    assert learn(store, steps=1).pipelines.is_promoted
    assert current_version(store).tasks == first.tasks[1:]


def test_evaluation_never_trains_on_its_held_out_families(store, monkeypatch, tmp_path):
    store.write(two_worlds(tasks=60))
    compare, judged = held_out._compare, []

    def watched(fold):
        assert not {meta_task.family for meta_task in fold.known} & {
            meta_task.family for meta_task in fold.unseen
        }
        judged.extend(meta_task.family for meta_task in fold.unseen)
        return compare(fold)

    monkeypatch.setattr(held_out, "_compare", watched)
    [card] = scorecards(held_out.evaluate(read_meta_dataset(store), folds=2, steps=40)).values()
    assert len(set(judged)) == len(judged) == card.families
    assert not any(map(is_for_tuning, judged))

    first_pick = {method: card.methods[method]["regret at 1"].value for method in card.methods}
    assert first_pick["Pipelore"] == first_pick["Trees on the profile"] == 0
    assert min(first_pick["Greedy portfolio"], first_pick["Without probes"]) > 0.3
    assert card.methods["Greedy portfolio"]["regret at 2"].value == 0
    assert card.comparisons["Run times predicted within a factor of two"].value == 1

    draw_curves(card, tmp_path / "curves.svg")
    assert "Greedy portfolio" in (tmp_path / "curves.svg").read_text(encoding="utf-8")


def test_external_results_alone_suffice_for_training_and_evaluation(store, tmp_path):
    ingest(aslib_source(write_scenario(tmp_path, tasks=60)), store)
    scores = held_out.evaluate(read_meta_dataset(store), folds=None, steps=40)
    [card] = scorecards(scores).values()
    first_pick = {method: row["loss at 1"].value for method, row in card.methods.items()}
    assert card.tasks == 60
    assert first_pick["Pipelore"] == first_pick["Best in hindsight"] == pytest.approx(0.1)
    assert first_pick["Single best"] == pytest.approx(0.2, abs=0.02)
    draw_curves(card, tmp_path / "curves.svg")

    verdict = learn(store, steps=40).pipelines
    assert verdict.is_promoted
    assert "outside_Hardness" in verdict.version.profile_fields


def test_the_keys_of_an_evaluation():
    cards = {
        "Tasks of 10,000 rows": {"Pipelore, by cost": {"within 2% in 5": MeanWithInterval(1, 0, 2)}}
    }
    figure = {"within_2_in_5": {"value": 1, "low": 0, "high": 2}}
    assert _keyed(cards) == {"tasks_of_10000_rows": {"pipelore_by_cost": figure}}
