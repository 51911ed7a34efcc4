import numpy as np
import pandas as pd
import pytest

from pipelore.explaining.words import telling_words
from pipelore.metalearn.recommend.candidates import Restrictions
from tests.explaining.test_report import MARKUP, page_of
from tests.reviews import BLAME, PRAISE, reviews
from tests.samples import task_of


def test_a_value_has_words_that_raise_it_and_words_that_lower_it():
    frame = reviews("regression", 400)
    higher, lower = telling_words(frame[["review"]], frame["y"].to_numpy(), ())
    assert {word.text for word in higher.words} == set(PRAISE)
    assert {word.text for word in lower.words} == set(BLAME)
    assert lower.words[0].effect == pytest.approx(-2, abs=0.5)


def test_a_script_without_spaces_gives_pairs_of_characters_and_rare_words_are_left_out():
    texts = ["真好吃", "好吃啊", "太慢了", "很慢了"] * 20 + ["Zelda"] * 4
    good = np.array([1.0, 1, 0, 0] * 20 + [1] * 4)
    slow, tasty = telling_words(pd.DataFrame({"t": texts}), np.c_[1 - good, good], ("no", "yes"))
    assert (slow.words[0].text, tasty.words[0].text) == ("慢了", "好吃")
    assert "zelda" not in [word.text for word in tasty.words]


def test_no_word_is_listed_if_the_predictions_ignore_the_text():
    frame = reviews("regression", 400)
    assert telling_words(frame[["review"]], frame["price"].fillna(0).to_numpy(), ()) == []
    assert telling_words(pd.DataFrame({"t": ["one", None]}), np.zeros(2), ()) == []


def test_the_report_has_them_as_text_and_the_run_record_has_none(run):
    frame = reviews().replace({"good": MARKUP})
    frame["review"] += f" {MARKUP}"
    result = run(task_of(frame), trials=1, restrictions=Restrictions(only="linear"))
    page = page_of(result)
    found = {row.th.text: {w.text for w in row.select("bdi")} for row in page.select(".words tr")}
    assert found[MARKUP] >= set(PRAISE)
    assert found["bad"] >= set(BLAME)
    assert not page.select("img")
    assert PRAISE[0] not in repr(result.record)
