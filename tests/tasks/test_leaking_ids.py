import numpy as np
import pandas as pd
import pytest

from pipelore.tasks.leaking_ids import gives_away

ROWS = 1_000
NUMBERS = pd.Series(np.arange(ROWS))
SORTED = (NUMBERS >= 700).to_numpy(dtype=int)


@pytest.mark.parametrize("spelt", [float, "C-{:05}".format, "x{}".format])
def test_ids_in_the_order_of_the_target_give_it_away(spelt):
    assert gives_away(NUMBERS.map(spelt), SORTED, classify=True)
    assert not gives_away(NUMBERS.sample(frac=1, random_state=1).map(spelt), SORTED, classify=True)


@pytest.mark.parametrize("classify", [True, False])
def test_so_does_a_weak_trend(classify):
    y = NUMBERS.to_numpy() / ROWS + np.random.default_rng(0).normal(0, 0.55, ROWS)
    assert gives_away(NUMBERS, (y > 0.5).astype(int) if classify else y, classify=classify)


def test_names_in_a_sorted_table_do_not_unless_they_begin_with_the_target():
    letters = np.random.default_rng(0).choice(list("abcdefgh"), (ROWS, 8))
    names = pd.Series(map("".join, letters))
    assert not gives_away(names, SORTED, classify=True)
    assert not gives_away(names + "1", SORTED, classify=True)
    assert gives_away(np.where(SORTED, "spam_", "ham_") + names, SORTED, classify=True)


@pytest.mark.parametrize("rows", [12, 70, 300, 3_000])
def test_chance_hardly_ever_does(rows):
    random, ids = np.random.default_rng(0), pd.Series(np.arange(rows))
    targets = [random.normal(size=rows) for _ in range(40)]
    alarms = [gives_away(ids, y, classify=False) for y in targets]
    alarms += [
        gives_away(ids, (y > cut).astype(int), classify=True) for y in targets for cut in (0, 1.3)
    ]
    assert sum(alarms) <= 1


@pytest.mark.parametrize(
    "start", ["9" * 25, "x" + "9" * 25, "9" * 400, "x" + "7" * 5_000, "1e", "é٣"], ids=len
)
def test_any_text_can_be_an_id(start):
    ids = pd.Series([None, "", *(f"{start}{n * 37 % 198}" for n in range(198))], dtype="str")
    assert not gives_away(ids, np.random.default_rng(0).integers(2, size=200), classify=True)
