import numpy as np
import pytest
from msgspec import structs

from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.search.engineer import Engineer
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import catalog
from pipelore.pipelines.mutations import doubting_labels
from tests.executor.states import SPLITS, TASK, trial_of
from tests.samples import customers, task_of

PIPELINES = catalog("regression")
ERRORS = np.where(np.arange(300) % 20 == 0, 40.0, 1.0)


def engineer_after(trials, errors=ERRORS):
    leaderboard = Leaderboard(TASK, SPLITS)
    for number in range(trials):
        leaderboard.add(trial_of(PIPELINES[number], errors + 0.1 * number))
    return Engineer(leaderboard, ()), leaderboard


def test_a_repair_is_proposed_once_and_only_for_many_suspects():
    assert engineer_after(3)[0].repair() is None
    assert engineer_after(4, errors=1.0)[0].repair() is None
    engineer, _ = engineer_after(4)
    assert engineer.repair().pipeline == doubting_labels(PIPELINES[0])
    assert engineer.repair() is None


@pytest.mark.parametrize(("helped", "words"), [(True, "validated better"), (False, "not used")])
def test_a_repair_is_in_the_model_only_if_it_validated_better(helped, words):
    engineer, leaderboard = engineer_after(4)
    repair = engineer.repair()
    # Its errors cancel the others', so the blend would want it either way.
    trial = trial_of(repair.pipeline, -ERRORS, correction=repair.correction, helped=helped)
    engineer.review(trial)
    leaderboard.add(trial)
    assert (repair.pipeline in [e.pipeline for e, _ in leaderboard.ensemble().members]) == helped
    [finding] = engineer.findings(leaderboard.entries[PIPELINES[0].id].prediction)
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
