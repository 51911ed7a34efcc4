"""The outbox: writes that could not reach the graph are kept on disk for the next command."""

import os
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import msgspec
from msgspec import Struct
from platformdirs import user_data_path

from pipelore.errors import GraphError
from pipelore.identity import content_id
from pipelore.kg.kinds import KINDS, SETTING
from pipelore.kg.records import Batch
from pipelore.kg.store import Store
from pipelore.paths import atomic_write

# A try that fails slowly must not take more than this share of a run.
_SHARE_FOR_TRYING = 0.1
# The first release delivers each *.json file and deletes it, without the screenings that it holds.
_SUFFIX, _SUFFIX_WITH_SCREENINGS = ".json", ".json2"


class BlendWeights(Struct, frozen=True):
    task: str
    protocol: str
    weights: dict[str, float]


class PendingWrite(Struct, frozen=True):
    """Records and ensemble weights to write to a graph. Writing them is idempotent."""

    batch: Batch
    blends: tuple[BlendWeights, ...] = ()

    def write_to(self, store: Store) -> None:
        store.write(self.batch)
        for blend in self.blends:
            store.set_blend(blend.task, blend.protocol, blend.weights)

    def __add__(self, later: "PendingWrite") -> "PendingWrite":
        names = (kind.plural for kind in KINDS if kind is not SETTING)
        lists = {name: getattr(self.batch, name) + getattr(later.batch, name) for name in names}
        return PendingWrite(Batch(**lists), self.blends + later.blends)


class Outbox:
    """Writes a run's records without waiting or raising if the graph is down or locked."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: PendingWrite | None = None
        self._file: Path | None = None
        self._next_try = 0.0
        self._cause = self._loss = ""

    def send(self, pending: PendingWrite) -> None:
        """Write to the graph, or else to disk. If both fail, `trouble` says so."""
        self._waiting = self._waiting + pending if self._waiting else pending
        if (began := time.monotonic()) >= self._next_try:
            try:
                with self._store.without_retries():
                    self._waiting.write_to(self._store)
                self._waiting = None
            except GraphError as error:
                self._cause = str(error)
                self._next_try = began + (time.monotonic() - began) / _SHARE_FOR_TRYING
        try:
            self._keep()
            self._loss = ""
        except OSError as error:
            self._loss = str(error.strerror)

    @property
    def trouble(self) -> str | None:
        """A notice of why writes are pending and where they are kept, or None if none are."""
        if self._waiting is None:
            return None
        folder = _folder_of(self._store)
        if self._loss:
            return f"{self._cause} Nor can the outcomes wait in {folder}: {self._loss}."
        return f"{self._cause} The outcomes wait in {folder}, and the next command writes them."

    def _keep(self) -> None:
        # A new name each time, as another process may be delivering the old file and deleting it.
        earlier, file = self._file, None
        if self._waiting:
            suffix = _SUFFIX_WITH_SCREENINGS if self._waiting.batch.screenings else _SUFFIX
            file = _folder_of(self._store) / f"{time.time_ns()}-{uuid4().hex[:8]}{suffix}"
            file.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(file) as draft, draft.open("xb") as opened:
                opened.write(msgspec.json.encode(self._waiting))
                opened.flush()
                os.fsync(opened.fileno())
        self._file = file
        if earlier:
            earlier.unlink(missing_ok=True)


def deliver_waiting(store: Store) -> bool:
    """Write what earlier runs left, oldest first, and return whether anything was written."""
    has_written = False
    folder, suffixes = _folder_of(store), (_SUFFIX, _SUFFIX_WITH_SCREENINGS)
    for file in sorted(file for suffix in suffixes for file in folder.glob(f"*{suffix}")):
        try:
            with suppress(OSError, msgspec.DecodeError):
                msgspec.json.decode(file.read_bytes(), type=PendingWrite).write_to(store)
                has_written = True
                file.unlink()
        except GraphError:
            break  # each of the others would wait as long, and fail too
    return has_written


def _folder_of(store: Store) -> Path:
    return user_data_path("pipelore", appauthor=False) / "outbox" / content_id(store.location)
