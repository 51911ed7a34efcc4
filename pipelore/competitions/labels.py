"""Decide which of two classes is the positive one, and how a submission spells each class."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from pipelore.competitions.cells import text_of
from pipelore.competitions.competition import as_option
from pipelore.competitions.problems import TargetValues
from pipelore.competitions.submission import find_class
from pipelore.descriptions.words import stem, words_in
from pipelore.errors import unknown_name
from pipelore.tables.inference.spelling import FALSE_AND_TRUE
from pipelore.tasks.target import Label

_NO_AND_YES = (
    *FALSE_AND_TRUE,
    ("0", "1"),
    ("-1", "1"),
    ("negative", "positive"),
    ("absent", "present"),
    ("absence", "presence"),
)
# As in "1 = dog", "dog (1)" and "the probability that the picture is a dog".
_CODED_AS_ONE = (
    r"(?<![\w.])1\W? ?(?:=|:|for|if|means) ?(?:an? )?\W?{}s?\b",
    r"\b{}\W? ?[=:(] ?1(?!\w|\.\d)",
)
_SAID_TO_BE_MEANT = (
    r"\b(?:probabilit(?:y|ies)|likelihood|chance) (?:that|of)\b[^.\n]{{0,60}}?"
    r"(?P<denied>(?:\bnot|n't) (?:be )?(?:an? )?)?(?<!\w)(?P<label>{})(?!\w)"
)
_WORD = re.compile(r"[^\W\d]{2}")
_AFTER_A_CUE = r"(?:(?<=class )|(?<=label )|(?<=\bis )|(?<== )|(?<=[='\"`]))"
_DENIAL = re.compile(r"(?i)^(?:not?|non)[-_ ]?")


class Positive(NamedTuple):
    label: str
    why: str
    is_guess: bool = False


def find_positive(target: TargetValues, asked: str, given: Label | None, text: str) -> Positive:
    """The class whose probability is meant in the column `asked`. `text` is the description."""
    classes = target.classes
    if given is not None:
        if (at := find_class(given, classes)) is None:
            raise unknown_name("class", str(given), classes)
        return Positive(classes[at], as_option("positive"))
    if (at := find_class(asked, classes)) is not None:
        return Positive(classes[at], "The sample's column is named for it.")
    if pair := _pair_of(classes):
        at = find_class(pair[1], classes)
        return Positive(pair[1] if at is None else classes[at], "It is the class that means yes.")
    if label := _coded_as_one(text, classes) or _said_to_be_meant(text, classes):
        return Positive(label, "The description says so.")
    stems = {*map(stem, words_in(asked))}
    words = [each for each in classes if any(map(str.isalpha, each))]
    if len(named := [each for each in words if {*map(stem, words_in(each))} <= stems]) == 1:
        return Positive(named[0], "The sample's column is named for it.")
    plain = [find_class(_DENIAL.sub("", each), classes) for each in classes if _DENIAL.match(each)]
    if len(plain) == 1 and plain[0] is not None:
        return Positive(classes[plain[0]], "The other class is its denial.")
    if target.numbers is not None:
        larger = text_of(target.cells).iloc[int(target.numbers.argmax())]
        return Positive(larger, "It is the larger number. For the other, pass --positive.", True)
    rarer = text_of(target.cells).value_counts().sort_index(ascending=False).idxmin()
    return Positive(str(rarer), "It is the rarer class. For the other, pass --positive.", True)


def spellings_of(target: TargetValues, positive: str | None, text: str) -> dict[str, str]:
    """Each class as it is submitted: as the sample spells it, or else as the labels do."""
    classes, shown = target.classes, target.shown
    if positive is not None and shown and not target.shows_labels and (pair := _pair_of(shown)):
        # A sample full of 0 may be a mere placeholder, so it takes more to turn words into digits.
        is_coded = len(shown) == 2 or shown[0].isalpha()
        if is_coded or _coded_as_one(text, classes):
            return {each: _case_of(shown[0])(pair[each == positive]) for each in classes}
    if target.is_whole and shown and all(re.fullmatch(r"-?(?:0|[1-9]\d*)", e) for e in shown):
        return {each: re.sub(r"\.0+$", "", each) for each in classes}
    in_sample = {find_class(each, classes): each for each in shown if each[-1:].isalpha()}
    # Where the sample shows only FALSE, True becomes TRUE.
    recased = [each for at, each in in_sample.items() if at is not None and each != classes[at]]
    case = _case_of(recased[0]) if recased else str
    return {each: in_sample.get(at, case(each)) for at, each in enumerate(classes)}


def _pair_of(labels: Sequence[str]) -> tuple[str, str] | None:
    """The words for no and yes of which these are one or both."""
    pairs = (p for p in _NO_AND_YES if all(find_class(each, p) is not None for each in labels))
    return next(pairs, None)


def _case_of(word: str) -> Callable[[str], str]:
    return next((case for case in (str.upper, str.lower, str.title) if case(word) == word), str)


def _coded_as_one(text: str, classes: Sequence[str]) -> str | None:
    """The one class that the text gives the code 1."""
    found = [
        each
        for each in classes
        if any(re.search(form.format(re.escape(each)), text, re.I) for form in _CODED_AS_ONE)
    ]
    return found[0] if len(found) == 1 else None


def _said_to_be_meant(text: str, classes: Sequence[str]) -> str | None:
    """The class whose probability the text asks for, if it always asks for the same."""
    # The "a" in "that a loan is repaid" is no class, nor is the "1" in "from 0 to 1".
    choices = "|".join(
        re.escape(each) if _WORD.search(each) else f"{_AFTER_A_CUE}(?-i:{re.escape(each)})"
        for each in sorted(classes, key=len, reverse=True)
    )
    meant = set()
    for found in re.finditer(_SAID_TO_BE_MEANT.format(choices), text, re.I):
        if (at := find_class(found["label"], classes)) is not None:
            meant.add(classes[at - 1] if found["denied"] else classes[at])
    return meant.pop() if len(meant) == 1 else None
