"""Say how to install OpenMP, which the wheels of LightGBM and XGBoost expect of the system."""

import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pipelore.errors import PipeloreError

# Windows names the library that was asked for, and not the one that it lacks.
_SYMPTOM = re.compile(r"libg?omp[.\d]*\.(so|dylib)|vcomp\d+\.dll|lightgbm\.dll.*dependencies")
_COMMANDS = {
    "darwin": "brew install libomp",
    "win32": "winget install Microsoft.VCRedist.2015+.x64",
    **dict.fromkeys(("debian", "ubuntu"), "sudo apt-get install libgomp1"),
    **dict.fromkeys(("fedora", "rhel"), "sudo dnf install libgomp"),
    "suse": "sudo zypper install libgomp1",
    "alpine": "apk add libgomp",
    "arch": "sudo pacman -S gcc-libs",
}


@contextmanager
def explaining_openmp() -> Iterator[None]:
    """An error that comes from the lack of OpenMP is replaced by one that gives the remedy."""
    try:
        yield
    except Exception as error:
        if not _is_for_lack_of_it(error):
            raise
        command = next((_COMMANDS[name] for name in _systems() if name in _COMMANDS), None)
        remedy = f"with: {command}" if command else "as the package libgomp or libgomp1."
        raise PipeloreError(
            f"LightGBM needs the system's OpenMP library, which is missing. Install it {remedy}"
        ) from None


def _is_for_lack_of_it(error: BaseException | None) -> bool:
    while isinstance(error, PipeloreError):  # its message may quote a user's text
        error = error.__cause__
    return error is not None and bool(_SYMPTOM.search(str(error)))


def _systems() -> list[str]:
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        return [release["ID"], *release.get("ID_LIKE", "").split()]
    return [sys.platform]
