"""A network's files: downloaded from the Hugging Face Hub at a pinned revision, or in a model."""

import inspect
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from pipelore.encoders.conversion import export_backbone
from pipelore.errors import PipeloreError, require_extra
from pipelore.paths import atomic_write

_RUN_A_FUNCTION = "import runpy, sys; runpy.run_path(sys.argv[1])[sys.argv[2]](*sys.argv[3:])"

_SAVED_WEIGHTS = ContextVar[Sequence[Path]]("saved_weights", default=())

Announce = Callable[[str], None]


class WeightsError(PipeloreError, OSError):
    """This machine lacks an encoder's weights, and cannot get them."""


class HubUnreachableError(WeightsError):
    """The Hub does not answer, so it is no use to ask for other weights."""


@contextmanager
def using_saved_weights(files: Sequence[Path]) -> Iterator[None]:
    """Within the block, these files of a model folder stand in for those that the machine lacks."""
    token = _SAVED_WEIGHTS.set(files)
    try:
        yield
    finally:
        _SAVED_WEIGHTS.reset(token)


def _announce_nothing(step: str) -> None:
    pass


@dataclass(frozen=True)
class Weights:
    """Files that are used as they are downloaded. The Hub's cache keeps them."""

    title: str
    repository: str
    revision: str
    sources: tuple[str, ...]  # within the repository
    megabytes: int
    # A saved model's own copies, as `for_a_model` names them. With these the Hub is never asked.
    held: Mapping[str, bytes] | None = field(default=None, kw_only=True, compare=False, repr=False)

    @property
    def id(self) -> str:
        return f"{self.repository.partition('/')[2]}-{self.revision[:8]}"

    def is_ready(self) -> bool:
        """Whether the files are on this machine. It uses no network."""
        return bool(self._on_disk() or self._in_a_model_folder())

    def make_ready(self, announce: Announce = _announce_nothing) -> dict[str, Path]:
        """The files by name. What is missing is fetched, or a `WeightsError` says why not.

        `announce` hears of each slow step. The Hub's client draws the progress bar.
        """
        return self._on_disk() or self._in_a_model_folder() or self._fetched(announce)

    def file(self, name: str) -> Path | bytes:
        return self.held[f"{self.id}-{name}"] if self.held else self.make_ready()[name]

    def for_a_model(self) -> dict[str, bytes]:
        """The contents of the files, under names that no other weights have."""
        return {f"{self.id}-{name}": path.read_bytes() for name, path in self.make_ready().items()}

    def __reduce__(self) -> tuple[Any, ...]:
        # A call, so that whoever unpickles a fitted pipeline can add the model's copies to it.
        # Its arguments are stored by position, so a new field must be keyword-only.
        arguments = tuple(getattr(self, each.name) for each in fields(self) if not each.kw_only)
        return type(self), arguments, {"held": self.held} if self.held else None

    def _on_disk(self) -> dict[str, Path] | None:
        return self._in_the_hub_cache()

    def _file_names(self) -> list[str]:
        return [Path(source).name for source in self.sources]

    def _in_a_model_folder(self) -> dict[str, Path] | None:
        saved = {path.name: path for path in _SAVED_WEIGHTS.get()}
        names = {name: f"{self.id}-{name}" for name in self._file_names()}
        is_whole = saved.keys() >= {*names.values()}
        return {name: saved[each] for name, each in names.items()} if is_whole else None

    def _in_the_hub_cache(self) -> dict[str, Path] | None:
        from huggingface_hub import try_to_load_from_cache

        found = {}
        for source in self.sources:
            path = try_to_load_from_cache(self.repository, source, revision=self.revision)
            if not isinstance(path, str):
                return None
            found[Path(source).name] = Path(path)
        return found

    def _fetched(self, announce: Announce) -> dict[str, Path]:
        import huggingface_hub as hub

        lacking = f"The weights of {self.title} are not on this machine, and"
        if hub.is_offline_mode():
            raise HubUnreachableError(f"{lacking} HF_HUB_OFFLINE forbids downloading them.")
        place: dict[str, Any] = {"repo_id": self.repository, "revision": self.revision}
        has_answered = False
        try:
            # A download tries again for minutes where there is no network. This asks only once.
            hub.get_hf_file_metadata(hub.hf_hub_url(filename=self.sources[0], **place))
            has_answered = True
            announce(f"Downloading {self.title} ({self.megabytes} MB), which happens once.")
            paths = [Path(hub.hf_hub_download(filename=each, **place)) for each in self.sources]
        except Exception as error:  # of the Hub, of the disk or of either of its HTTP libraries
            cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
            if has_answered or isinstance(error, hub.errors.HfHubHTTPError):
                raise WeightsError(f"{lacking} their download failed ({cause}).") from error
            unreachable = f"{lacking} the Hugging Face Hub cannot be reached ({cause})."
            raise HubUnreachableError(unreachable) from error
        return {path.name: path for path in paths}


@dataclass(frozen=True)
class BackboneWeights(Weights):
    """A timm model, which is exported to ONNX once. The Hub's folder for assets keeps that."""

    architecture: str
    export: int = 2  # raise this when `export_backbone` comes to compute other features

    @property
    def id(self) -> str:
        return f"{super().id}-{self.export}"

    def _file_names(self) -> list[str]:
        return ["model.onnx"]

    def _exported(self) -> Path:
        from huggingface_hub.constants import HF_ASSETS_CACHE

        return Path(HF_ASSETS_CACHE, "pipelore", f"{self.id}.onnx")

    def _on_disk(self) -> dict[str, Path] | None:
        return {"model.onnx": self._exported()} if self._exported().is_file() else None

    def _fetched(self, announce: Announce) -> dict[str, Path]:
        try:
            require_extra("images")
        except PipeloreError as error:
            raise WeightsError(f"{self.title} is not yet set up on this machine. {error}") from None
        [source] = (self._in_the_hub_cache() or super()._fetched(announce)).values()
        announce(f"Converting {self.title} to ONNX, which happens once.")
        try:
            self._exported().parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(self._exported()) as temporary:
                _run_apart(export_backbone, self.architecture, source, temporary)
        except OSError as error:
            raise WeightsError(f"{self.title} could not be converted to ONNX ({error}).") from error
        return {"model.onnx": self._exported()}


def _run_apart(function: Callable[..., None], *arguments: str | Path) -> None:
    """Call a function in a new process, since torch and LightGBM can crash when they share one.

    The function is found by its file, which also works where it was copied into exported code.
    """
    found = inspect.getfile(function), function.__name__
    command = [sys.executable, "-P", "-c", _RUN_A_FUNCTION, *found, *arguments]
    ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if ended.returncode:
        last_line = ended.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(last_line or f"exit status {ended.returncode}")
