"""Paths as users type them, the cache folder, and writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a temporary file to write, which replaces `path` unless the block raises."""
    temporary = path.parent / f".{uuid4().hex}.partial"
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def cache_folder() -> Path:
    """Where Pipelore keeps what it can compute or fetch again."""
    from platformdirs import user_cache_path

    given = os.environ.get("PIPELORE_CACHE")
    return expanded(given) if given else user_cache_path("pipelore", appauthor=False)


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with the home folder in place of a leading `~`."""
    # `Path.expanduser` raises an error for a file that is merely called `~draft.csv`.
    return Path(os.path.expanduser(path))  # noqa: PTH111
