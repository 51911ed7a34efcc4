"""Find the training columns that the sample asks for, however it spells them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from pipelore.competitions.cells import (
    Cells,
    is_empty,
    is_unique,
    letters_of,
    names_in,
    text_of,
)
from pipelore.competitions.competition import ObstacleError, as_option
from pipelore.competitions.ids import Matching
from pipelore.competitions.main_tables import MainTables
from pipelore.competitions.submission import find_class
from pipelore.competitions.tags import tags_in, with_tags
from pipelore.descriptions.reading import Description
from pipelore.errors import PipeloreError, counted, listed, unknown_name
from pipelore.tables.inference.roles import is_named_like_key, words_of
from pipelore.tables.names import clean_names, is_unnamed
from pipelore.tables.text_dtype import TEXT_DTYPE
from pipelore.tasks.target import MOST_CLASSES

_NAMES_OF_TARGETS = {"target", "label", "labels", "class", "y", "outcome", "response"}


@dataclass(frozen=True, eq=False)
class Targets:
    names: tuple[str, ...]  # in the order in which the sample asks for them
    why: str
    train: Cells  # with a column of classes in place of one-hot ones
    classes: tuple[str | None, ...] = ()
    """If the sample names the classes of one target, which each name is, or None for a new one."""
    is_doubt: bool = False
    made_from: tuple[str, ...] = ()  # the file's columns, where they are one-hot or list tags
    tags: tuple[str, ...] = ()
    """If the sample asks for a list of tags in one column, the tag that each target stands for."""


def find_targets(
    tables: MainTables, given: Sequence[str], description: Description | None, *, is_of_values: bool
) -> Targets:
    """`is_of_values` says that the metric or the user has made it a regression."""
    found = _find(tables, given, description, is_of_values)
    [name, *others] = found.names
    if others or found.classes or not (tags := tags_in(found.train.frame[name])):
        return found
    train, names = with_tags(found.train, name, tags, are_asked=False)
    why = f"{found.why} It lists each row's tags, so each tag is a target."
    return Targets(names, why, train, is_doubt=found.is_doubt, made_from=(name,), tags=tuple(tags))


def _find(
    tables: MainTables, given: Sequence[str], description: Description | None, is_of_values: bool
) -> Targets:
    train, asked = tables.train, tables.matching.asked
    if given:
        return _as_given(train, asked, given, is_of_values)
    free = _not_in_test(train, tables.test, tables.matching)
    same = names_in(asked, [name for name in train.names if name not in tables.matching.keys])
    named = description.targets if description else ()
    described = tuple(names_in(named, free or train.names).values())
    is_named = bool(asked) and len(same) == len(asked)
    # Inputs may be named as the classes are, but then the test rows have them too.
    may_be_classes = len(asked) > 1 and not (is_named and set(same.values()) <= set(free))
    for offered in (free, described) if may_be_classes else ():
        if found := _with_tags(train, asked, offered) or _with_classes(train, asked, offered):
            return found
    if is_named:
        why = f"The sample asks for {'them' if len(asked) > 1 else 'it'} by name."
        return _one_for_each(train, tuple(same.values()), why, is_of_values)
    renamed = [[name for name in free if _is_within(name, each)] for each in asked]
    if len(asked) > 1 and (longest := _longest_of_each(renamed)):
        why = f"The sample asks for them as {listed(asked)}."
        return _one_for_each(train, longest, why, is_of_values)
    if description and described and len(asked) in (0, len(described)):
        why = description.reasons["targets"]
        return _one_for_each(train, _in_order_of(asked, described), why, is_of_values)
    if len(asked) <= 1 and (found := _only_one(tables, free)):
        return found
    if same:
        unknown = listed([name for name in asked if name not in same])
        raise ObstacleError(
            f"The sample has {unknown}, which {train.name} lacks. Name a target for each of its "
            "predicted columns with --target or, to copy a column, add it to the id with --id."
        )
    wanted = f"which columns the sample's {listed(asked)} predict" if len(asked) > 1 else ""
    wanted = wanted or (f"what the sample's {asked[0]!r} predicts" if asked else "what to predict")
    choice = f"{train.name} has {listed(free)}, which the test rows lack. Name it with --target."
    labels = (
        f"{train.name} has no column that the test rows lack. Name the file of labels with "
        "--labels, or the column with --target."
    )
    raise ObstacleError(f"It is not plain {wanted}. {choice if free else labels}")


def classes_of(cells: pd.Series) -> list[str] | None:
    """A column's distinct values as they are written, or None if they are too many for classes."""
    distinct = text_of(cells).dropna().unique()
    return sorted(distinct.tolist()) if len(distinct) <= MOST_CLASSES + 1 else None


