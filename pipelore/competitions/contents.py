"""List the files of a competition's folder or zip, with the roles that their names suggest."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path, PurePath, PurePosixPath
from typing import Literal

from pipelore.competitions.archives import Unpacker
from pipelore.competitions.competition import FileName
from pipelore.errors import PipeloreError, unknown_name
from pipelore.paths import expanded
from pipelore.tables.inference.roles import words_of
from pipelore.tables.io.files import File, Upload, spelt, table_name
from pipelore.tables.io.folders import PICTURE_NAME
from pipelore.tables.io.formats import formats_by_ending
from pipelore.tables.io.limits import check_pictures
from pipelore.tables.io.unpacking import without_packing

Side = Literal["train", "test", "validation"]

_SIDES: dict[Side, re.Pattern[str]] = {
    "train": re.compile(r"(?:x|y)?train(?:ing)?(?:set|data|labels?|images)?"),
    "test": re.compile(r"(?:x|y)?test(?:ing)?(?:set|data|labels?|images)?"),
    "validation": re.compile(r"(?:x|y)?(?:val|valid|validation)(?:set|data|labels?|images)?|dev"),
}
_LABELS = re.compile(r"(?:train|test)?labels?|targets?|y|ytrain|ytest|outcomes?|truth|solutions?")
_WITHOUT = {"no", "without", "wo"}
_ANSWERS = re.compile(r"answers?|solutions?|private|gold|(?:ground)?truth")
_FOLDER_OF_ANSWERS = re.compile(r"(?i)answers?|solutions?|private")
# From the surest name of a sample submission to the least sure.
_SAMPLES = (
    re.compile(
        r"(?:sample|example).*(?:sub|solution|predict|output|answer|entry)|subm.*ample"
        r"|(?:subm|solution|predict|answer).*(?:format|templ)"
    ),
    re.compile(r"submi(?:ssion|t)|^(?:sample|ss|template)$"),
    re.compile(r"benchmark|baseline|random.*(?:predict|test)|test.*random"),
)
_DESCRIPTIONS = (
    re.compile(r"^(?:description|task|problem|competition|challenge|overview|instructions?)"),
    re.compile(r"evaluation|metric"),
    re.compile(r"readme|descri|about|info"),
)
_PAGE_ENDINGS = (".md", ".markdown", ".html", ".htm", ".rst")
_DOCUMENT_ENDINGS = (".pdf", ".docx", ".doc", ".odt", ".rtf")
_NO_DESCRIPTION = re.compile(r"licen[cs]e|changelog|rules|terms|report|notice")
_MODEL_RECORD = "model.json"
_DEEPEST, _MOST_NESTED_ZIPS = 8, 2
_MOST_PAGES, _MOST_TABLES_IN_A_FOLDER = 4, 100


@dataclass(frozen=True)
class Entry:
    """A file on disk, with the path by which the user knows it."""

    path: Path
    place: PurePosixPath

    def __str__(self) -> str:
        return spelt(self.place)

    @cached_property
    def stem(self) -> str:
        return table_name(Path(self.place.name))

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.stem)

    @cached_property
    def side(self) -> Side | None:
        """Which rows the file's own name says that it has, or else its folders' names."""
        return _side_in(self.words) or side_of(self.place.parent)

    @cached_property
    def subject(self) -> str:
        """The name without its side: `identity` for both train_identity and test_identity."""
        parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W_]+", self.stem)
        return "_".join(part.lower() for part in parts if not _side_in([part.lower()]))

    @property
    def is_named_labels(self) -> bool:
        return any(map(_LABELS.fullmatch, self.words)) and _WITHOUT.isdisjoint(self.words)

    @property
    def is_named_answers(self) -> bool:
        if self.side == "train" or not _WITHOUT.isdisjoint(self.words):
            return False
        is_of_test = self.side == "test" and self.is_named_labels
        return is_of_test or any(map(_ANSWERS.fullmatch, self.words))

    @property
    def sample_rank(self) -> int | None:
        """How surely it is named as a sample submission, from 0 for the surest."""
        return _rank(_SAMPLES, self.stem) if _side_in(self.words) != "train" else None

    @property
    def is_named_sample(self) -> bool:
        """Whether it is called a sample, and is so no answer, as in sample_solution."""
        return self.sample_rank in (0, 2)

    def distance_to(self, other: "Entry") -> int:
        """The steps between the two files' folders."""
        return len(set(self.place.parents) ^ set(other.place.parents))


