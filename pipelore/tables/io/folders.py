"""Find the files that a table's cells name: on disk, or in the zip that holds the table."""

import os
import posixpath
import re
import shutil
import tempfile
import unicodedata
import weakref
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property, partial
from pathlib import Path, PurePath, PurePosixPath
from typing import NamedTuple, TypeAlias

from pipelore.errors import PipeloreError
from pipelore.tables.io.limits import check_pictures, check_pixels
from pipelore.tables.io.pictures import Picture, count_pixels, load_pictures

# HEIC is not decoded. It is listed so that a column of such names gets a notice that says so.
PICTURE_NAME = r"(?is).+\.(?:jpe?g|jfif|png|webp|gif|bmp|tiff?|avif|p[bgnp]m|hei[cf])"
URL = r"(?is)(?:[a-z][a-z0-9+.-]+://|data:).*"

_SAMPLED_NAMES = 200
MOST_PATH_PARTS = 40
_SUBFOLDER_DEPTH, _MOST_SUBFOLDERS = 3, 2_000

_CLEANUP = ContextVar[ExitStack | None]("cleanup", default=None)
_CONFINEMENT = ContextVar[Path | None]("confinement", default=None)

_Lookup: TypeAlias = Callable[[str], PurePath | None]


class FoundFiles(NamedTuple):
    paths: dict[str, str]  # on this machine, by the names that were found
    are_elsewhere: bool  # than the names say


class _Listing(NamedTuple):
    names: dict[str, str]  # by their folded spelling, and pictures also without their ending
    folders: list[str]


