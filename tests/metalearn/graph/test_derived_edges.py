import numpy as np
import pytest
from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.graph.derived_edges import SIMILAR_TASKS, derive
from pipelore.metalearn.graph.forgetting import forget_task
from tests.samples import solved


def tasks(numbers):
    """LightGBM, a linear model and a kernel. The linear model wins where the table is wide."""
    losses = {f"t{n:02}": [2, 1, 3] if n % 2 else [1, 2, 3] for n in numbers}
    batch = solved(losses, {f"t{n:02}": {"log_rows": 5 + 0.01 * n**2} for n in numbers})
    batch.tasks = [
        structs.replace(task, patterns=("wide",) * (n % 2))
        for n, task in zip(numbers, batch.tasks, strict=True)
    ]
    return batch


def test_suits_says_which_algorithm_gains_by_a_pattern(graph_location):
    with open_store(graph_location) as store:
        store.write(tasks(range(12)))
        derive(store)
        lifts = {(suit.algorithm, suit.pattern): suit.lift for suit in store.suits()}
        assert lifts == {("linear", "wide"): 1, ("lightgbm", "wide"): -1, ("kernel", "wide"): 0}
        assert {(suit.tasks, suit.families) for suit in store.suits()} == {(6, 6)}


def test_copies_within_a_family_do_not_count_as_more_evidence(store):
    batch = tasks(range(12))
    batch.tables = [
        structs.replace(table, family=f"{n % 4}") for n, table in enumerate(batch.tables)
    ]
    store.write(batch)
    derive(store)
    assert store.suits() == []


def test_similar_tasks_are_the_same_however_the_graph_grew(store, tmp_path):
    for number in np.random.default_rng(0).permutation(12).tolist():
        store.write(tasks([number]))
        derive(store)
    with open_store(tmp_path / "at once.db") as other:
        other.write(tasks(range(12)))
        derive(other)
        assert store.similar() == other.similar()
    assert list(store.similar()["t00"]) == ["t01", "t02", "t03", "t04", "t05"]


def test_forgetting_updates_the_results_cache_and_the_derived_edges(store):
    store.write(tasks(range(12)))
    derive(store)
    assert forget_task(store, "t01").outcomes == 3
    assert "t01" not in {each.task for each in cached_results(store).past_results}
    assert {suit.tasks for suit in store.suits()} == {5}
    assert all(len(e) == SIMILAR_TASKS and "t01" not in e for e in store.similar().values())


def test_a_task_to_forget_must_be_named_unambiguously(store):
    batch = tasks(range(2))
    store.write(batch)
    store.write(Batch(tasks=[structs.replace(task, name="churn:y") for task in batch.tasks]))
    with pytest.raises(PipeloreError, match="2 tasks are named 'churn:y'"):
        forget_task(store, "churn:y")
    with pytest.raises(PipeloreError, match="Did you mean 'churn:y'"):
        forget_task(store, "churn")
    assert store.stats().tasks == 2
