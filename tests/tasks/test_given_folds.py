import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as sk

from pipelore.errors import PipeloreError
from pipelore.executor.ensemble.blend import cross_fit
from pipelore.executor.validation.jackknife import Jackknife
from pipelore.tasks.given_folds import given_splits
from pipelore.tasks.splits import split
from tests.samples import customers
from tests.tasks.given import given_task

FRAME = customers("regression")
TASK = given_task(FRAME)
ROWS = np.arange(200)


def splits_of(cv, task=TASK):
    return given_splits(task, cv, 0)[1]


def test_positions_are_those_of_the_given_rows_though_some_are_left_out():
    frame = pd.DataFrame({"name": [f"a{n % 7}" for n in range(60)], "x": np.arange(60.0) ** 2})
    frame["y"] = frame["x"] + 0.5
    frame.loc[30] = ["Total", *frame[["x", "y"]][:30].sum()]
    frame.loc[[3, 50], "y"] = np.nan
    frame.loc[30, "y"] = frame["y"][:30].sum()
    frame.index = frame.index[::-1]
    weights = np.where(np.arange(60) == 40, 0.0, 1.0)
    task = given_task(frame, weights)
    assert task.rows == 56
    [fold] = splits_of([(np.arange(35), np.arange(35, 60))], task).folds
    assert np.sqrt(task.features["x"][fold.validation]).tolist() == [
        row for row in range(35, 60) if row not in (40, 50)
    ]
    assert task.given.features(fold.train)["x"].tolist() == task.features["x"][fold.train].tolist()


def test_a_stratified_splitter_is_not_shown_missing_labels():
    frame = customers()
    frame.loc[:9, "y"] = None
    assert sorted(splits_of(sk.StratifiedKFold(3), given_task(frame)).validated) == [*range(190)]


def test_masks_lists_and_negative_positions_name_the_same_fold():
    forms = [(ROWS < 150, ROWS >= 150)], [(list(range(150)), range(-50, 0))]
    assert len({splits_of(cv).protocol.id for cv in forms}) == 1


def test_other_rows_are_another_protocol():
    given = [splits_of(sk.KFold(5, shuffle=True, random_state=seed)) for seed in (0, 0, 1)]
    ids = [each.protocol.id for each in (*given, split(TASK, folds=5, seed=0))]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 3


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([(ROWS[:120], ROWS[100:])], "Fold 1 of cv both trains and validates on 20 rows"),
        ([(ROWS[:100], ROWS[100:] + 1)], "the position 200, but X has 200 rows"),
        ([(ROWS[:100] / 2, ROWS[100:])], "must be a pair"),
        ([0, 1, 2], "must be a pair"),
        ([], "no fold"),
        ([(ROWS, [])], "no usable row to validate on"),
        (sk.GroupKFold(3), r"fit\(X, y, groups=...\)"),
        (sk.LeavePOut(2), "limit of 200 folds"),
    ],
)
def test_folds_that_cannot_give_a_score_are_refused(cv, message):
    with pytest.raises(PipeloreError, match=message):
        splits_of(cv)


def test_folds_on_which_the_metric_is_undefined_are_refused():
    with pytest.raises(PipeloreError, match="ROC AUC is undefined on every fold"):
        splits_of(sk.LeaveOneOut(), given_task(customers()))


def test_forward_folds_give_the_rows_an_order_even_in_an_unsorted_table():
    ordered, splits, _ = given_splits(TASK, sk.TimeSeriesSplit(3), 0)
    assert splits.protocol.scheme == "time"
    assert ordered.times.tolist() == ROWS.tolist()

    by_date = np.argsort(FRAME["joined"].to_numpy())
    pairs = [(by_date[a], by_date[b]) for a, b in sk.TimeSeriesSplit(3).split(ROWS)]
    ordered, splits, _ = given_splits(TASK, pairs, 0)
    assert splits.protocol.scheme == "time"
    assert ordered.times[by_date].tolist() == (ROWS // 50).tolist()
    assert given_splits(TASK, sk.KFold(3), 0)[0].times is None


def test_groups_that_only_the_folds_show_stay_together_in_inner_folds():
    groups = ROWS % 20
    for splitter in (sk.GroupKFold(4), sk.GroupShuffleSplit(4, random_state=0)):
        units = splits_of(list(splitter.split(ROWS, groups=groups))).units
        assert (pd.Series(units).groupby(groups).nunique() == 1).all()
        assert len(set(units)) >= 4
    assert splits_of(sk.KFold(4, shuffle=True)).units is None


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_folds_that_ignore_the_named_groups_or_time_get_a_notice():
    grouped = given_task(FRAME, groups=ROWS % 20)
    assert given_splits(grouped, sk.GroupKFold(4), 0)[2] == []
    assert "same group" in given_splits(grouped, sk.KFold(4), 0)[2][0]
    timed = given_task(FRAME, time="joined")
    assert "a later 'joined'" in given_splits(timed, sk.TimeSeriesSplit(3), 0)[2][0]


def test_repeating_the_folds_does_not_narrow_the_interval():
    errors = np.random.default_rng(0).normal(size=200)

    def margin(repeats):
        splits = splits_of(sk.RepeatedKFold(n_splits=4, n_repeats=repeats, random_state=0))
        return Jackknife(TASK, splits).estimate((TASK.truth.y + errors)[splits.validated]).margin

    assert margin(16) > 0.6 * margin(1)


def test_a_repeated_row_does_not_choose_the_blend_that_scores_it():
    """Among many useless models, some fit these rows by chance."""
    task = given_task(FRAME[:40].assign(y=np.random.default_rng(0).normal(size=40)))
    splits = splits_of(sk.RepeatedKFold(n_splits=4, n_repeats=10, random_state=0), task)
    noise = np.random.default_rng(1).normal(size=(300, 40))
    score = cross_fit(noise[:, splits.validated], task, splits).score
    assert score > task.truth.y.std()
