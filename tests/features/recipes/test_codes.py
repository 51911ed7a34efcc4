import pytest

from tests.features.samples import computed

NAME = "Ösel, Mrs. Ann (Nan)"


@pytest.mark.parametrize(
    ("recipe", "text", "expected"),
    [
        ("first_part", "#AB-12/x", "AB"),
        ("first_part", NAME, "Ösel"),
        ("second_part", "AB-12/x", "12"),
        ("second_part", "AB", None),
        ("last_part", "AB-12/x.", "x"),
        ("first_item", "tea cup;jam;figs", "tea cup"),
        ("last_item", "tea, red jam", "red jam"),
        ("last_item", "tea", None),
        ("bracketed", NAME, "Nan"),
        ("title", NAME, "Mrs"),
        ("letters", "PC 17599", "PC"),
        ("letters", "17599", None),
        ("prefix", "SW1A2", "SW1"),
        ("suffix", "SW1A2", "1A2"),
        ("shape", "Ösel 12-b", "a 99-a"),
        ("clock", "1:20.5", 80.5),
        ("clock", "2h 05", 125),
        ("clock", "1:02:30", 62.5),
        ("first_number", "v1.5 of 20x3", 1.5),
        ("second_number", "v1.5 of 20x3", 20),
        ("last_number", "v1.5 of 20x3 cm", 3),
        ("first_number", "9" * 400, 10**15 - 1),
        ("first_number", "none", None),
        ("item_count", "tea cup;jam|figs", 3),
        ("word_count", "tea cup;jam|figs", 4),
        ("length", "Ösel", 4),
    ],
)
def test_known_values(recipe, text, expected):
    assert computed(recipe, {"code": [text, None, text]}) == [expected, None, expected]


def test_equality_ignores_letter_case():
    sides = {"home": ["Hull", "Hull", "Genk", None], "away": ["HULL", "Como", "hull", "Como"]}
    assert computed("equality", sides) == [1, 0, 0, None]
