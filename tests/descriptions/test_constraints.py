import pytest

from pipelore.descriptions.reading import read_constraints


@pytest.mark.parametrize(
    ("text", "budget", "latency"),
    [
        ("predict which customers churn, by F1, within 2 minutes and under 20 ms a row", 120, 20),
        ("predict which customers churn by F1 within 2 minutes", 120, None),
        ("predict which customers churn within 2 minutes and under 20 ms a row", 120, 20),
        ("Predict churn. Keep it under a minute.", 60, None),
        ("predict the price in 30 seconds", 30, None),
        ("predict the price, 5 min, <5ms", 300, 5),
        ("predict the price; you have half an hour", 1800, None),
        ("train for at most 1 hour 30 minutes", 5400, None),
        ("spend an hour and a half", 5400, None),
        ("budget: 1,5 h", 5400, None),
        ("predict churn with a 10-minute budget", 600, None),
        ("training must not take more than two hours", 7200, None),
        ("predict churn; latency below 0.5 s", None, 500),
        ("each prediction must take less than 2 seconds", None, 2000),
        ("predict churn at 3 ms per row", None, 3),
        ("predict which patients return within 48 hours, in 5 minutes", 300, None),
        ("predict whether the delivery arrives within 30 minutes", None, None),
        ("predict whether runners finish in under 4 hours", None, None),
        ("predict whether the latency is under 20 ms", None, None),
        ("predict readmission within 48 hours", None, None),
        ("predict the load in the next 15 minutes", None, None),
        ("predict the load 2 hours ahead from 10 minutes of readings", None, None),
        ("predict churn within 0 minutes", None, None),
    ],
)
def test_times_in_a_typed_sentence(text, budget, latency):
    read = read_constraints(text)
    assert (read.budget, read.max_latency) == (budget, latency)


def test_a_time_that_may_be_about_the_data_is_reported():
    read = read_constraints("predict which parcels arrive within 2 hours")
    assert read.budget is None
    assert "'2 hours' seems to be about the data" in read.reasons["unclear"]


PAGE = """# Harbour delays

Pilots board within 20 minutes. Interpretable charts help them. {}

## Code requirements

Training must finish within 9 hours.

## Efficiency prize

### Evaluation

The model must be explainable, and answer in under 200 ms per row.

## Data

- `wait` - latency of the radio, at most 50 ms
"""


def test_deadlines_platform_limits_and_columns_are_not_wishes():
    assert read_constraints(PAGE.format("Notebooks must train in under 2 hours.")).reasons == {}


def test_a_page_may_state_its_constraints():
    wishes = (
        "Training must finish within 10 minutes. Inference must take under 15 ms. "
        "The model has to be interpretable."
    )
    read = read_constraints(PAGE.format(wishes))
    assert (read.budget, read.max_latency, read.explainable) == (600, 15, True)
    assert "'Inference must take under 15 ms'" in read.reasons["max_latency"]


@pytest.mark.parametrize(
    ("words", "wanted"),
    [
        ("with an explainable model", True),
        ("no black box", True),
        ("with a model that I can explain", True),
        ("it need not be interpretable", False),
        ("explainability doesn't matter", False),
        ("I don't care about interpretability", False),
    ],
)
def test_explainability(words, wanted):
    assert read_constraints(f"predict who does not pay, {words}").explainable == wanted