def _not_in_test(train: Cells, test: Cells, matching: Matching) -> list[str]:
    """The training columns that the test rows lack or leave empty, but for ids."""
    shared = names_in(train.names, test.names)

    def is_free(name: str) -> bool:
        if name in shared:
            return is_empty(test.frame[shared[name]]) and not is_empty(train.frame[name])
        may_be_id = is_named_like_key(name) or is_unnamed(name) or names_in([name], matching.ids)
        return not (may_be_id and is_unique(train.frame[[name]]))

    return list(filter(is_free, train.names))


def _as_given(
    train: Cells, asked: Sequence[str], given: Sequence[str], is_of_values: bool
) -> Targets:
    found = names_in(given, train.names)
    if unknown := [name for name in given if name not in found]:
        raise unknown_name("column", unknown[0], train.names)
    names = tuple(found.values())
    if len(asked) in (0, len(names)):
        return _one_for_each(train, _in_order_of(asked, names), as_option("target"), is_of_values)
    if len(names) == 1 and (tagged := _with_tags(train, asked, names)):
        return tagged
    if len(names) == 1 and (classes := _match_classes(asked, train.frame[names[0]])):
        return Targets(names, as_option("target"), train, classes)
    raise PipeloreError(
        f"The sample asks for {listed(asked)}, but --target names {counted(len(names), 'column')}. "
        "Name a target for each, or the one whose classes they are."
    )


def _in_order_of(asked: Sequence[str], names: tuple[str, ...]) -> tuple[str, ...]:
    """The targets at the places of the sample's columns of their names, and the rest in order."""
    same = names_in(asked, names)
    rest = iter([name for name in names if name not in same.values()])
    return tuple(same.get(each) or next(rest) for each in asked) or names


def _one_for_each(train: Cells, names: tuple[str, ...], why: str, is_of_values: bool) -> Targets:
    """Separate targets, unless exactly one of them is 1 in every row: then they are classes."""
    if len(names) == 1 or is_of_values or len(names) > MOST_CLASSES:
        return Targets(names, why, train)
    hot = np.zeros((len(train.frame), len(names)), dtype=bool)
    for at, name in enumerate(names):
        text = text_of(train.frame[name]).str.lower()
        hot[:, at] = text.isin(["1", "1.0", "true"])
        if not (hot[:, at] | text.isin(["0", "0.0", "false"])).all():
            return Targets(names, why, train)
    if (hot.sum(axis=1) != 1).any():
        return Targets(names, why, train)
    frame = train.frame.drop(columns=list(names))
    target = clean_names([*train.names, "class"])[-1]
    frame[target] = pd.array(np.array(names, dtype=object)[hot.argmax(axis=1)], dtype=TEXT_DTYPE)
    why += " Exactly one is 1 in each row, so they are one target's classes."
    classes = tuple(name if hot[:, at].any() else None for at, name in enumerate(names))
    return Targets((target,), why, train.with_frame(frame), classes, made_from=names)


def _with_tags(train: Cells, asked: Sequence[str], free: Sequence[str]) -> Targets | None:
    for name in free:
        if tags := tags_in(train.frame[name], asked):
            train, names = with_tags(train, name, tags, are_asked=True)
            why = "The sample names each of the tags that it lists, so each tag is a target."
            return Targets(names, why, train, made_from=(name,))
    return None


