from dataclasses import replace

import pytest

from pipelore.executor.ensemble.leaderboard import Leaderboard
from pipelore.executor.options import RunOptions
from pipelore.executor.plan import Plan
from pipelore.executor.search.prediction_time import prediction_time
from pipelore.executor.search.time_budget import TimeBudget
from pipelore.executor.trials.encoding import Encodings
from pipelore.tasks.rows_to_predict import read_rows_to_predict
from pipelore.tasks.splits import split
from tests.executor.states import TASK, trial_of
from tests.executor.text_states import ON_SENTENCES, ONLY_TEXT, REAL_ENCODER
from tests.reviews import reviews
from tests.samples import customers, regression_pipelines

[PLAIN] = regression_pipelines(1).values()


def forecast(task, pipeline, rows, file, budget=600):
    """For three folds of 100 rows, each of which took a second to predict."""
    splits, test = split(task, folds=3, seed=0), read_rows_to_predict(task, rows, None)
    trial, leaderboard = (
        trial_of(pipeline, 1.0, splits, task, predict_seconds=3),
        Leaderboard(task, splits),
    )
    file.touch()
    leaderboard.add(replace(trial, files=(file,) * 3))
    plan = Plan(task, RunOptions(), budget, task, splits, splits, (), test=test)
    return prediction_time(plan, leaderboard, Encodings(task), cores=1)


@pytest.mark.parametrize(("budget", "fits"), [(600, 3), (120, 2), (20, 1)])
def test_as_many_fits_predict_every_row_as_the_budget_can_spare(tmp_path, budget, fits):
    seconds = forecast(TASK, PLAIN, customers("regression", 1_000), tmp_path / "fit", budget)
    assert seconds == pytest.approx((10 * fits, 0), rel=0.02)


def test_new_texts_must_be_encoded_first(tmp_path):
    rows = reviews("regression", 100)[["review"]]
    seconds = forecast(ONLY_TEXT, ON_SENTENCES, rows, tmp_path / "fit")
    assert seconds.encoders == pytest.approx(REAL_ENCODER.seconds(rows["review"].unique()))


def test_trials_lose_that_time_but_never_most_of_theirs():
    budget = TimeBudget(0.0, 100, 2)
    whole = budget.left + budget.elapsed
    for wanted, kept in (27, 30), (500, 50), (9, 10):
        budget.keep_for_predictions(wanted)
        assert whole - budget.left - budget.elapsed == pytest.approx(kept, abs=0.5)