class Folder:
    """Where a table lies. This one holds no file, as for a table that was uploaded alone."""

    where = "in the upload (send the table and its pictures in one zip)"
    """Completes "no such file" in a message."""

    def __init__(self, start: PurePath | None = None, table: str = "") -> None:
        self._start, self._table = start or PurePosixPath("/"), table
        self._listings: dict[PurePath, _Listing] = {}
        self._pixels = 0

    def load(self, paths: Mapping[str, str]) -> dict[str, Picture]:
        """Decode files that `find` gave, by their names. Those that are damaged are left out."""
        self._pixels += count_pixels(paths)
        check_pixels(self._pixels)
        return load_pictures(paths, owner=self)

    def find(self, names: Sequence[str]) -> FoundFiles:
        """Look for the files of one column, whatever their letter case and slashes.

        If most are not where their names say, they may be found without the names' first folders,
        which were those of another machine, or else in subfolders. All are looked for in the same
        way, so that a missing file is not replaced by another of its name.
        """
        written = {name: name.replace("\\", "/") for name in names if not re.fullmatch(URL, name)}
        usable = {name: p for name, p in written.items() if p.count("/") < MOST_PATH_PARTS}
        sample = list(usable.values())[:: len(usable) // _SAMPLED_NAMES + 1]
        as_written = partial(self._file, self._start)
        are_here = _finds_most(lambda path: as_written(path) or self._is_gone(path), sample)
        lookup = as_written if are_here else self._other_lookup(sample)
        found = {name: file for name, p in usable.items() if (file := (lookup or as_written)(p))}
        return FoundFiles(self._on_disk(found), lookup not in (None, as_written))

    def _is_file(self, path: PurePath) -> bool:
        return False

    def _children(self, folder: PurePath) -> Mapping[str, bool]:
        """The names in a folder, each with whether it is a folder itself."""
        return {}

    def _joined(self, folder: PurePath, path: str) -> PurePath:
        return PurePosixPath(posixpath.normpath(folder / path))

    def _on_disk(self, files: Mapping[str, PurePath]) -> dict[str, str]:
        return {name: str(file) for name, file in files.items()}

    def _file(self, folder: PurePath, path: str) -> PurePath | None:
        wanted = self._joined(folder, path)
        if self._is_file(wanted):
            return wanted
        found = folder if wanted.is_relative_to(folder) else type(wanted)(wanted.anchor)
        for part in wanted.relative_to(found).parts:
            if (name := self._listing(found).names.get(folded_file_name(part))) is None:
                return None
            found /= name
        return found if self._is_file(found) else None

    def _is_gone(self, path: str) -> bool:
        """Whether `path` names a folder of pictures that is here, so that only its file is not."""
        if "/" not in path:
            return False
        names = self._listing(self._joined(self._start, path).parent).names
        return any(re.fullmatch(PICTURE_NAME, name) for name in names)

    def _listing(self, folder: PurePath) -> _Listing:
        if folder not in self._listings:
            children = dict(sorted(self._children(folder).items()))
            pictures = (name for name in children if re.fullmatch(PICTURE_NAME, name))
            names = {folded_file_name(name.rpartition(".")[0]): name for name in pictures}
            names |= {folded_file_name(name): name for name in children}
            folders = [name for name, is_folder in children.items() if is_folder]
            self._listings[folder] = _Listing(names, folders)
        return self._listings[folder]

    def _other_lookup(self, sample: Sequence[str]) -> _Lookup | None:
        deepest = max((path.count("/") for path in sample), default=0)
        shortened = (partial(self._without_first, count) for count in range(1, deepest + 1))
        found = next((lookup for lookup in shortened if _finds_most(lookup, sample)), None)
        return found or self._subfolder_lookup(sample)

    def _without_first(self, count: int, path: str) -> PurePath | None:
        return self._file(self._start, "/".join(path.split("/")[count:]))

    def _subfolder_lookup(self, sample: Sequence[str]) -> _Lookup | None:
        holders = defaultdict(list)
        for folder in self._subfolders():
            for name in self._listing(folder).names:
                holders[name].append(folder)

        def places(path: str) -> dict[PurePath, PurePath]:
            first = folded_file_name(posixpath.normpath(path).partition("/")[0])
            return {at: file for at in holders.get(first, ()) if (file := self._file(at, path))}

        if not _finds_most(places, sample):
            return None
        # `train/` and `test/` often hold the same names. The table's own name says which is meant.
        rivals = [at for each in map(places, sample) if len(each) > 1 for at in each]
        likeness = max(map(self._likeness, rivals), default=0)

        def lookup(path: str) -> PurePath | None:
            found = {
                at: file for at, file in places(path).items() if self._likeness(at) >= likeness
            }
            if len(found) > 1:
                one, other, *_ = (at.relative_to(self._start).as_posix() for at in found)
                raise PipeloreError(
                    f"The picture {path!r} is in both {one!r} and {other!r}. Write the folder "
                    f"before each name, as in {f'{one}/{path}'!r}."
                )
            return next(iter(found.values()), None)

        return lookup

    def _subfolders(self) -> Iterator[PurePath]:
        level, room = [self._start], _MOST_SUBFOLDERS
        for _ in range(_SUBFOLDER_DEPTH):
            below = ((folder, name) for folder in level for name in self._listing(folder).folders)
            level = [at / name for at, name in below if not name.startswith((".", "__"))][:room]
            room -= len(level)
            yield from level

    def _likeness(self, folder: PurePath) -> int:
        """How many words a subfolder's path shares with the table's name."""
        ours, theirs = (
            set(re.findall(r"[^\W_]+", name.casefold()))
            for name in (self._table, str(folder.relative_to(self._start)))
        )
        return len(ours & theirs)


class DiskFolder(Folder):
    """The folder of a table's file or, for a frame or standard input, the working folder."""

    def __init__(self, table: Path | None = None) -> None:
        super().__init__(table.parent if table else Path(), table.stem if table else "")
        self.where = "relative to the " + ("table's file" if table else "working folder")
        self._within = _CONFINEMENT.get()

    def find(self, names: Sequence[str]) -> FoundFiles:
        self._start = Path(self._start).resolve()  # only now, as most tables have no pictures
        return super().find(names)

    def _is_file(self, path: PurePath) -> bool:
        with suppress(OSError):  # such as a name that is too long
            return path.is_relative_to(self._within or path) and Path(path).is_file()
        return False

    def _children(self, folder: PurePath) -> Mapping[str, bool]:
        with suppress(OSError, ValueError), os.scandir(folder) as entries:
            return {entry.name: entry.is_dir() for entry in entries}
        return {}

    def _joined(self, folder: PurePath, path: str) -> PurePath:
        joined = Path(path).expanduser() if path.startswith("~/") else folder / path
        return Path(os.path.normpath(joined))


class ZipFolder(Folder):
    """The files in a zip. A cell is only ever a key to its members, so it can name no other file.

    Those that are found are unpacked, under numbers, into a temporary folder that lasts as long as
    this object. A link is unpacked as a plain file, and so counts as a damaged picture.
    """

    where = "in the zip"

    def __init__(self, archive: zipfile.ZipFile, name: str, table: zipfile.ZipInfo) -> None:
        super().__init__(member_path(table).parent, member_path(table).stem)
        self._archive, self._name = archive, name
        self._unpacked: dict[PurePath, str] = {}

    @cached_property
    def _members(self) -> dict[PurePath, zipfile.ZipInfo]:
        members = self._archive.infolist()
        check_pictures(self._name, len(members), sum(member.file_size for member in members))
        files = ((member_path(member), member) for member in members if not member.is_dir())
        return {path: member for path, member in files if len(path.parts) <= MOST_PATH_PARTS}

    @cached_property
    def _tree(self) -> dict[PurePath, dict[str, bool]]:
        tree: dict[PurePath, dict[str, bool]] = defaultdict(dict)
        for file in self._members:
            for path in (file, *file.parents[:-1]):
                tree[path.parent][path.name] = path is not file
        return tree

    @cached_property
    def _scratch(self) -> Path:
        folder = tempfile.mkdtemp(prefix="pipelore-pictures-")
        delete = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        if cleanup := _CLEANUP.get():
            cleanup.callback(delete)
        return Path(folder).absolute()

    def _is_file(self, path: PurePath) -> bool:
        return path in self._members

    def _children(self, folder: PurePath) -> Mapping[str, bool]:
        return self._tree.get(folder, {})

    def _on_disk(self, files: Mapping[str, PurePath]) -> dict[str, str]:
        try:
            for file in files.values():
                if file not in self._unpacked:
                    copy = self._scratch / str(len(self._unpacked))
                    copy.write_bytes(self._content(self._members[file]))
                    self._unpacked[file] = str(copy)
        except OSError as error:
            raise PipeloreError(f"{self._name} cannot be unpacked: {error.strerror}.") from None
        return {name: self._unpacked[file] for name, file in files.items()}

    def _content(self, member: zipfile.ZipInfo) -> bytes:
        """A member's bytes, or none if they cannot be read."""
        # With other methods, `zipfile` may unpack far more than the size that a member states.
        if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            with suppress(Exception), self._archive.open(member) as stream:
                return stream.read(member.file_size)
        return b""


@contextmanager
def deleting_unpacked_pictures() -> Iterator[None]:
    """Delete what this thread unpacks within the block at its end, whatever still refers to it."""
    with ExitStack() as cleanup:
        cleanup.callback(_CLEANUP.reset, _CLEANUP.set(cleanup))
        yield


@contextmanager
def confined_to(folder: Path) -> Iterator[None]:
    """Let the tables that this thread reads within the block name no file outside `folder`.

    It is for an upload that was unpacked on disk, and so holds no link.
    """
    token = _CONFINEMENT.set(folder.resolve())
    try:
        yield
    finally:
        _CONFINEMENT.reset(token)


def _finds_most(lookup: Callable[[str], object], sample: Sequence[str]) -> bool:
    return 2 * sum(bool(lookup(path)) for path in sample) >= len(sample)


def folded_file_name(name: str) -> str:
    """Windows ignores letter case, and macOS writes an accent as a character of its own."""
    return unicodedata.normalize("NFC", name).casefold()


def member_path(member: zipfile.ZipInfo) -> PurePath:
    """A member's path below the root `/`, which no name can leave."""
    name = member.filename
    with suppress(UnicodeError):  # macOS writes UTF-8 without saying so, which reads as cp437
        name = name.encode("cp437").decode()
    return PurePosixPath(posixpath.normpath("/" + name.replace("\\", "/").lstrip("/")))
