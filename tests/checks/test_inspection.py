import numpy as np
import pandas as pd
import pytest

from pipelore.checks.inspection import inspect
from pipelore.checks.sample import Sample
from pipelore.metalearn.profiles.profile import profiled_record
from tests.samples import customers, task_of

PROBLEMS = "binary", "multiclass", "regression"
NOISE = np.random.default_rng(1).normal(size=600)


def found(frame, **options):
    return {each.kind: each for each in inspect(Sample.of(task_of(frame, **options)))}


def noisy(problem):
    """No feature is as strong as a leak."""
    frame = customers(problem, 600)
    return frame.assign(spend=frame["spend"] + NOISE)


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_sound_table_has_no_finding(problem):
    assert found(customers(problem, 600)) == {}
    assert found(customers(problem, 600), time="joined") == {}


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("how", ["values", "gaps"])
def test_a_leak_is_named_with_the_option_that_removes_it(problem, how):
    frame = noisy(problem)
    codes = pd.factorize(frame["y"], sort=True)[0]
    by_gaps = np.where(codes > 0.7 * codes.max(), NOISE[::-1], np.nan)
    frame["paid out"] = np.sqrt(codes) if how == "values" else by_gaps
    leak = found(frame)["leak"]
    assert leak.columns == ("paid out",)
    assert "--drop 'paid out'" in leak.action
    assert "leaky" in profiled_record(task_of(frame)).patterns
    assert found(frame, drop=["paid out"]) == {}


def test_many_strong_columns_are_an_easy_task_and_no_leak():
    random, y = np.random.default_rng(0), np.arange(600) % 2
    frame = pd.DataFrame({name: 4 * y + random.normal(size=600) for name in "abcdef"})
    assert "leak" not in found(frame.assign(y=y))


def test_copies_are_listed_by_their_rows_in_the_table():
    frame = customers(rows=300)
    frame = pd.concat(
        [frame, frame[:5], frame[5:6].assign(y="no" if frame.y[5] == "yes" else "yes")]
    )
    frame.iloc[100, -1] = None  # a row that is left out keeps its number
    copies = found(frame)["duplicates"]
    assert copies.rows == (301, 302, 303, 304, 305, 306)
    assert copies.evidence == {"copies": 6, "conflicts": 1}


def test_gaps_that_predict_are_told_from_gaps_that_do_not():
    frame, chance = noisy("binary"), np.random.default_rng(2).random(600)
    telling = frame.assign(income=np.where(chance < 0.2 + 0.4 * (frame.y == "yes"), np.nan, NOISE))
    idle = frame.assign(income=np.where(chance < 0.4, np.nan, NOISE))
    assert list(found(telling)["missing"].evidence) == ["explained"]
    assert found(idle)["missing"].evidence["share"] == pytest.approx(0.4, abs=0.05)
    assert "informative-missing" in profiled_record(task_of(telling)).patterns
    assert "informative-missing" not in profiled_record(task_of(idle)).patterns


def test_a_small_class_and_one_too_rare_to_learn():
    frame = noisy("binary").assign(y=["rare"] * 30 + ["usual"] * 570)
    assert found(frame)["imbalance"].evidence == {"rarest_share": 0.05}
    assert "balanced_accuracy" in found(frame, metric="accuracy")["imbalance"].action
    frame.loc[[3, 4], "y"] = "odd"
    assert found(frame)["imbalance"].rows == (4, 5)
    assert "rare-classes" in profiled_record(task_of(frame)).patterns


def test_an_identifier_is_reported_unless_it_has_a_role():
    frame = customers().assign(row_id=range(200))
    assert found(frame)["identifier"].columns == ("row_id",)
    assert found(frame, group="row_id") == {}


def test_a_trend_in_time_is_no_leak():
    frame = customers("regression").assign(day=1_000 + np.arange(200))
    frame["y"] = 3 * frame["day"] + frame["spend"]

    def leaks(**options):
        return [
            each.columns
            for each in inspect(Sample.of(task_of(frame, **options)))
            if each.kind == "leak"
        ]

    assert (leaks(), leaks(time="day")) == ([("day",)], [])
