import numpy as np
import pyarrow as pa
import pytest

from pipelore.tables.inference.roles import kind_of_labels

ENGLISH, CHINESE = [f"word{number}" for number in range(60)], list("好吃送餐很快太慢了味道不错一般")


@pytest.mark.parametrize(
    ("words", "space", "length", "repeats", "kind"),
    [
        (ENGLISH, " ", 3, 300, "text"),
        (CHINESE, "", 6, 300, "text"),
        (ENGLISH, " ", 2, 300, "categorical"),  # like the names of customers
        (ENGLISH, " ", 3, 3_000, "categorical"),
    ],
)
def test_short_phrases_are_text_if_most_rows_differ(words, space, length, repeats, kind):
    phrases = [space.join(each) for each in np.random.default_rng(0).choice(words, (900, length))]
    assert kind_of_labels("title", pa.array(phrases + (phrases * 4)[:repeats])) == kind
