import numpy as np
import pandas as pd
import pytest

from pipelore.metalearn.profiles.profile import profile_of, profiled_record
from tests.reviews import reviews
from tests.samples import customers, task_of


def test_a_table_without_text_or_pictures_has_none_of_their_fields():
    fields = profile_of(task_of(customers()))
    assert [name for name in fields if any(w in name for w in ("text", "image", "pi"))] == [
        "share_text"
    ]


def test_the_probe_measures_what_words_add_to_the_other_columns():
    frame = reviews(rows=600)
    telling, repeated, idle = (
        profile_of(task_of(each))
        for each in (
            frame,
            frame.assign(stars=(frame.y == "good") + np.random.default_rng(0).normal(0, 0.1, 600)),
            frame.assign(y=np.random.default_rng(0).permutation(frame.y)),
        )
    )
    assert min(telling["probe_text"], telling["probe_text_gain"], repeated["probe_text"]) > 0.5
    assert repeated["probe_text_gain"] < 0.1
    assert idle["probe_text_gain"] < 0.02


def test_a_script_without_spaces_is_recognised_and_probed():
    random = np.random.default_rng(0)
    y = random.choice(["好", "差"], 300)
    texts = [
        "".join(random.choice(list("今天的外卖送到了味道很米饭面条汤"), 20)) + end for end in y
    ]
    record = profiled_record(task_of(pd.DataFrame({"note": texts, "y": y}), kinds={"note": "text"}))
    assert record.patterns == ("has-text", "other-script", "small", "telling-text")
    assert np.expm1(record.profile["log_text_length"]) == pytest.approx(21, abs=0.01)


def test_texts_that_share_no_word_or_are_missing_gain_nothing():
    texts = [None if row % 3 else f"a{row} b{row} c{row} d{row}" for row in range(120)]
    task = task_of(customers(rows=120).assign(note=texts), kinds={"note": "text"})
    assert profile_of(task)["probe_text_gain"] < 0.05
