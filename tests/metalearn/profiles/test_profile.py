import math

import numpy as np
import pandas as pd
import pytest

from pipelore.metalearn.profiles.patterns import FOUND, PATTERNS, patterns_in
from pipelore.metalearn.profiles.profile import profile_of, profiled_record
from pipelore.metalearn.profiles.sample import draw_rows, draw_sample
from pipelore.tasks.splits import split
from tests.reviews import reviews
from tests.samples import customers, task_of


def numbers(rule, rows=900):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
    return frame.assign(y=rule(frame) + 0.2 * random.normal(size=rows))


def test_it_counts_what_pymfe_does_not():
    frame = customers()
    profile = profile_of(task_of(frame))
    assert profile["log_rows"] == pytest.approx(math.log(200), abs=1e-3)
    assert profile["missing_cells"] == pytest.approx(frame["age"].isna().sum() / 1_000)
    assert (profile["share_numeric"], profile["share_date"]) == (0.4, 0.2)
    assert {"mean_correlation", "mean_log_skew", "probe_trees"} <= profile.keys()


def test_it_is_repeatable_and_leaves_the_global_random_state_alone():
    before = np.random.get_state()[1].copy()
    assert profile_of(task_of(customers())) == profile_of(task_of(customers(), metric="f1"))
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize(
    ("rule", "shown", "not_shown"),
    [
        (lambda f: f.a + f.b, {"mostly-linear"}, {"non-linear", "noisy"}),
        (lambda f: f.a * f.b, {"non-linear", "interactions"}, {"mostly-linear"}),
        (lambda f: np.sin(3 * f.a), {"non-linear"}, {"interactions"}),
        (lambda f: 0 * f.a, {"noisy"}, {"easy"}),
        (lambda f: np.exp(2 * f.a), {"skewed-target"}, {"skewed-features"}),
    ],
)
def test_patterns_tell_tasks_apart(rule, shown, not_shown):
    patterns = set(profiled_record(task_of(numbers(rule))).patterns)
    assert shown <= patterns
    assert not not_shown & patterns


def test_every_pattern_reads_a_field_that_profiles_have():
    fields = {*profile_of(task_of(customers())), *profile_of(task_of(customers("regression")))}
    fields |= {*profile_of(task_of(reviews())), "share_image"}
    assert {each.field for each in PATTERNS if not each.field.startswith(FOUND)} <= fields
    assert patterns_in({}) == ()


def test_probes_are_validated_on_no_row_that_the_learner_is_scored_on():
    task = task_of(numbers(lambda f: f.a))
    sample, [first, *_] = draw_sample(task, draw_rows(task)), split(task, folds=3, seed=0).folds
    order_of = np.argsort
    assert (order_of(sample.validation.truth.y) == order_of(task.truth.y[first.validation])).all()


def test_probes_honour_groups():
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.normal(size=(60, 3)), columns=["a", "b", "y"])
    frame = people.loc[people.index.repeat(8)].reset_index(names="person")
    frame[["a", "b"]] += 0.001 * random.normal(size=(480, 2))
    assert profile_of(task_of(frame, drop=["person"]))["probe_neighbours"] < -1
    assert profile_of(task_of(frame, group="person"))["probe_neighbours"] > -0.1


@pytest.mark.parametrize(
    "columns",
    [
        {"x": range(100, 121), "y": ["a"] * 10 + ["b"] * 10 + ["c"]},
        {"x": [1.5, None] * 5, "y": [0, 0, 1, 1, 0] * 2},
        {"x": [1e300, -1e300, 3, 4] * 5, "z": np.arange(20.0) ** 2, "y": np.linspace(0, 1, 20)},
        {"x": [f"some words of line number {n}" for n in range(30)], "y": [0, 1] * 15},
        {"x": np.arange(30.0) ** 2, "y": np.arange(30.0) * 1e-200},
        {"x": np.arange(30.0) ** 2, "y": [0.0] * 29 + [2.5]},
    ],
)
@pytest.mark.filterwarnings("error")
def test_an_awkward_table_has_a_finite_profile(columns):
    frame = pd.DataFrame(columns)
    problem = "regression" if frame["y"].dtype == float else None
    profile = profile_of(task_of(frame, problem=problem))
    assert profile["log_rows"] == pytest.approx(math.log(len(frame)), abs=1e-3)
    assert all(map(math.isfinite, profile.values()))
