import math
from dataclasses import replace

import pytest

from tests.metalearn.recommend.graphs import DEFAULT, RIVAL, add, add_claims, context_of, evenly


def gain_of(store, **options):
    return context_of(store, **options).expected_gain(RIVAL)


def test_it_is_the_median_of_the_measured_gains_within_about_their_middle_four_fifths(store):
    add(store, evenly(101, -0.1, 0.3))
    gain = gain_of(store)
    assert gain.share == pytest.approx(0.1, abs=0.002)
    assert gain.share_range == pytest.approx((-0.06, 0.26), abs=0.015)
    assert (gain.tasks, gain.earlier_versions) == (101, 0)


def test_a_family_counts_once(store):
    add(store, evenly(21, 0.0, 0.1))
    add(store, {f"copy {n}": 0.6 for n in range(40)}, family="copies")
    assert gain_of(store).share == pytest.approx(0.05, abs=0.005)


def test_claims_are_not_measurements(store):
    add(store, evenly(21, 0.0, 0.1))
    before = gain_of(store)
    add_claims(store, "last year", 0.9, family="ours")
    for number in range(10):
        add_claims(store, f"logged {number}", 0.9)
    assert gain_of(store) == before


def test_it_says_nothing_without_enough_evidence(store):
    assert gain_of(store) is None
    add(store, evenly(3, 0.1, 0.2))
    add(store, {f"copy {n}": 0.1 for n in range(20)}, family="copies")
    assert gain_of(store) is None


def test_it_says_nothing_of_the_default_or_by_a_metric_that_no_task_measured(store):
    add(store, evenly(21, 0.0, 0.1))
    assert context_of(store).expected_gain(DEFAULT) is None
    assert gain_of(store, metric="mae") is None


@pytest.mark.parametrize("measured", [0.4, -0.3])
def test_an_earlier_version_outweighs_all_other_tasks(store, measured):
    add(store, evenly(41, 0.0, 0.1))
    add(store, {"last year": measured}, source="run", family="ours")
    gain = gain_of(store)
    assert abs(gain.share - measured) < abs(gain.share - 0.05) / 2
    assert gain.share_range[0] < measured < gain.share_range[1]
    assert gain.earlier_versions == 1


def test_an_earlier_version_alone_is_enough_and_gives_the_metrics_terms(store):
    add(store, {"last year": 0.2}, source="run", family="ours", default=50.0)
    gain = gain_of(store)
    assert 0.1 < gain.share <= 0.2
    assert gain.score_change == pytest.approx(-50 * gain.share, rel=0.01)
    assert gain.score_change_range[0] < -10 < gain.score_change_range[1]


def test_versions_that_disagree_widen_the_range(store):
    add(store, {"2021": 0.1, "2022": 0.1}, source="run", family="ours")
    low, high = gain_of(store).share_range
    add(store, {"2023": -0.3, "2024": 0.4}, source="run", family="ours")
    wider = gain_of(store).share_range
    assert wider[0] < low < high < wider[1]


def test_plain_tables_say_nothing_of_a_table_of_text(store):
    add(store, evenly(21, 0.0, 0.1))
    assert gain_of(store, profile={"share_text": 1.0}) is None


def test_the_probes_turn_a_gain_into_the_metrics_terms(store):
    """On every past task, the default leaves as much unexplained as the probe does."""
    for number in range(40):
        name, probe = f"public {number}", -0.05 * number
        add(store, {name: 0.1}, profiles={name: {"probe_trees": probe}}, default=math.exp(probe))
    context = context_of(store, profile={"probe_trees": math.log(0.5)})
    assert context.expected_gain(RIVAL).score_change is None
    in_euros = replace(context, target_spread=300.0).expected_gain(RIVAL)
    assert in_euros.score_change == pytest.approx(-0.1 * 150, rel=0.05)
    in_r2 = gain_of(store, metric="r2", profile={"probe_trees": math.log(0.5)})
    assert in_r2.score_change == pytest.approx(0.25 * (1 - 0.9**2), rel=0.1)
