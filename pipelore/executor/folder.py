"""A model's folder: its record, its fitted pipelines, and the papers that explain it."""

import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from pipelore.errors import PipeloreError
from pipelore.executor.model import FORMAT_VERSION, Model, ModelRecord, Stamp
from pipelore.kg.records import RunRecord

_RECORD_FILE = "model.json"
REPORT_FILE, CODE_FILE, RUN_FILE = "report.html", "pipeline.py", "run.json"


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a place where saving would fail or mix with other files."""
    if folder.exists() and not (
        folder.is_dir() and (_format_of(folder) or not any(folder.iterdir()))
    ):
        raise PipeloreError(f"{folder} exists and is not a saved model. Choose another --out.")
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise PipeloreError(f"Cannot write to {nearest}. Choose another --out.")


def save_model(model: Model, folder: Path, papers: Mapping[str, str]) -> None:
    """Save `model`. One that was there stays whole until the new record replaces its own."""
    check_destination(folder)
    is_new = not folder.exists()
    earlier = set(folder.glob("fitted-" + "[0-9a-f]" * 8))
    fitted = folder / f"fitted-{uuid.uuid4().hex[:8]}"
    members = [
        msgspec.structs.replace(
            member, files=tuple(f"{fitted.name}/{Path(f).name}" for f in member.files)
        )
        for member in model.record.members
    ]
    record = msgspec.structs.replace(model.record, members=tuple(members))
    try:
        fitted.mkdir(parents=True)
        for file, content in model.pickles.items():
            (fitted / Path(file).name).write_bytes(content)
        for name, text in papers.items():
            (fitted / name).write_text(text, encoding="utf-8")
        draft = fitted / _RECORD_FILE
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(record)))
        draft.replace(folder / _RECORD_FILE)
    except OSError as error:
        shutil.rmtree(folder if is_new else fitted, ignore_errors=True)
        raise PipeloreError(f"Cannot save the model in {folder}: {error.strerror}.") from error
    for name in (REPORT_FILE, CODE_FILE, RUN_FILE):
        if name in papers:
            (fitted / name).replace(folder / name)
        else:
            (folder / name).unlink(missing_ok=True)
    for replaced in earlier:
        shutil.rmtree(replaced, ignore_errors=True)


def load_model(folder: Path) -> Model:
    """Read a model folder. Like any pickle it runs code when used, so it must be trusted."""
    _require_a_model(folder)
    try:
        record = msgspec.json.decode((folder / _RECORD_FILE).read_bytes(), type=ModelRecord)
        files = [file for member in record.members for file in member.files]
        return Model(record, {file: (folder / file).read_bytes() for file in files})
    except (OSError, msgspec.DecodeError) as error:
        raise PipeloreError(
            f"The model in {folder} is damaged ({error}). Rebuild it with `pipelore run`."
        ) from error


def load_run(folder: Path) -> RunRecord:
    _require_a_model(folder)
    try:
        return msgspec.json.decode((folder / RUN_FILE).read_bytes(), type=RunRecord)
    except (OSError, msgspec.DecodeError) as error:
        raise PipeloreError(f"The run's record in {folder} cannot be read ({error}).") from error


def report_in(folder: Path, run: str) -> dict[str, str]:
    """As a paper, if the folder has that run's report, which nothing can make again."""
    with suppress(PipeloreError, OSError, UnicodeError):
        if load_run(folder).id == run:
            return {REPORT_FILE: (folder / REPORT_FILE).read_text(encoding="utf-8")}
    return {}


def _require_a_model(folder: Path) -> None:
    version = _format_of(folder)
    if folder.suffix == ".zip" and folder.is_file():
        raise PipeloreError(f"Unzip {folder}, and name the folder that is in it.")
    if version is None:
        raise PipeloreError(f"{folder} is not a saved model. Make one with `pipelore run --out`.")
    if version > FORMAT_VERSION:
        raise PipeloreError(f"{folder} was saved by a newer Pipelore. Upgrade to use it.")


def _format_of(folder: Path) -> int | None:
    try:
        return msgspec.json.decode(
            (folder / _RECORD_FILE).read_bytes(), type=Stamp
        ).pipelore_model_format
    except (OSError, msgspec.DecodeError):
        return None
