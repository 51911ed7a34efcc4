"""Save a model folder: its record, fitted pipelines, weights and the run's artifacts."""

import hashlib
import os
import shutil
import uuid
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec

from pipelore.errors import PipeloreError
from pipelore.paths import expanded
from pipelore.predictor.locking import locked
from pipelore.predictor.model import FORMAT_VERSION, Model, ModelRecord, Stamp
from pipelore.predictor.model_set import AnyModel, ModelSet

RECORD_FILE, _CHECKSUMS_FILE = "model.json", "checksums.json"
REPORT_FILE, CODE_FILE, RUN_FILE = "report.html", "pipeline.py", "run.json"
OUT_OF_FOLD_FILE, PREDICTIONS_FILE = "out_of_fold.parquet", "predictions.csv"
SUBMISSION_FILE = "submission.csv"  # lies beside the model, and is no part of it
UNFINISHED_FILE = ".pipelore-unfinished"  # marks a folder whose model `solve` has yet to save
_ARTIFACTS = (REPORT_FILE, CODE_FILE, RUN_FILE)
_SUMMARY_FILE = "training.msgpack"
_FITTED = "fitted-" + "[0-9a-f]" * 8

Artifacts = Mapping[str, str | bytes]  # by bare file name


class _Origin(msgspec.Struct, frozen=True):
    run: str
    task: str