@dataclass
class Contents:
    name: str
    root: Path | None  # None if files outside the upload must not be named
    tables: list[Entry] = field(default_factory=list)
    pictures: list[Entry] = field(default_factory=list)
    pages: list[Entry] = field(default_factory=list)
    others: list[PurePath] = field(default_factory=list)  # which cannot be read

    @property
    def is_an_upload(self) -> bool:
        return self.root is None

    @property
    def documents(self) -> list[str]:
        """The files that may describe the task, but in a format that is not read."""
        return [spelt(each) for each in self.others if each.suffix.lower() in _DOCUMENT_ENDINGS]

    def descriptions(self, near: FileName | None = None) -> list[Entry]:
        """The pages that describe the task, the likeliest first. `near` is the user's sample."""
        ranks = {page: _rank(_DESCRIPTIONS, page.stem) for page in self.pages}
        pages = {page: rank for page, rank in ranks.items() if rank is not None}
        if not pages:
            pages = {p: 0 for p in self.pages if not _NO_DESCRIPTION.search(p.stem.lower())}
            pages = pages if len(pages) <= _MOST_PAGES else {}
        sample = self.find(near, "sample") if near else None

        def order(page: Entry) -> tuple[int, int, str]:
            steps = page.distance_to(sample) if sample else len(page.place.parts)
            return pages[page], steps, str(page)

        ordered = sorted(pages, key=order)
        # Pages in the folders beside the first one's are about other tasks.
        inside = [p for p in ordered if _are_nested(p.place.parent, ordered[0].place.parent)]
        return inside[:_MOST_PAGES]

    def find(self, given: FileName, flag: str) -> Entry:
        """The file that an option names: one of these by the end of its path, or one on disk."""
        wanted = PurePosixPath(os.fspath(given).replace("\\", "/"))
        known = [*self.tables, *self.pages]
        ends = [e for e in known if e.place.parts[-len(wanted.parts) :] == wanted.parts]
        found = [each for each in ends if each.place == wanted] or ends
        if len(found := found or [e for e in known if e.stem == os.fspath(given)]) == 1:
            return found[0]
        if found:
            raise PipeloreError(
                f"--{flag} may mean {str(found[0])!r} or {str(found[1])!r}. Write the whole name."
            )
        for path in (self.root / given, expanded(given)) if self.root else ():
            if path.is_file():
                same = (each for each in known if each.path.samefile(path))
                return next(same, Entry(path.absolute(), PurePosixPath(path.name)))
        raise unknown_name("file", os.fspath(given), map(str, known))


def list_contents(source: FileName | Upload, workspace: Path) -> Contents:
    """The files of a folder or a zip. Zips are unpacked into `workspace`."""
    if isinstance(source, Upload):
        lister = _Lister(Contents(table_name(source), None), workspace)
        lister.add_zip(source, source.name, PurePosixPath(), nesting=0)
        return lister.finished()
    path = expanded(source).absolute()
    if not os.fspath(source) or not path.exists():
        raise PipeloreError(
            f"There is no folder or zip {os.fspath(source)!r}. Check the path and its spelling."
        )
    if path.is_dir():
        lister = _Lister(Contents(spelt(path.resolve().name), path), workspace)
        lister.add_folder(_unwrapped(path), PurePosixPath(), nesting=1)
    elif path.suffix.lower() in (*_PAGE_ENDINGS, ".txt"):
        return Contents(
            spelt(path.stem), path.parent, pages=[Entry(path, PurePosixPath(path.name))]
        )
    elif _is_table(path):
        raise PipeloreError(
            f"{path.name} is one table. Name the folder that holds it with the test rows, or use "
            "`pipelore run` to train on it alone."
        )
    else:
        lister = _Lister(Contents(table_name(path), path.parent), workspace)
        lister.add_zip(path, spelt(path.name), PurePosixPath(), nesting=0)
    return lister.finished()


@lru_cache(maxsize=4096)
def side_of(folder: PurePath) -> Side | None:
    """The side that the innermost of these folders names."""
    return next(filter(None, (_side_in(words_of(part)) for part in reversed(folder.parts))), None)


