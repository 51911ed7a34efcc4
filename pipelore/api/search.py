"""Match a query against names: an exact one first, whatever the punctuation and letter case."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

Key = TypeVar("Key")

_SHORTEST_START_OF_AN_ID = 8
_WORD = re.compile(r"[^\W_]+")


class Searchable(NamedTuple):
    name: str  # without punctuation
    stem: str  # likewise, of what comes before a colon: a task's table
    text: str  # the name's words and any others, each after a space
    id: str

    @classmethod
    def of(cls, name: str, id: str = "", others: Iterable[str] = ()) -> "Searchable":
        words = [*_words(name), _joined(name), *(word for each in others for word in _words(each))]
        return cls(_joined(name), _joined(name.partition(":")[0]), f" {' '.join(words)}", id)


def matching(query: str, among: Mapping[Key, Searchable]) -> list[Key]:
    """The keys of those that have every word of `query`, the closest first and else in order."""
    words, whole, id = _words(query), _joined(query), query.strip().casefold()
    may_start_an_id = len(id) >= _SHORTEST_START_OF_AN_ID

    def distance(each: Searchable) -> int | None:
        if each.id == id or (may_start_an_id and each.id.startswith(id)):
            return 0
        if not words or not all(word in each.text for word in words):
            return None
        tests = whole == each.name, whole == each.stem, each.name.startswith(whole)
        return [*tests, all(f" {word}" in each.text for word in words), True].index(True)

    if not query.strip():
        return list(among)
    found = {key: at for key, each in among.items() if (at := distance(each)) is not None}
    return sorted(found, key=found.__getitem__)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _joined(text: str) -> str:
    return "".join(_words(text))
