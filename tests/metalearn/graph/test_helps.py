import numpy as np
import pytest

from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from pipelore.metalearn.data.screening_summary import summary_of
from pipelore.metalearn.graph.derived_edges import derive
from pipelore.metalearn.graph.forgetting import forget_task
from pipelore.metalearn.graph.helps import helps_in
from pipelore.metalearn.profiles.patterns import LEAKY
from tests.kg.samples import FOLDS, column, feature, screening, table, task

COLUMNS = (column("debt", amount=1.0),)


def won_by(winner, loser):
    """Of 20 features, 5 are of the winner's recipe, and one of those is kept."""
    return (
        feature(winner, 0),
        feature(winner, 0, kept=False, stands_for=4.0),
        feature(loser, 0, kept=False, stands_for=15.0),
    )


def summary(name, features, family=None, columns=COLUMNS, **changes):
    screened = screening(name, columns=columns, features=features)
    return summary_of(screened, task(name, **changes), table(family=family or name), FOLDS)


def by_recipe(summaries):
    return {each.recipe: each for each in helps_in(summaries)}


def test_lift_allows_for_the_losers_that_were_not_stored():
    found = by_recipe([summary(name, won_by("ratio", "total")) for name in "abcde"])
    assert (found["ratio"].lift, found["ratio"].concept, found["ratio"].tasks) == (4, "amount", 5)
    # Only 3.75 totals were expected to be kept, so seeing none is weak evidence.
    assert (found["total"].lift, found["total"].interval) == (0, (0, 0.98))


def test_a_family_counts_once_however_many_tasks_it_has():
    others = [summary(name, won_by("ratio", "total")) for name in "abcd"]
    copies = [summary(f"copy {n}", won_by("total", "ratio"), "copies") for n in range(30)]
    one, many = (by_recipe(others + copies[:count])["ratio"] for count in (1, 30))
    assert (one.lift, one.interval, one.families) == (many.lift, many.interval, many.families)
    assert (one.tasks, many.tasks) == (5, 34)


def test_leaks_and_screenings_that_kept_nothing_are_no_evidence():
    summaries = [summary(name, won_by("ratio", "total")) for name in "abcd"]
    summaries += [
        summary("leaky", won_by("ratio", "total"), patterns=(LEAKY,)),
        summary("fruitless", won_by("ratio", "total")[1:]),
        summary("empty", ()),
    ]
    assert by_recipe(summaries) == {}


@pytest.mark.parametrize("plain", [column("debt"), column("debt", amount=0.0)])
def test_columns_without_a_concept_give_no_edge(plain):
    assert by_recipe([summary(n, won_by("a", "b"), columns=(plain,)) for n in "abcde"]) == {}


def test_intervals_mostly_hold_one_where_chance_decides():
    random = np.random.default_rng(0)

    def by_chance():
        kept = [feature(f"r{n}", 0) for n in random.integers(100, size=20)]
        lost = random.integers(100, size=100)
        return (*kept, *(feature(f"r{n}", 0, kept=False, stands_for=20.0) for n in lost))

    found = by_recipe([summary(str(n), by_chance()) for n in range(80)]).values()
    assert np.mean([each.lift for each in found]) == pytest.approx(1, abs=0.1)
    assert 88 <= sum(each.interval[0] <= 1 <= each.interval[1] for each in found) < len(found)


def test_the_edges_follow_the_screenings(graph_location):
    with open_store(graph_location) as store:
        store.write(
            Batch(
                tables=[table(name, family=name) for name in "abcde"],
                tasks=[task(name, table=name) for name in "abcde"],
                protocols=[FOLDS],
                screenings=[
                    screening(name, columns=COLUMNS, features=won_by("ratio", "total"))
                    for name in "abcde"
                ],
            )
        )
        derive(store)
        assert [(each.recipe, each.lift) for each in store.helps()] == [("ratio", 4), ("total", 0)]
        forget_task(store, "a")
        assert store.helps() == []
