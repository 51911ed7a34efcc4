import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from pipelore.explaining.artifacts import artifacts_of
from pipelore.explaining.charts import Axis, calibration
from pipelore.explaining.wording import share
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.tasks.truth import Truth
from tests.metalearn.recommend.graphs import DEFAULT, RIVAL, add, evenly
from tests.samples import customers, task_of

MARKUP = "<img src=x onerror=alert(1)>"
QUICK = {"trials": 2, "restrictions": Restrictions(only="linear,lightgbm")}


def page_of(result):
    return BeautifulSoup(artifacts_of(result)["report.html"], "html.parser")


def test_it_explains_the_run_in_the_users_words_and_loads_nothing(run):
    frame = customers("multiclass").rename(columns={"spend": MARKUP}).replace({"low": MARKUP})
    result = run(task_of(frame.assign(row_id=range(200))), **QUICK)
    page = page_of(result)
    assert not page.select("img, script, link, [src], [href]")
    assert [row.td.text for row in page.select(".effects tr:not(.muted)")] == [MARKUP, "plan"]
    assert f"{result.record.score:.5g}" in page.select_one(".headline").text
    assert "'row_id' names rows" in page.select_one(".finding").text
    assert all(row.reason in page.select_one(".board").text for row in result.leaderboard)
    counts = {
        row.th.text: sum(int(cell.text.replace("·", "0")) for cell in row.select("td"))
        for row in page.select(".confusion tr")[1:]
    }
    assert counts == frame["y"].value_counts().to_dict()


@pytest.mark.parametrize(
    "y",
    [
        [0, 1] * 5,
        ["a"] * 10 + ["b"] * 10 + ["c"],
        [f"class {number % 30}" for number in range(120)],
        np.arange(20) * 1e-12,
        1e15 + np.arange(30.0),
    ],
)
def test_odd_tasks_have_a_report(run, y):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)), "y": y})
    page = page_of(run(task_of(frame), **QUICK))
    assert len(page.select("svg")) >= 2
    assert not any("nan" in str(drawing.select("circle")) for drawing in page.select("svg"))


def test_the_leaderboard_sets_the_expected_gain_beside_the_measured_one(run, store):
    add(store, evenly(21, 0.1, 0.3))
    add(store, {MARKUP: 0.2}, source="spring")
    result = run(task_of(customers("regression")), **QUICK)
    losses = {row.pipeline: row.score for row in result.leaderboard}
    page = page_of(result)
    [row] = [each for each in page.select(".board tr") if RIVAL in each.text]
    assert row.select_one(".expected").text.startswith("Expected gain +20% (+")
    assert row.select_one(".measured b").text == share(1 - losses[RIVAL] / losses[DEFAULT])
    cited = " ".join(row.select_one(".past div").text.split())
    assert cited == f"your {MARKUP}: 1st of 3, gain +20% (measured in the batch 'spring')"
    assert "LGBMRegressor(num_leaves=31, " in page.select_one(".board").text
    assert not page.select("img")


def test_a_leak_is_the_first_thing_on_the_page(run):
    frame = customers("regression").assign(invoice=lambda rows: 2 * rows["y"])
    first = page_of(run(task_of(frame), **QUICK)).select_one("section p")
    assert "Do not trust" in first.text
    assert "--drop invoice" in first.text


def test_an_axis_has_round_ticks():
    assert [text for _, text in Axis.over("", [0.812, 0.897]).ticks] == [
        "0.82",
        "0.84",
        "0.86",
        "0.88",
        "0.9",
    ]


def test_calibration_is_of_the_positive_class():
    said = np.repeat([0.1, 0.9], 15)
    chart = calibration(Truth(np.repeat([1, 0], 15), positive=0), np.c_[said, 1 - said])
    np.testing.assert_allclose(chart.line, [(0.1, 0), (0.9, 1)])