@dataclass(frozen=True)
class Destination:
    """An output folder that was checked before the run began."""

    folder: Path
    found: _Origin | None  # of the model that it held then

    def save(
        self,
        model: AnyModel,
        artifacts: Artifacts,
        *,
        replaces: bool = True,
        later: Collection[str] = (),
    ) -> str | None:
        """Save `model`. If another had to be moved aside, return a notice that says where to.

        With `replaces`, the model that was found gives way if it is untouched and of the same task.
        `later` names the artifacts that `add` will bring, whose places are cleared now.
        """
        folder, is_new = self.folder, not self.folder.exists()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with locked(folder):
                earlier = [*model_files(folder), *_further_files(folder, [*artifacts, *later])]
                reason = self._reason_to_keep(model, earlier, replaces) if earlier else None
                with _saving(model, artifacts, folder):
                    aside = _copy_aside(folder, earlier) if reason else None
                for each in earlier:
                    if each.match(_FITTED):
                        shutil.rmtree(each, ignore_errors=True)
                    elif each.name not in (RECORD_FILE, *artifacts):
                        each.unlink(missing_ok=True)
        except OSError as error:
            if is_new:
                with suppress(OSError):
                    folder.rmdir()
            cause = error.strerror or error
            raise PipeloreError(f"Cannot save the model in {folder}: {cause}.") from error
        if aside is None:
            return None
        return f"The model that was in {folder} {reason}, so it is now in {aside}."

    def add(self, model: AnyModel, artifacts: Mapping[str, bytes]) -> None:
        """Add files to the saved `model`, as if they had been saved with it."""
        folder = self.folder
        try:
            with locked(folder):
                is_ours = _origin_of(folder) == _Origin(model.record.run, model.record.task)
                if not is_ours or any(os.path.lexists(folder / name) for name in artifacts):
                    raise PipeloreError(f"Something else has written to {folder} meanwhile.")
                for checksums in folder.glob(f"{_FITTED}/{_CHECKSUMS_FILE}"):
                    saved = msgspec.json.decode(checksums.read_bytes(), type=dict[str, str])
                    _write_whole(checksums, msgspec.json.encode(saved | _checksums(artifacts)))
                for name, content in artifacts.items():
                    _write_whole(folder / name, content)
        except (OSError, msgspec.DecodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise PipeloreError(f"Cannot write to {folder}: {cause}.") from error

    def _reason_to_keep(self, model: AnyModel, files: list[Path], replaces: bool) -> str | None:
        origin = _origin_of(self.folder)
        if origin and origin.task != model.record.task:
            return "is for another task"
        if origin != self.found:
            return "was saved by another run meanwhile"
        if not _is_untouched(self.folder, files):
            return "may have been edited"
        return None if replaces else "may be the better one"


def check_destination(folder: Path) -> Destination:
    """Refuse, before any work is done, a place where saving would fail or mix with other files."""
    try:
        folder = expanded(folder)
        if folder.is_symlink() and not folder.exists():
            folder = Path(os.path.realpath(folder))
        if os.path.lexists(folder) and not _is_empty_or_a_model(folder):
            raise PipeloreError(f"{folder} exists and is not a saved model. Choose another --out.")
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    except OSError as error:
        raise PipeloreError(f"Cannot write to {folder}: {error.strerror}.") from error
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise PipeloreError(f"Cannot write to {nearest}. Choose another --out.")
    return Destination(folder, _origin_of(folder))


def save_model(model: AnyModel, folder: Path, artifacts: Artifacts) -> str | None:
    """Check `folder` and save there at once. See `Destination.save`."""
    return check_destination(folder).save(model, artifacts)


def model_files(folder: Path) -> list[Path]:
    """What any saving would replace in `folder`."""
    named = [folder / name for name in (RECORD_FILE, *_ARTIFACTS)]
    return [*filter(Path.exists, named), *folder.glob(_FITTED)]


def _further_files(folder: Path, artifacts: Collection[str]) -> list[Path]:
    """The model's other artifacts, such as its predictions, and the files in the way of new ones.

    Anything else in `folder` is the user's, and stays. So is an artifact that they have changed.
    """
    saved: dict[str, str] = {}
    for file in folder.glob(f"{_FITTED}/{_CHECKSUMS_FILE}"):
        with suppress(OSError, msgspec.DecodeError):
            saved |= msgspec.json.decode(file.read_bytes(), type=dict[str, str])
    return [
        each
        for each in folder.iterdir()
        if each.is_file() and _is_further(each.name)
        if each.name in artifacts or (each.name in saved and saved[each.name] == _checksum(each))
    ]


def _is_further(name: str) -> bool:
    return "/" not in name and name not in (RECORD_FILE, *_ARTIFACTS)


def _checksum(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _checksums(contents: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}


def _write_whole(file: Path, content: bytes) -> None:
    """Write `file` so that it is never there in part."""
    partial = file.with_name(f".{file.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def fitted_files(folder: Path) -> list[Path]:
    """The fitted pipelines and encoders' weights in `folder`, even if its record is damaged."""
    return sorted(folder.absolute().glob(f"{_FITTED}/*"))


@contextmanager
def _saving(model: AnyModel, artifacts: Artifacts, folder: Path) -> Iterator[None]:
    """Write the model before the block, and move it into place only if the block succeeds."""
    fitted = folder / f"fitted-{uuid.uuid4().hex[:8]}"
    record: Stamp
    if isinstance(model, ModelSet):
        parts = [_laid_out(e, fitted.name, f"{n}-") for n, e in enumerate(model.trained, start=1)]
        record = msgspec.structs.replace(model.record, models=tuple(own for own, _ in parts))
        contents = {name: each for _, files in parts for name, each in files.items()}
    else:
        record, contents = _laid_out(model, fitted.name)
    contents |= {name: e.encode() if isinstance(e, str) else e for name, e in artifacts.items()}
    contents[RECORD_FILE] = msgspec.json.format(msgspec.json.encode(record))
    try:
        fitted.mkdir()
        for name, content in contents.items():
            (fitted / Path(name).name).write_bytes(content)
        (fitted / _CHECKSUMS_FILE).write_bytes(msgspec.json.encode(_checksums(contents)))
        yield
    except BaseException:
        shutil.rmtree(fitted, ignore_errors=True)
        raise
    (fitted / RECORD_FILE).replace(folder / RECORD_FILE)
    for name in artifacts:
        (fitted / name).replace(folder / name)


def _laid_out(model: Model, fitted: str, prefix: str = "") -> tuple[ModelRecord, dict[str, bytes]]:
    """A model's record and the contents of its files, once those are in the folder `fitted`."""
    places = {file: f"{fitted}/{prefix}{Path(file).name}" for file in model.pickles}
    members = tuple(
        msgspec.structs.replace(member, files=tuple(places[file] for file in member.files))
        for member in model.record.members
    )
    weights = {f"{fitted}/{name}": each for name, each in model.pretrained.items()}
    summary = {f"{fitted}/{prefix}{_SUMMARY_FILE}": model.summary} if model.summary else {}
    record = msgspec.structs.replace(
        model.record, members=members, pretrained=tuple(weights), summary=next(iter(summary), None)
    )
    return record, {places[file]: each for file, each in model.pickles.items()} | weights | summary


def _is_untouched(folder: Path, files: list[Path]) -> bool:
    """Whether the model's `files` are just those that were saved, by the checksums among them."""
    found, saved = dict[str, str](), dict[str, str]()
    try:
        for each in files:
            for file in each.iterdir() if each.is_dir() else [each]:
                if file.name == _CHECKSUMS_FILE:
                    saved = msgspec.json.decode(file.read_bytes(), type=dict[str, str])
                else:
                    found[file.relative_to(folder).as_posix()] = _checksum(file)
    except (OSError, msgspec.DecodeError):
        return False
    # The user may have taken the predictions away.
    return found == {name: e for name, e in saved.items() if name in found or not _is_further(name)}


def _copy_aside(folder: Path, files: list[Path]) -> Path:
    aside = new_folder_beside(folder)
    try:
        for each in files:
            (shutil.copytree if each.is_dir() else shutil.copy2)(each, aside / each.name)
    except BaseException:
        shutil.rmtree(aside, ignore_errors=True)
        raise
    return aside


def new_folder_beside(folder: Path) -> Path:
    """A new sibling of `folder`, or a child if its parent is read-only or on another disk."""
    real = folder.resolve()
    is_usable = os.access(real.parent, os.W_OK) and not os.path.ismount(real)
    stem = f"{real.name[:50]}-earlier" if is_usable else "earlier"
    for number in count(1):
        with suppress(FileExistsError):
            (made := (real.parent if is_usable else real) / f"{stem}-{number}").mkdir()
            break
    return made


def _is_empty_or_a_model(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    # Another run may be saving its first model there, or have been killed as it did.
    left = _FITTED, SUBMISSION_FILE, ".*.partial"
    is_empty = all(any(map(each.match, left)) for each in folder.iterdir())
    return is_empty or (folder / UNFINISHED_FILE).exists() or _format_of(folder) is not None


def _origin_of(folder: Path) -> _Origin | None:
    try:
        return msgspec.json.decode((folder / RECORD_FILE).read_bytes(), type=_Origin)
    except (OSError, msgspec.DecodeError):
        return None


def require_a_model(folder: Path | zipfile.Path) -> None:
    """Raise unless `folder` holds a model in a format that this version reads."""
    version = _format_of(folder)
    if version is None:
        raise PipeloreError(f"{folder} is not a saved model. Make one with `pipelore run --out`.")
    if version > FORMAT_VERSION:
        raise PipeloreError(f"{folder} was saved by a newer Pipelore. Upgrade to use it.")


def _format_of(folder: Path | zipfile.Path) -> int | None:
    try:
        return msgspec.json.decode(
            (folder / RECORD_FILE).read_bytes(), type=Stamp
        ).pipelore_model_format
    except (OSError, msgspec.DecodeError):
        return None