class _Lister:
    def __init__(self, contents: Contents, workspace: Path) -> None:
        self._contents, self._workspace = contents, workspace.resolve()
        self._unpacker = Unpacker(contents.name)
        self._seen, self._zips, self._count = {self._workspace}, 0, 0

    def add_folder(self, folder: Path, place: PurePosixPath, nesting: int) -> None:
        if (real := folder.resolve()) in self._seen or len(place.parts) > _DEEPEST:
            return
        self._seen.add(real)
        files, folders = _children(folder)
        if place.parts and (_MODEL_RECORD in files or files + folders == ["submission.csv"]):
            return  # what an earlier run has left
        self._count += len(files)
        check_pictures(self._contents.name, self._count, 0)
        for name in files:
            path = Path(folder, name)
            if not name.lower().endswith(".zip") or nesting > _MOST_NESTED_ZIPS:
                self._add_file(Entry(path, place / name))
            elif path.stem not in (*folders, *files):  # or else it has been unpacked
                inner = place if _is_table(PurePath(path.stem)) else place / path.stem
                self.add_zip(path, spelt(place / name), inner, nesting)
        for name in folders:
            if not _FOLDER_OF_ANSWERS.fullmatch(name):
                self.add_folder(folder / name, place / name, nesting)

    def add_zip(self, file: File, name: str, place: PurePosixPath, nesting: int) -> None:
        self._zips += 1
        into = self._workspace / "unpacked" / str(self._zips)
        into.mkdir(parents=True, exist_ok=True)
        others = self._unpacker.unpack(file, name, into, _is_wanted)
        self._contents.others += [place / path for path in others if not _is_hidden(path)]
        into = _unwrapped(into, place.name if nesting else None)
        files, folders = _children(into)
        if nesting and len(files) == 1 and not folders and _is_table(PurePath(files[0])):
            place = place.parent if table_name(Path(files[0])) == place.name else place
        self.add_folder(into, place, nesting + 1)

    def finished(self) -> Contents:
        contents = self._contents
        # Hundreds of tables in one folder are a file for each row, such as a sensor's recordings.
        counts = Counter(each.place.parent for each in (*contents.tables, *contents.pages))
        for entries in (contents.tables, contents.pages):
            many = {e for e in entries if counts[e.place.parent] > _MOST_TABLES_IN_A_FOLDER}
            contents.others += [each.place for each in entries if each in many]
            entries[:] = [each for each in entries if each not in many]
        return contents

    def _add_file(self, entry: Entry) -> None:
        ending = entry.place.suffix.lower()
        if re.fullmatch(PICTURE_NAME, entry.place.name):
            self._contents.pictures.append(entry)
        elif ending in _PAGE_ENDINGS or (ending in (".txt", "") and _is_prose(entry)):
            self._contents.pages.append(entry)
        elif _is_table(entry.place) or ending == ".txt":
            self._contents.tables.append(entry)
        else:
            self._contents.others.append(entry.place)


def without_copies(tables: Iterable[Entry]) -> Iterator[Entry]:
    """Each table once, where a folder has it in several formats, as train.csv and train.parquet."""
    seen = set()
    for each in sorted(tables, key=lambda e: (e.place.suffix.lower() != ".csv", str(e))):
        if (name := (each.place.parent, each.stem.casefold())) not in seen:
            seen.add(name)
            yield each


def _unwrapped(folder: Path, name: str | None = None) -> Path:
    """The folder inside any that merely wrap it, or inside one of that `name`."""
    for _ in range(_DEEPEST):
        files, folders = _children(folder)
        if files or len(folders) != 1 or name not in (None, folders[0]):
            break
        folder /= folders[0]
    return folder


def _are_nested(one: PurePath, other: PurePath) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _children(folder: Path) -> tuple[list[str], list[str]]:
    """The names of a folder's files and of its folders, but for hidden ones."""
    try:
        with os.scandir(folder) as found:
            entries = [each for each in found if not _is_hidden(PurePath(each.name))]
            files = sorted(each.name for each in entries if each.is_file())
            return files, sorted(each.name for each in entries if each.is_dir())
    except OSError as error:
        raise PipeloreError(f"{folder} cannot be read: {error.strerror}.") from None


def _is_hidden(path: PurePath) -> bool:
    return any(part.startswith((".", "__MACOSX", "__pycache__", "~$")) for part in path.parts)


def _is_wanted(path: PurePath) -> bool:
    if _is_hidden(path) or any(map(_FOLDER_OF_ANSWERS.fullmatch, path.parts[:-1])):
        return False
    is_other = path.suffix.lower() in (*_PAGE_ENDINGS, ".txt", ".zip") or path.name == "README"
    return is_other or _is_table(path) or bool(re.fullmatch(PICTURE_NAME, path.name))


def _is_table(path: PurePath) -> bool:
    ending = without_packing(path.name).suffix.lower()
    return ending in formats_by_ending() and ending not in ("", ".txt")


def _is_prose(entry: Entry) -> bool:
    """Whether a plain text file is named as a description, or at least not as a table."""
    if _rank(_DESCRIPTIONS, entry.stem) is not None:
        return True
    is_named = entry.side or entry.is_named_labels or entry.sample_rank is not None
    return bool(entry.place.suffix) and not is_named


def _side_in(words: Iterable[str]) -> Side | None:
    sides = {side for word in words for side, name in _SIDES.items() if name.fullmatch(word)}
    return sides.pop() if len(sides) == 1 else None


def _rank(patterns: Iterable[re.Pattern[str]], name: str) -> int | None:
    return next((at for at, each in enumerate(patterns) if each.search(name.lower())), None)
