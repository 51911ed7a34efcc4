import msgspec

from pipelore.features.feature import Feature
from pipelore.features.sets import FeatureSets

A, B, C = (Feature("frequency", (Feature("weekday", (name,)),)) for name in "abc")
KEPT = [{A: 0.1, B: 0.5}, {A: 0.3}, {A: 0.2, C: 0.1}, {C: 0.1}]


def test_each_fold_has_its_own_and_a_refit_has_those_that_most_folds_chose():
    sets = FeatureSets.of(KEPT, is_ordered=False)
    assert [sets.for_fold(number) for number in range(4)] == list(map(tuple, KEPT))
    assert sets.for_fold(None) == (A, C)
    assert msgspec.json.decode(msgspec.json.encode(sets), type=FeatureSets) == sets


def test_only_the_features_of_a_models_own_fits_are_in_use():
    sets = FeatureSets.of(KEPT, is_ordered=False)
    assert list(sets.in_use(4, has_refit=True).items()) == [(B, 0.5), (A, 0.2), (C, 0.1)]
    assert list(sets.in_use(0, has_refit=True)) == [A, C]
    assert list(sets.in_use(1, has_refit=False)) == [B, A]


def test_in_time_the_latest_fold_decides():
    sets = FeatureSets.of(KEPT, is_ordered=True)
    assert sets.for_fold(None) == tuple(sets.in_use(1, has_refit=False)) == (C,)


def test_no_fold_need_keep_any():
    assert FeatureSets.of([{}, {}], is_ordered=False).for_fold(None) == ()
