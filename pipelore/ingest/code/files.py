"""Find the notebooks and scripts among some paths, within limits."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.tables.io.files import File, Upload, spelt

NOTEBOOK, SCRIPT = ".ipynb", ".py"
MOST_FILES, MOST_ENTRIES = 2_000, 200_000

_NOT_THE_USERS = {"__pycache__", "node_modules", "site-packages", "dist-packages", "__MACOSX"}
_MARKS_OF_AN_ENVIRONMENT = {"pyvenv.cfg", "conda-meta"}


class CodeFile(NamedTuple):
    name: str  # as reports give it, with forward slashes
    file: File

    @property
    def is_notebook(self) -> bool:
        return self.name.lower().endswith(NOTEBOOK)

    @property
    def module(self) -> tuple[str, ...]:
        """Its path as the parts of a dotted name."""
        path = PurePosixPath(self.name).with_suffix("")
        return path.parent.parts if path.name == "__init__" else path.parts


def code_files(paths: Sequence[File]) -> list[CodeFile]:
    """Each file once, those of a folder in alphabetical order."""
    found: dict[object, CodeFile] = {}
    for path in paths:
        for file in _files_at(path):
            name = file.name if isinstance(file, Upload) else spelt(file.as_posix())
            found.setdefault(
                file if isinstance(file, Upload) else file.resolve(), CodeFile(name, file)
            )
            if len(found) > MOST_FILES:
                raise TooLargeError(
                    f"There are more than {MOST_FILES:,} notebooks and scripts. Name fewer folders."
                )
    if not found:
        where = " or ".join(map(str, paths)) or "an empty list of paths"
        raise PipeloreError(f"There is no {NOTEBOOK} or {SCRIPT} file in {where}.")
    return list(found.values())


def _files_at(path: File) -> Iterator[File]:
    if isinstance(path, Path):
        path = Path(os.path.expanduser(path))  # noqa: PTH111, as Path's raises for an unknown user
        if os.path.isdir(path):  # noqa: PTH112, as Path's raises for a name that is too long
            yield from _files_under(path)
            return
        if not os.path.isfile(path):  # noqa: PTH113
            raise PipeloreError(f"There is no file or folder {str(path)!r}.")
    if not _is_code(path.name):
        raise PipeloreError(f"{path} is not a notebook ({NOTEBOOK}) or a Python script ({SCRIPT}).")
    yield path


def _files_under(top: Path) -> Iterator[Path]:
    entries = 0
    for folder, folders, names in os.walk(top):
        if (entries := entries + len(folders) + len(names)) > MOST_ENTRIES:
            raise TooLargeError(
                f"{top} holds more than {MOST_ENTRIES:,} files. Name the folders with the code."
            )
        if Path(folder) != top and _MARKS_OF_AN_ENVIRONMENT & {*folders, *names}:
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_THE_USERS)
        paths = (Path(folder, name) for name in sorted(names) if name[0] != "." and _is_code(name))
        yield from filter(os.path.isfile, paths)


def _is_code(name: str) -> bool:
    return name.lower().endswith((NOTEBOOK, SCRIPT))