def _with_classes(train: Cells, asked: Sequence[str], free: Sequence[str]) -> Targets | None:
    matched = {name: _match_classes(asked, train.frame[name]) for name in free}
    found = {name: classes for name, classes in matched.items() if classes}
    # `status_1` is a class of `status`, and not of another column that has a 1.
    named = {name: found[name] for name in found if _is_within(name, asked[0])}
    if len(found := named or found) != 1:
        return None
    [(name, classes)] = found.items()
    return Targets((name,), "The sample names each of its classes.", train, classes)


def _match_classes(asked: Sequence[str], cells: pd.Series) -> tuple[str | None, ...] | None:
    """The class that each name stands for, as `Class_2` may for `2`, if most of both match."""
    if not (classes := classes_of(cells)):
        return None
    best: list[str | None] = []
    for names in (asked, _without_affixes(asked)):
        for labels in (classes, _without_affixes(classes)):
            by_letters = names_in(names, labels)
            places = (find_class(by_letters.get(name, name), labels) for name in names)
            found = [None if at is None else classes[at] for at in places]
            best = max(best, found, key=lambda each: len(set(each) - {None}))
    matched = [each for each in best if each is not None]
    is_most = 2 * len(matched) > max(len(asked), len(classes))
    return tuple(best) if is_most and len(set(matched)) == len(matched) else None


def _without_affixes(names: Sequence[str]) -> list[str]:
    """The names without the start and the end that all share, short of cutting a word or number."""

    def shared(texts: Sequence[str]) -> int:
        start = os.path.commonprefix(list(texts))  # noqa: RUF071
        while start and any(_goes_on(start[-1], text[len(start) :][:1]) for text in texts):
            start = start[:-1]
        return len(start)

    rests = [name[shared(names) :] for name in names]
    end = shared([rest[::-1] for rest in rests])
    return [rest[: len(rest) - end] for rest in rests]


def _goes_on(last: str, following: str) -> bool:
    are_digits = last.isdigit() and following.isdigit()
    return not following or are_digits or (last.isalpha() and following.islower())


def _is_within(name: str, longer: str) -> bool:
    """Whether one name is another with a start or an end, as `price` is within `pred_price`."""
    short, long = letters_of(name), letters_of(longer)
    is_word = set(words_of(name)) <= set(words_of(longer))
    return bool(short) and is_word and (long.startswith(short) or long.endswith(short))


def _longest_of_each(choices: Sequence[Sequence[str]]) -> tuple[str, ...] | None:
    names = tuple(max(each, key=len) for each in choices if each)
    return names if len(set(names)) == len(choices) else None


def _only_one(tables: MainTables, free: Sequence[str]) -> Targets | None:
    """The target of a sample whose one column has a name of its own, such as `prediction`."""
    train, asked = tables.train, tables.matching.asked
    classes = {name: classes_of(train.frame[name]) or [] for name in free}
    shown = classes_of(tables.sample.cells.frame[tables.matching.predicted[0]]) if asked else None
    words = [each for each in shown or () if not each.replace(".", "").lstrip("-").isdigit()]
    tests = {
        "It is the only training column that the test rows lack.": [len(free) == 1] * len(free),
        f"The sample asks for it as {listed(asked)}.": [
            any(_is_within(name, each) for each in asked) for name in free
        ],
        f"The sample's {listed(asked)} is one of its classes.": [
            any(find_class(each, classes[name]) is not None for each in asked) for name in free
        ],
        "The sample holds its labels.": [
            bool(words) and set(words) <= set(classes[name]) for name in free
        ],
    }
    for why, passes in tests.items():
        if len(names := tuple(compress(free, passes))) == 1:
            return Targets(names, why, train)
    if len(names := tuple(n for n in free if letters_of(n) in _NAMES_OF_TARGETS)) == 1:
        why = "The test rows lack it, and it is named as a target. For another, pass --target."
        return Targets(names, why, train, is_doubt=True)
    return None
