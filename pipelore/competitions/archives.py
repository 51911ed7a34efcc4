"""Unpack a competition's zips into a workspace, within the limits on files and bytes."""

import shutil
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path, PurePath

from pipelore.errors import PipeloreError
from pipelore.tables.io.files import File, Upload
from pipelore.tables.io.folders import MOST_PATH_PARTS, member_path
from pipelore.tables.io.limits import check_bytes, check_pictures
from pipelore.tables.io.unpacking import opened


class Unpacker:
    """Unpacks zips. The limits hold for all of them together, so nesting gains a bomb nothing."""

    def __init__(self, name: str) -> None:
        self._name, self._files, self._bytes = name, 0, 0

    def unpack(
        self, file: File, name: str, into: Path, is_wanted: Callable[[PurePath], bool]
    ) -> list[PurePath]:
        """Write the wanted members as plain files below `into`, and give the others' paths."""
        try:
            with ExitStack() as stack:
                source = opened(file, stack) if isinstance(file, Upload) else file
                archive = stack.enter_context(zipfile.ZipFile(source))
                files = (each for each in archive.infolist() if not each.is_dir())
                members = {member_path(each).relative_to("/"): each for each in files}
                wanted = {
                    path: member
                    for path, member in members.items()
                    if 0 < len(path.parts) <= MOST_PATH_PARTS and is_wanted(path)
                }
                self._count(name, len(members), [each.file_size for each in wanted.values()])
                for path, member in wanted.items():
                    _write(archive, member, name, into, path)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeError):
            raise PipeloreError(f"{name} is damaged, or is no zip. Download it again.") from None
        except OSError as error:
            raise PipeloreError(f"{name} cannot be unpacked: {error.strerror}.") from None
        return [path for path in members if path not in wanted]

    def _count(self, name: str, files: int, sizes: list[int]) -> None:
        if len(sizes) == 1:  # most likely a table, for which that message has the better remedy
            check_bytes(name, sizes[0])
        self._files, self._bytes = self._files + files, self._bytes + sum(sizes)
        check_pictures(self._name, self._files, self._bytes)


def _write(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str, into: Path, path: PurePath
) -> None:
    if member.flag_bits & 1:
        raise PipeloreError(f"{name} is protected by a password. Unpack it first.")
    # With other methods, `zipfile` may unpack far more than the size that a member states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise PipeloreError(f"{name} is compressed in an unusual way. Unpack it first.")
    copy = into.joinpath(*path.parts)
    if not copy.is_relative_to(into):  # on Windows, a part such as `C:` starts the path anew
        raise PipeloreError(f"{name} holds a file with the unusable name {str(path)!r}.")
    copy.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as stream, copy.open("wb") as out:
        shutil.copyfileobj(stream, out)
