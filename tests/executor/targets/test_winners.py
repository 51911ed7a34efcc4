import numpy as np
import pandas as pd
import pytest

from pipelore.executor.options import RunOptions
from pipelore.executor.plan import plan_run
from pipelore.executor.targets.target import Target
from pipelore.executor.targets.winners import lend_features, optimism, winners_for
from pipelore.kg.location import open_store
from pipelore.metalearn.recommend.candidates import Restrictions
from tests.several import tasks_of


def ratios():
    """`y` is a ratio that trees find hard, `twin` is the same, and `noise` is unrelated."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.uniform(1, 30, (400, 3)), columns=["p", "q", "r"])
    y = np.log(frame["p"] / frame["q"]) + 0.05 * random.normal(size=400)
    return frame.assign(y=y, twin=y, noise=random.normal(size=400), high=y > 0)


TASKS = tasks_of(ratios(), ["y", "twin", "noise", "high"])


@pytest.fixture(scope="module")
def searched(pool, tmp_path_factory):
    from pipelore.executor.run import execute

    options = RunOptions(trials=4, cv=3, restrictions=Restrictions(only="lightgbm"), write=False)
    with open_store(tmp_path_factory.mktemp("winners") / "graph.db") as store:
        return execute(plan_run(TASKS.tasks[0], options), store, pool, 0.0).main


def target(number, **options):
    return Target(plan_run(TASKS.tasks[number], RunOptions(**{"cv": 3} | options)), None)


def test_features_are_lent_only_to_a_target_with_the_same_folds(searched):
    same, other = target(1), target(1, seed=1)
    for each in (same, other):
        lend_features(each, [searched])
    assert (same.features, other.features) == (searched.state.features.sets, None)
    assert any(each.pipeline.is_enriched for each in winners_for(same, [searched]))
    assert not any(each.pipeline.is_enriched for each in winners_for(other, [searched]))


def test_nothing_is_handed_to_another_kind_of_problem(searched):
    assert winners_for(target(3), [searched]) == []


def test_the_choice_on_another_target_counts_as_far_as_their_errors_go_together(
    searched, monkeypatch
):
    gap = 0.1 * searched.state.leaderboard.loss()
    monkeypatch.setattr("pipelore.executor.targets.winners.WarmStart.optimism", lambda *_: gap)
    shares = []
    for each in (target(1), target(2)):
        for entry in searched.state.leaderboard.entries.values():
            each.leaderboard.add(entry.lead)
        shares.append(optimism(each, [searched], ()) / each.leaderboard.loss())
    assert shares[0] == pytest.approx(0.1, abs=0.01)
    assert shares[1] < 0.05
