import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from pipelore.pipelines.parts.tokens import count_ngrams
from tests.reviews import reviews


def bag(text, of_words=True, sizes=range(1, 2)):
    found = count_ngrams([text], of_words, sizes)
    return dict(zip(found.hashes.tolist(), found.counts.tolist(), strict=True))


@pytest.mark.parametrize(("analyzer", "sizes"), [("word", range(1, 4)), ("char", range(2, 6))])
def test_it_counts_what_scikit_learn_counts(analyzer, sizes):
    texts = [*reviews(rows=30)["review"], "", "a"]
    edge = " ^ " if analyzer == "word" else "^"
    pattern = {"token_pattern": r"\S+"} if analyzer == "word" else {}
    counter = CountVectorizer(analyzer=analyzer, ngram_range=(sizes[0], sizes[-1]), **pattern)
    expected = counter.fit_transform([edge + text + edge for text in texts])
    found = count_ngrams(texts, analyzer == "word", sizes)
    assert len(set(found.hashes)) == expected.shape[1]
    for row, counts in enumerate(np.split(found.counts, found.starts[1:-1])):
        assert sorted(counts) == sorted(expected[row].data)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("Good  CAFÉ\n", "good cafe\u0301"),
        ("good,cheap!", "good , cheap !"),
        ("很好吃ok", "很 好 吃 ok"),
        ("\uff11\uff12 kg", "12 kg"),
    ],
)
def test_words_do_not_depend_on_how_they_are_typed(text, same):
    assert bag(text, sizes=range(1, 3)) == bag(same, sizes=range(1, 3))


def test_anagrams_differ_and_a_vowel_sign_does_not_split_a_word():
    assert bag("listen") != bag("silent")
    assert len(bag("किताब")) == len(bag("book"))
