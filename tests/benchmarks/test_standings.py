import pandas as pd

from benchmarks.derived_features import SYSTEMS
from benchmarks.standings import Target, standing


def row_for(ours, theirs):
    rows = [
        {"task": task, "kind": "raw", "system": system, "loss": loss}
        for system, losses in (("pipelore", ours), ("openfe", theirs))
        for task, loss in enumerate(losses)
    ]
    target = Target("raw", "pipelore", "openfe", better=0.7, ratio=0.95)
    return standing(target, SYSTEMS, pd.DataFrame(rows)).strip("| ").split(" | ")[2:]


def test_wins_and_the_geometric_mean_are_judged_against_the_target():
    assert row_for([1, 1, 1, 2], [2, 2, 8, 1]) == [
        "3, or 75%",
        "0.500",
        "1, or 25%",
        "better on 70%: met; ratio 0.95: met",
    ]


def test_a_missing_result_is_never_a_win_and_two_perfect_scores_are_a_draw():
    assert row_for([1, 1, None, 0], [4, None, 1, 0]) == [
        "1, or 25%",
        "0.500",
        "2, or 50%",
        "better on 70%: missed; ratio 0.95: met",
    ]
