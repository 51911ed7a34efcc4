"""Turn a column that lists each row's tags, such as `haze road`, into a target for each tag."""

from collections.abc import Sequence

import pandas as pd

from pipelore.competitions.cells import Cells, text_of
from pipelore.tables.names import clean_names
from pipelore.tasks.target import MOST_CLASSES

_MOST_TAGS = 100


def tags_in(cells: pd.Series, asked: Sequence[str] = ()) -> list[str] | None:
    """The tags of a column of lists, or None if it is none.

    With `asked`, those must be all its tags. Otherwise it counts only if there are too many
    different lists for each to be a class.
    """
    distinct = text_of(cells).dropna().unique()
    if not asked and len(distinct) <= MOST_CLASSES:
        return None
    tags, is_list = set[str](), False
    for cell in distinct:
        own = _split(cell, asked)
        tags.update(own)
        is_list = is_list or len(own) > 1
        is_foreign = not set(own) <= set(asked) if asked else len(tags) > _MOST_TAGS
        if is_foreign or len(set(own)) < len(own):
            return None
    return list(asked or sorted(tags)) if is_list else None


def with_tags(
    train: Cells, name: str, tags: Sequence[str], *, are_asked: bool
) -> tuple[Cells, tuple[str, ...]]:
    """The table with a column of 0 and 1 for each tag in place of `name`, and their names."""
    codes, distinct = pd.factorize(text_of(train.frame[name]).fillna(""))
    lists = [set(_split(cell, tags if are_asked else ())) for cell in distinct]
    names = tuple(clean_names([*train.names, *tags])[len(train.names) :])
    columns = {n: [int(tag in own) for own in lists] for n, tag in zip(names, tags, strict=True)}
    added = pd.DataFrame(columns).iloc[codes].reset_index(drop=True)
    return train.with_frame(pd.concat([train.frame.drop(columns=name), added], axis=1)), names


def _split(cell: str, asked: Sequence[str]) -> list[str]:
    """A submission's lists have spaces. A training table may have other marks between its tags."""
    if cell in asked:
        return [cell]
    mark = next((each for each in ",;|" if asked and each in cell), None)
    return [each.strip() for each in cell.split(mark)]
