import math

import pytest
from msgspec import structs

from pipelore.metalearn.data.task_results import results_of
from pipelore.metalearn.recommend.costs import Costs
from tests.samples import PROTOCOL, outcome, regression_pipelines, task_record

PROFILE = {"log_columns": math.log(10)}
PIPELINES = regression_pipelines(2)
LINEAR_IN_ROWS, QUADRATIC_IN_ROWS = PIPELINES


def sized(rows):
    return structs.replace(PROTOCOL, rows=rows)


def timed(rows):
    protocol = sized(rows)
    seconds = {LINEAR_IN_ROWS: rows / 1_000, QUADRATIC_IN_ROWS: (rows / 1_000) ** 2}
    outcomes = [outcome("t", id, 1, protocol, fit_seconds=each) for id, each in seconds.items()]
    return results_of(task_record("t", PROFILE), "f", outcomes, {protocol.id: protocol})


def test_each_pipelines_growth_is_learned():
    costs = Costs([timed(round(200 * 1.2**step)) for step in range(30)], PIPELINES)
    seconds = costs.seconds(PROFILE, sized(8_000))
    assert seconds == pytest.approx([8, 64], rel=0.15)


def test_with_no_measurement_a_larger_table_is_still_expected_to_take_longer():
    small, large = (Costs([], PIPELINES).seconds(PROFILE, sized(rows)) for rows in (1_000, 100_000))
    assert all(10 < factor < 100 for factor in large / small)


@pytest.mark.parametrize(("killed_after", "is_news"), [(0.01, False), (500.0, True)])
def test_a_time_out_can_only_raise_an_estimate(killed_after, is_news):
    killed = outcome("t", LINEAR_IN_ROWS, 1, status="timeout", scores={}, fit_seconds=killed_after)
    task_results = results_of(task_record("t", PROFILE), "f", [killed], {PROTOCOL.id: PROTOCOL})
    before, after = (
        Costs(known, PIPELINES).seconds(PROFILE, PROTOCOL)[0] for known in ([], [task_results])
    )
    assert after > 10 * before if is_news else after == before
