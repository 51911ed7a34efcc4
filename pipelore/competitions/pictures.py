"""Find each row's picture by its id or file name, and make rows of pictures that have no table."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import PurePath

import pandas as pd

from pipelore.competitions.cells import Cells, names_in, text_of
from pipelore.competitions.competition import Reasons
from pipelore.competitions.contents import Entry, Side, side_of
from pipelore.errors import counted, listed
from pipelore.tables.inference.roles import is_named_like_key, words_of
from pipelore.tables.io.files import spelt
from pipelore.tables.io.folders import PICTURE_NAME, folded_file_name
from pipelore.tables.names import clean_names
from pipelore.tables.text_dtype import TEXT_DTYPE
from pipelore.tasks.target import MOST_CLASSES

_PICTURE_COLUMN = "image"
_OF_PICTURES = {"image", "img", "picture", "photo", "file", "filename", "path", "name"}
_OF_ANSWERS = re.compile(r"(?i)mask|label|annotation|truth|segmentation|clean|target")
_NUMBERED = re.compile(r"(.*[^\W_])[-_. ]\d{1,2}")  # one of several pictures of an id
_CLASS_AND_NUMBER = re.compile(r"(.*?[^\W\d_])[-_. (]*\d+\)?")
_SCREENED = 200


class PictureFinder:
    def __init__(self, pictures: Sequence[Entry]) -> None:
        # Paths go into a table, which can hold only text.
        self._pictures = [each for each in pictures if spelt(each.path) == str(each.path)]

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        """The pictures by their names, with and without the ending."""
        exact, numbered = defaultdict(list), defaultdict(list)
        for each in self._pictures:
            stem = folded_file_name(each.place.stem)
            for key in {folded_file_name(each.place.name), _plain(stem)}:
                exact[key].append(each)
            if found := _NUMBERED.fullmatch(stem):
                numbered[_plain(found[1])].append(each)
        return {**numbered, **exact}

    def test_table(self) -> Cells | None:
        """A row for each picture in a folder that is named for the test rows."""
        names = [each.place.name for each in self._pictures if _side(each) == "test"]
        if not names or len(set(names)) < len(names):
            return None
        frame = pd.DataFrame({_PICTURE_COLUMN: pd.array(sorted(names), dtype=TEXT_DTYPE)})
        return Cells(counted(len(names), "picture"), frame)

    def training_table(
        self, test: Cells, keys: Sequence[str], target: str
    ) -> tuple[Cells, str] | None:
        """Rows for the pictures that are not the test's, with their classes and where those are."""
        offered = (self._found(test.frame[key], "test") for key in keys or test.names[:1])
        key, of_test = next(((k, f) for k, f in zip(keys, offered, strict=False) if f), ("", None))
        if not of_test:
            return None
        taken = set(of_test)
        rest = [e for e in self._pictures if e not in taken and _side(e) != "test"]
        if any(_side(each) == "train" for each in rest):
            rest = [each for each in rest if _side(each)]
        else:
            rest = [each for each in rest if not _side(each)]
        starts = (_CLASS_AND_NUMBER.fullmatch(each.place.stem) for each in rest)
        for classes, why in (
            (_class_folders(rest), "Each class has a folder of pictures."),
            ([each and each[1] for each in starts], "Each picture's name starts with its class."),
        ):
            counts = Counter(classes)
            are_sides = any(side_of(PurePath(str(name))) for name in counts)
            is_few = 2 <= len(counts) <= min(MOST_CLASSES, len(rest) / 2)
            if is_few and None not in counts and not are_sides:
                columns = {key: [str(each.place) for each in rest], target: classes}
                frame = pd.DataFrame(columns, dtype=TEXT_DTYPE)
                return Cells("the training pictures", frame), why
        return None

    def added_to(
        self, train: Cells, test: Cells, keys: Sequence[str], reasons: Reasons
    ) -> tuple[Cells, Cells, list[str]]:
        """Both tables with the paths of their pictures, and the columns that hold those."""
        shared = names_in(test.names, train.names) if self._pictures else {}
        files = [name for name, own in shared.items() if _are_files(test, name, train, own)]
        ids = [
            n for n in shared if n in keys or is_named_like_key(n) or _OF_PICTURES & {*words_of(n)}
        ]
        columns = []
        for name in files or sorted(ids, key=lambda name: name not in keys):
            if not (pair := self._of_both(train.frame[shared[name]], test.frame[name])):
                continue
            # A file's name says nothing more, and often has the class in it. An id may be a key.
            taken = [*train.names, *test.names]
            column = shared[name] if files else clean_names([*taken, _PICTURE_COLUMN])[-1]
            train = _with_paths(train, column, pair[0])
            test = _with_paths(test, name if files else column, pair[1])
            columns.append(column)
            _explain(name, *pair, reasons)
            if not files:
                break
        if self._pictures and not columns and len(self._pictures) >= len(test.frame):
            why = (
                "No column names them, by a file's name or by an id, for most rows of both tables."
            )
            reasons.add("not used", counted(len(self._pictures), "picture"), why, is_doubt=True)
        return train, test, columns

    def _of_both(
        self, train: pd.Series, test: pd.Series
    ) -> tuple[list[Entry | None], list[Entry | None]] | None:
        # Where both tables have a picture 1, each must find its own.
        are_apart = not text_of(test).dropna().isin(text_of(train)).any()
        first = self._found(train, "train", from_any_side=are_apart)
        second = first and self._found(test, "test", from_any_side=are_apart)
        return (first, second) if first and second else None

    def _found(
        self, cells: pd.Series, side: Side, *, from_any_side: bool = False
    ) -> list[Entry | None] | None:
        """Each row's picture, or None if most rows have none."""
        names = text_of(cells).to_numpy(dtype=object, na_value="").tolist()
        other = None if from_any_side else "test" if side == "train" else "train"

        def offered(name: str) -> list[Entry]:
            *folders, last = folded_file_name(name).replace("\\", "/").split("/")
            found = self._by_name.get(last) or self._by_name.get(_plain(_without_ending(last)), [])
            if folders:
                depths = {each: _shared_folders(each, folders) for each in found}
                found = [each for each in found if depths[each] == max(depths.values())]
            return [each for each in found if not other or _side(each) != other]

        screened = [name for name in names[:: len(names) // _SCREENED + 1] if name]
        if 2 * sum(bool(offered(name)) for name in screened) <= len(screened):
            return None
        choices = {name: offered(name) for name in dict.fromkeys(names) if name}
        sizes = Counter(each.place.parent for found in choices.values() for each in found)
        ranks = {
            folder: (bool(_OF_ANSWERS.search(str(folder))), side_of(folder) != side, -size, folder)
            for folder, size in sizes.items()
        }
        best = {
            name: min(found, key=lambda each: (ranks[each.place.parent], each.place.name))
            for name, found in choices.items()
            if found
        }
        return list(map(best.get, names))


def _side(picture: Entry) -> Side | None:
    return side_of(picture.place.parent)


def _class_folders(pictures: Sequence[Entry]) -> list[str | None]:
    """The name of each picture's folder or, where all are called alike, of the one around that."""
    folders = [each.place.parent for each in pictures]
    while len({each.name for each in folders}) == 1 < len(set(folders)):
        folders = [each.parent for each in folders]
    return [each.name or None for each in folders]


def _plain(stem: str) -> str:
    """A name without the zeros that pad a number."""
    return stem.lstrip("0") or "0" if stem.isdecimal() else stem


def _without_ending(name: str) -> str:
    return name.rpartition(".")[0] if re.fullmatch(PICTURE_NAME, name) else name


def _shared_folders(picture: Entry, folders: Sequence[str]) -> int:
    """How many of its innermost folders are those that a cell names."""
    pairs = zip(reversed(picture.place.parent.parts), reversed(folders), strict=False)
    are_same = [folded_file_name(own) == named for own, named in pairs]
    return [*are_same, False].index(False)


def _are_files(test: Cells, name: str, train: Cells, own: str) -> bool:
    firsts = (cells.iloc[:_SCREENED] for cells in (test.frame[name], train.frame[own]))
    text = (text_of(cells).dropna().tolist() for cells in firsts if cells.dtype.kind == "O")
    return any(2 * sum(bool(re.fullmatch(PICTURE_NAME, n)) for n in e) > len(e) for e in text)


def _with_paths(cells: Cells, column: str, pictures: Sequence[Entry | None]) -> Cells:
    paths = pd.array([each and str(each.path) for each in pictures], dtype=TEXT_DTYPE)
    frame = cells.frame.copy(deep=False)
    frame[column] = paths
    return cells.with_frame(frame)


def _explain(
    name: str, train: Sequence[Entry | None], test: Sequence[Entry | None], reasons: Reasons
) -> None:
    folders = sorted({each.place.parent for each in (*train, *test) if each})
    if len(folders) > 2:
        folders = sorted(
            {folder.parent if side_of(folder.parent) else folder for folder in folders}
        )
    counts = [sum(map(bool, side)) for side in (train, test)]
    why = (
        f"{name!r} names a picture for {counts[0]:,} of {len(train):,} training rows and "
        f"{counts[1]:,} of {len(test):,} test rows."
    )
    is_short = sum(counts) < len(train) + len(test)
    reasons.add("pictures", listed([spelt(each) for each in folders], 3), why, is_doubt=is_short)
