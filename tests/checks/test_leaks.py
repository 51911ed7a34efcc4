import numpy as np
import pandas as pd
import pytest

from pipelore.checks.leaks import leaks
from pipelore.checks.sample import Sample
from tests.samples import task_of


def named(frame, **options):
    return [name for each in leaks(Sample.of(task_of(frame, **options))) for name in each.columns]


@pytest.mark.parametrize("classes", [True, False])
def test_a_column_that_only_tells_groups_apart_is_no_leak(classes):
    random, patient = np.random.default_rng(0), np.arange(600) // 10
    height, level, noise = random.normal(size=(3, 60))[:, patient]
    y = level > 0 if classes else level
    frame = pd.DataFrame(
        {"patient": patient, "height": height, "x": random.normal(size=600), "y": y}
    )
    assert named(frame, group="patient") == []
    assert named(frame.assign(bill=y + noise / 30), group="patient") == ["bill"]


def test_the_date_of_a_series_is_no_leak_but_a_date_that_follows_the_target_is():
    random, days = np.random.default_rng(0), np.arange(400)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    frame = pd.DataFrame(
        {"on": dates, "x": random.normal(size=400), "y": days + random.normal(size=400)}
    )
    assert named(frame) == []
    assert named(frame.assign(week=days // 7), time="on") == []
    assert named(frame.sample(frac=1, random_state=0)) == ["on"]
