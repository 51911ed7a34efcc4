import numpy as np
import pandas as pd
import pytest

from pipelore.tasks.case_tasks import task_for
from pipelore.tasks.cases import Case
from pipelore.tasks.shared_folds import stratified
from pipelore.tasks.sizing import splits_for
from pipelore.tasks.splits import split
from tests.samples import task_of
from tests.several import MIXED, labels, mixed, tasks_of


def validated(task, folds=5, seed=0):
    """The table's rows in each fold."""
    parts = split(task, folds=folds, seed=seed).folds
    return [set(task.row_numbers[each.validation]) for each in parts]


@pytest.mark.parametrize("folds", [1, 5])
def test_a_row_is_in_the_same_fold_for_every_target_that_has_it(folds):
    churned, amount, tier = tasks_of(mixed(), MIXED).tasks
    assert validated(churned, folds) == validated(tier, folds) != validated(tier, folds, seed=1)
    rows = set(amount.row_numbers)
    assert validated(amount, folds) == [each & rows for each in validated(churned, folds)]
    assert {len(each) for each in validated(churned, folds)} <= set(range(27, 34))


@pytest.mark.parametrize("seed", range(3))
def test_rare_labels_reach_every_fold(seed):
    random = np.random.default_rng(seed)
    strata = [(random.permutation(400) < count).astype(int) for count in (200, 5, 5, 7, 10, 40)]
    fold_of_row = stratified(strata, np.arange(400), 5, seed)
    for own in strata:
        assert np.bincount(fold_of_row, own).min() >= max(1, own.sum() // 5 - 1)


def test_shared_folds_are_another_protocol_than_a_targets_own():
    shared, alone = tasks_of(labels(), "ab").tasks[0], task_of(labels(), "a", drop=["b"])
    assert shared.id == alone.id
    assert split(shared, folds=5, seed=0).protocol.id != split(alone, folds=5, seed=0).protocol.id
    assert validated(shared) == validated(tasks_of(labels(), "ba").tasks[1])


@pytest.mark.parametrize("is_found", [False, True])
def test_groups_stay_together(is_found):
    frame = labels().assign(shop=[f"s{each // 8}" for each in range(200)])
    tasks = tasks_of(frame, "abc", group=None if is_found else "shop").tasks
    if is_found:
        tasks = [task_for(each, Case(kind="new_entities", columns=("shop",))) for each in tasks]
    assert validated(tasks[0]) == validated(tasks[2])
    assert sum(len({(row - 1) // 8 for row in each}) for each in validated(tasks[0])) == 25


def test_copies_stay_together():
    task = tasks_of(pd.concat([labels(100)] * 2, ignore_index=True), "ab").tasks[0]
    assert sum(len({row % 100 for row in each}) for each in validated(task)) == 100


def test_with_a_time_every_target_validates_on_the_same_later_rows():
    first, second = tasks_of(labels(), "ab", time="joined").tasks
    assert split(first, folds=3, seed=0).protocol.scheme == "time"
    assert validated(first, 3) == validated(second, 3)


def test_a_label_of_two_rows_can_be_trained_in_every_fold():
    for task in tasks_of(labels(shares=[0.5, *[0.01] * 6]), "abcdefg").tasks:
        for fold in split(task, folds=5, seed=0).folds:
            assert np.ptp(task.truth.y[fold.train])


def test_a_class_of_one_row_always_trains():
    frame = mixed()
    frame.loc[7, "tier"] = "alone"
    assert not any(8 in each for each in validated(tasks_of(frame, MIXED).tasks[2]))


@pytest.mark.parametrize(("budget", "folds"), [(60, 5), (0.1, 3)])
def test_all_targets_get_the_same_number_of_folds(budget, folds):
    tasks = tasks_of(mixed(), MIXED).tasks
    assert {len(splits_for(each, budget, 0).folds) for each in tasks} == {folds}
