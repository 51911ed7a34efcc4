import pytest

from pipelore.api.search import Searchable, matching

NAMES = {
    "a1b2c3d4e5f60718": "german_credit_grades:y",
    "cafe0000feed1111": "scarf:y",
    "2222222222222222": "cars93:price",
    "3333333333333333": "credit_g:class",
    "4444444444444444": "car:class",
}
AMONG = {name: Searchable.of(name, id) for id, name in NAMES.items()}


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("car", ["car:class", "cars93:price", "scarf:y"]),
        ("Credit-G", ["credit_g:class", "german_credit_grades:y"]),
        ("creditg", ["credit_g:class", "german_credit_grades:y"]),
        ("CAR class", ["car:class"]),
        ("cafe", []),
        ("cafe0000", ["scarf:y"]),
        ("--", []),
        (" ", list(AMONG)),
    ],
)
def test_exact_names_come_first_and_a_word_finds_no_id(query, found):
    assert matching(query, AMONG) == found
