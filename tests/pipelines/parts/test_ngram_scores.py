import numpy as np
import pandas as pd
import pytest

from pipelore.pipelines.operators.operator import Context
from pipelore.pipelines.operators.text import ngram_scores
from pipelore.tables.text_dtype import TEXT_DTYPE
from tests.reviews import reviews

RANDOM = np.random.default_rng(0)
AUTHORS = np.repeat(np.arange(60), 5)
NAMES = np.array(["".join(each) for each in RANDOM.choice(list("abcdefghijklmnop"), (60, 8))])
SIGNED = pd.DataFrame({"note": NAMES[AUTHORS]}, dtype=TEXT_DTYPE)
HABITS = RANDOM.normal(size=60)[AUTHORS]


def scores(frame, y, **related):
    step = ngram_scores.make(Context(classify=False, seed=0))
    return step.fit_transform(frame, y, **related).iloc[:, -1].to_numpy()


@pytest.mark.parametrize("related", ["groups", "times"])
def test_a_row_learns_nothing_from_its_own_group_or_moment(related):
    assert np.corrcoef(scores(SIGNED, HABITS), HABITS)[0, 1] > 0.9
    assert np.corrcoef(scores(SIGNED, HABITS, **{related: AUTHORS}), HABITS)[0, 1] < 0.3


def test_a_row_learns_nothing_from_its_own_target():
    noise = RANDOM.normal(size=240)
    assert abs(np.corrcoef(scores(reviews()[["review"]], noise), noise)[0, 1]) < 0.2
