"""Which validation the rows to be predicted call for."""

import numpy as np
import pandas as pd
import pytest

from pipelore.checks.comparison import compared_rows
from pipelore.checks.drift import drift_in
from pipelore.checks.sample import Sample
from pipelore.tasks.splits import split
from tests.related_rows import daily_sales, visits
from tests.samples import task_of


def compared(frame, is_test, *, lacking=(), **options):
    """The comparison, and the task as it is arranged for it."""
    task = task_of(frame[~is_test].reset_index(drop=True), **options)
    rows = compared_rows([task], frame[is_test].drop(columns=["y", *lacking]))
    return rows.comparison, rows.arrange(task)


def at_random(frame, share=0.25, seed=0):
    return np.random.default_rng(seed).random(len(frame)) < share


def last(frame, share=0.25):
    return np.arange(len(frame)) >= (1 - share) * len(frame)


def independent(rows=600):
    random = np.random.default_rng(0)
    age, x = random.integers(20, 70, rows), random.normal(size=rows)
    colour = random.choice(["red", "green", "blue"], rows)
    return pd.DataFrame({"age": age, "x": x, "colour": colour, "y": x + age / 20})


def sales_of_stores(days=120, stores=10):
    random = np.random.default_rng(0)
    day, store = np.divmod(np.arange(days * stores), stores)
    return pd.DataFrame(
        {
            "when": pd.Timestamp("2023-01-01") + pd.to_timedelta(day, "D"),
            "store": [f"s{each}" for each in store],
            "x": random.normal(size=len(day)),
            "y": store + random.normal(size=len(day)),
        }
    )


@pytest.mark.parametrize("frame", [independent(), daily_sales(), visits(), sales_of_stores()])
@pytest.mark.parametrize("share", [0.02, 0.25, 0.7])
def test_a_random_part_is_alike_and_gets_the_plain_folds(frame, share):
    is_test = at_random(frame, share)
    found, task = compared(frame, is_test)
    assert (found.kind, found.cases, found.unknown) == ("alike", (), ())
    assert task.id == task_of(frame[~is_test].reset_index(drop=True)).id
    assert task.groups is None
    assert task.times is None


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("id", np.arange(600)),
        ("number", np.arange(5_000, 5_600)),
        ("number", np.arange(1_500, 2_100)),
        ("number", 1_500_000_000 + np.arange(600)),
        ("number", 10_000 + np.cumsum(1 + np.arange(600) % 3)),
        ("code", [f"r{each:04}" for each in range(600)]),
    ],
)
def test_a_row_id_that_continues_is_neither_time_nor_entity(name, ids):
    frame = independent().assign(**{name: ids})
    assert compared(frame, last(frame))[0].kind == "alike"


