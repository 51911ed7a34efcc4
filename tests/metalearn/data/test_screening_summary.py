import numpy as np
from msgspec import structs

from pipelore.kg.records import Batch
from pipelore.metalearn.data import results_cache
from pipelore.metalearn.data.results_cache import cached_results
from pipelore.metalearn.data.screening_summary import (
    feature_key,
    places_of,
    recoded,
    summary_of,
    tally_places,
)
from pipelore.metalearn.profiles.patterns import LEAKY
from tests.kg.samples import FOLDS, column, feature, groundwork, screening, table, task, whole_graph

COLUMNS = (
    column("Debt ", amount=1.0),
    column("ZIP", amount=0.5, place=1.0),
    column("weekday of sale", "weekday", cycle=1.0),
)
FEATURES = (
    feature("total", 1, 0, 2),
    feature("ratio", 0, 1, setting=7),
    feature("ratio", 0, 2, kept=False, gain=-1e300, stands_for=4.0),
)


def summary(features=FEATURES, **changes):
    return summary_of(
        screening(columns=COLUMNS, features=features), task(**changes), table(), FOLDS
    )


def plain(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return list(map(plain, structs.astuple(value))) if hasattr(value, "recipes") else value


def summed_tallies(summaries, recipes, concepts, weights=None):
    """The numbers screened and kept, each as [recipes, 2, concepts]. Other names are left out."""
    shape = len(recipes), 2, len(concepts)
    # A spare last place takes the names that were not asked for.
    screened, kept = np.zeros((2, np.prod(shape) + 1))
    codes = places_of(recipes), places_of(concepts)
    factors = np.ones(len(summaries)) if weights is None else weights
    for each, factor in zip(summaries, factors, strict=True):
        places = tally_places([each.tallies], *codes)
        screened[places] += factor * each.tallies.screened
        kept[places] += factor * each.tallies.kept
    return screened[:-1].reshape(shape), kept[:-1].reshape(shape)


def test_codes_in_their_own_names_are_joined_under_common_ones():
    codes = [np.array(each, np.int32) for each in ([1, 0, 1], [], [0, 1])]
    names = [("a", "b"), ("c",), ("unknown", "a")]
    assert recoded(codes, names, {"b": 0, "a": 1}).tolist() == [0, 1, 0, -1, 1]
    assert recoded([], [], {"a": 0}).tolist() == []


def test_a_summary_has_an_entry_per_feature():
    found = summary()
    assert found.columns == ("debt", "zip", "weekday of sale")
    assert found.concepts == {"amount": 0.75, "place": 0.5}
    assert [found.recipes[code] for code in found.recipe] == ["total", "ratio", "ratio"]
    assert (found.first.tolist(), found.second.tolist()) == ([1, 0, 0], [2, 1, 2])
    assert found.gain.tolist() == [0.25, 0.25, -1]
    assert found.stands_for[~found.kept].tolist() == [4]
    assert found.key[1] == feature_key("ratio", 7, ["zip", "debt"])
    assert (found.family, found.has_groups, found.is_leak_free) == ("credit", False, True)
    other = summary(group="zip", patterns=(LEAKY,))
    assert (other.has_groups, other.is_leak_free) == (True, False)


def test_keys_tell_recipes_settings_and_names_apart():
    asked = [("a", 0, ["x", "y"]), ("b", 0, ["x", "y"]), ("a", 1, ["x", "y"]), ("a", 0, ["xy"])]
    assert len({feature_key(*each) for each in asked}) == len(asked)


def test_tallies_are_summed_under_the_names_that_are_asked_for():
    names = ["ratio", "unused", "total"], ["cycle", "amount"]
    screened, kept = summed_tallies(
        [summary(), summary(FEATURES[:1]), summary(())], *names, [1, 2, 5]
    )
    assert screened.tolist() == [[[0, 5], [4, 0.5]], [[0, 0], [0, 0]], [[0, 1.5], [1.5, 1.5]]]
    assert kept.tolist() == [[[0, 1], [0, 0.5]], [[0, 0], [0, 0]], [[0, 1.5], [1.5, 1.5]]]
    assert not np.any(summed_tallies([], *names))


def test_summaries_come_back_exactly_from_the_cache_file(store, monkeypatch):
    store.write(structs.replace(groundwork(), screenings=whole_graph().screenings))
    fresh = cached_results(store).screenings
    monkeypatch.setattr(store, "screenings", None)
    assert [each.task for each in fresh] == ["default", "price"]
    assert list(map(plain, cached_results(store).screenings)) == list(map(plain, fresh))


def test_only_changed_tasks_are_summarised_again(store, monkeypatch):
    store.write(structs.replace(groundwork(), screenings=[screening(), screening("price")]))
    cached_results(store)
    read = []
    monkeypatch.setattr(
        results_cache, "summary_of", lambda *given: read.append(given[0].task) or summary_of(*given)
    )
    store.write(Batch(screenings=[screening(gain=0.5)]))
    assert [each.total_gain for each in cached_results(store).screenings] == [0.5, 0.125]
    store.forget("default")
    assert [each.task for each in cached_results(store).screenings] == ["price"]
    assert read == ["default"]