@pytest.mark.parametrize(
    "spelt",
    [
        lambda when: {"when": when},
        lambda when: {"when": when.dt.strftime("%d.%m.%Y")},
        lambda when: {"stamp": (when - pd.Timestamp(0)) // pd.Timedelta(seconds=1)},
        lambda when: {"a": when.dt.year, "b": when.dt.month, "c": when.dt.day},
        lambda when: {"week_number": np.arange(len(when)) // 7},
        lambda when: {"day": np.arange(len(when))},
    ],
)
def test_later_rows_are_validated_on_later_periods(spelt):
    sales = daily_sales()
    time = spelt(sales.pop("when"))
    found, task = compared(sales.assign(**time), last(sales))
    assert (found.kind, found.columns) == ("later_rows", tuple(time))
    for fold in split(task, folds=3, seed=0).folds:
        assert fold.train.max() < fold.validation.min()


def test_a_stray_or_missing_date_hides_no_later_rows_and_costs_no_row():
    sales = daily_sales()
    sales.loc[3, "when"], sales.loc[5, "when"] = pd.Timestamp("2099-12-31"), pd.NaT
    found, task = compared(sales, last(sales))
    assert (found.kind, task.rows) == ("later_rows", 300)


def test_the_last_rows_of_each_entity_count_as_later():
    frame = visits("regression")
    start = np.repeat(np.random.default_rng(0).integers(0, 900, 70), 8)
    visit = np.tile(np.arange(8), 70)
    frame["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(start + 30 * visit, "D")
    found, _ = compared(frame, visit == 7)
    assert found.kind == "later_rows"
    assert "within each 'who'" in found.reason


def test_the_last_days_of_each_month_get_blocks_of_that_length():
    sales = sales_of_stores(days=365, stores=3)
    is_test = (sales["when"].dt.day > 20).to_numpy()
    found, task = compared(sales, is_test)
    assert (found.kind, found.columns) == ("time_blocks", ("when",))
    days = sales["when"][~is_test].groupby(task.groups)
    assert len(days) == 24
    assert set((days.max() - days.min()).dt.days) == {9}
    assert "when" in task.features


def test_new_entities_are_held_out_whole_and_their_key_is_not_read():
    frame = visits()
    found, task = compared(frame, last(frame))
    assert (found.kind, found.columns, task.group) == ("new_entities", ("who",), "who")
    assert list(task.features) == ["height", "dose"]
    for fold in split(task, folds=3, seed=0).folds:
        assert not set(frame["who"][fold.train]) & set(frame["who"][fold.validation])


def test_entities_are_found_by_a_number_a_dropped_key_or_their_features_alone():
    frame = visits("regression")
    numbered = frame.assign(who=frame["who"].str[1:].astype(int)).drop(columns="height")
    assert compared(numbered, last(frame))[0].columns == ("who",)
    assert compared(frame, last(frame), drop=["who"])[0].columns == ("who",)
    assert compared(frame.drop(columns="who"), last(frame))[0].columns == ("height",)


def test_a_mixture_of_new_and_known_entities_is_imitated_in_proportion():
    frame = visits(entities=200)
    found, task = compared(frame, last(frame, 0.1) | at_random(frame, 0.15))
    assert (found.kind, found.cases) == ("mixed", ())
    who = task.features["who"].to_numpy()
    folds = split(task, folds=5, seed=0).folds
    new = np.concatenate([~np.isin(who[each.validation], who[each.train]) for each in folds])
    assert new.mean() == pytest.approx(0.1 / (0.1 + 0.9 * 0.15), abs=0.06)


def test_rows_that_are_partly_later_get_both_scores():
    sales = sales_of_stores()
    found, task = compared(sales, last(sales, 0.1) | at_random(sales, 0.15))
    assert (found.kind, [case.kind for case in found.cases]) == ("mixed", ["later_rows"])
    assert task.times is None


def test_later_rows_of_entities_that_are_all_new_hold_out_entities():
    sales = sales_of_stores()
    sales.loc[last(sales), "store"] += " new"
    found, task = compared(sales, last(sales))
    assert "store" in found.columns
    assert task.group == "store"


def test_what_the_user_chose_prevails():
    sales = sales_of_stores()
    found, task = compared(sales, last(sales), group="store")
    assert (found.kind, task.group, task.time) == ("given", "store", None)
    assert compared(sales, last(sales), time="none")[1].times is None
    assert compared(visits(), last(visits()), group="none")[1].groups is None


def test_a_difference_that_the_users_folds_ignore_is_pointed_out():
    sales = sales_of_stores()
    assert "later by 'when', but" in compared(sales, last(sales), group="store")[0].reason
    assert "whatever" in compared(sales, last(sales), time="when")[0].reason
    is_new = sales["store"].isin(["s1", "s2"])
    assert "a new 'store', but" in compared(sales, is_new, time="when")[0].reason
    assert "whatever" in compared(sales, is_new, group="store")[0].reason


def test_the_year_after_the_only_one_is_later_though_no_folds_imitate_it():
    frame = independent().assign(year=lambda f: 2020 + last(f))
    found, task = compared(frame, last(frame))
    assert (found.kind, found.columns, task.times) == ("later_rows", ("year",), None)
    assert "may be optimistic" in found.reason


def test_rows_that_lack_the_key_leave_the_question_open():
    frame = visits("regression").drop(columns="height")
    found, task = compared(frame, last(frame), lacking=["who"])
    assert (found.unknown, task.options.group, task.options.time) == (("group",), None, "none")


def test_folds_that_the_training_rows_cannot_fill_are_not_chosen():
    sales = daily_sales().assign(y=lambda frame: frame.index % 250 > 200)
    found, task = compared(sales, sales.index >= 240)
    assert task.times is None
    assert "may be optimistic" in found.reason


@pytest.mark.parametrize(
    "change", [{"age": lambda f: f["age"] + 40}, {"colour": lambda f: f["colour"] + "ish"}]
)
def test_a_measurement_or_a_label_that_has_changed_is_drift_and_no_entity(change):
    frame = independent()
    task = task_of(frame[:400])
    rows = compared_rows([task], frame[400:].assign(**change))
    [finding] = drift_in(rows, Sample.of(rows.arrange(task)))
    assert (rows.comparison.kind, finding.kind, finding.columns) == ("alike", "drift", (*change,))


def test_the_time_of_later_rows_is_no_drift():
    sales = sales_of_stores()
    task = task_of(sales[:900])
    rows = compared_rows([task], sales[900:])
    assert drift_in(rows, Sample.of(rows.arrange(task))) == []


@pytest.mark.parametrize("name", ["time_on_site", "response_time"])
def test_a_duration_in_another_unit_is_no_time(name):
    frame = independent()
    frame[name] = np.random.default_rng(1).uniform(1, 9, 600) * np.where(last(frame), 60, 1)
    assert compared(frame, last(frame))[0].kind == "alike"
