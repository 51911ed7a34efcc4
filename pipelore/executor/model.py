"""A trained model, which is a blend of fitted pipelines, and its folder."""

import os
import pickle
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tables.columns import Column, parse_columns
from pipelore.tables.target import Label

FORMAT_VERSION = 1
_RECORD_FILE = "model.json"


class Member(msgspec.Struct, frozen=True, kw_only=True):
    pipeline: PipelineSpec
    description: str
    weight: float
    files: tuple[str, ...]  # one fitted pipeline each, within the folder; their mean counts


class _Stamp(msgspec.Struct, frozen=True, kw_only=True):
    pipelore_model_format: int


class ModelRecord(_Stamp, frozen=True, kw_only=True):
    """The contents of `model.json`."""

    run: str
    task: str
    target: str
    problem: str
    metric: str
    score: float | None
    columns: tuple[Column, ...]
    classes: tuple[Label, ...]
    class_factors: tuple[float, ...] | None
    members: tuple[Member, ...]
    libraries: dict[str, str]


@dataclass(frozen=True)
class Model:
    """Fitted pipelines stay pickled until they first predict, so a run never loads them."""

    record: ModelRecord
    pickles: dict[str, bytes]

    def estimate(self, cells: pd.DataFrame) -> np.ndarray:
        """Values, or a column of probabilities per class, for every row in order."""
        frame = parse_columns(self.record.columns, cells)
        if frame.empty:
            raise PipeloreError("There are no rows to predict.")
        class_count = len(self.record.classes)
        with self._explaining_errors():
            parts = [
                predict_with(self._pipelines[file], frame, class_count)
                * member.weight
                / len(member.files)
                for member in self.record.members
                for file in member.files
            ]
        return np.sum(parts, axis=0)

    def predict(self, cells: pd.DataFrame) -> np.ndarray:
        """Values, or labels as the training table wrote them."""
        if not self.record.classes:
            return self.estimate(cells)
        return pd.Series(self.record.classes).to_numpy()[self.class_numbers(cells)]

    def class_numbers(self, cells: pd.DataFrame) -> np.ndarray:
        return (self.estimate(cells) * (self.record.class_factors or 1.0)).argmax(axis=1)

    def known_labels(self) -> dict[str, set[str]]:
        """For each categorical column, the labels that some fitted pipeline has seen."""
        labels: dict[str, set[str]] = {}
        with self._explaining_errors():
            for pipeline in self._pipelines.values():
                for name, categories in pipeline["columns"].categories_.items():
                    labels.setdefault(name, set()).update(categories)
        return labels

    @property
    def weights(self) -> dict[str, float]:
        return {member.pipeline.id: member.weight for member in self.record.members}

    @cached_property
    def _pipelines(self) -> dict[str, Any]:
        return {file: pickle.loads(content) for file, content in self.pickles.items()}

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        """Under other library versions a pickle may fail to load, or load and then fail."""
        try:
            yield
        except (PipeloreError, MemoryError):
            raise
        except Exception as error:
            made_with = " ".join(
                f"{name}=={version}" for name, version in self.record.libraries.items()
            )
            raise PipeloreError(
                f"The model does not work here ({type(error).__name__}: {error}). Rebuild it with "
                f"`pipelore run`, or install the versions that made it: {made_with}"
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.record, self.pickles)


def predict_with(pipeline: Any, frame: pd.DataFrame, class_count: int) -> np.ndarray:
    """One fitted pipeline's estimate, with zeros for any class that its rows lacked."""
    if not class_count:
        return pipeline.predict(frame)
    probabilities = np.zeros((len(frame), class_count))
    probabilities[:, pipeline.classes_] = pipeline.predict_proba(frame)
    return probabilities


def check_destination(folder: Path) -> None:
    """Refuse, before any work is done, a place where saving would fail or mix with other files."""
    if folder.exists() and not (
        folder.is_dir() and (_format_of(folder) or not any(folder.iterdir()))
    ):
        raise PipeloreError(f"{folder} exists and is not a saved model. Choose another --out.")
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise PipeloreError(f"Cannot write to {nearest}. Choose another --out.")


def save_model(model: Model, folder: Path) -> None:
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
        draft = fitted / _RECORD_FILE
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(record)))
        draft.replace(folder / _RECORD_FILE)
    except OSError as error:
        shutil.rmtree(folder if is_new else fitted, ignore_errors=True)
        raise PipeloreError(f"Cannot save the model in {folder}: {error.strerror}.") from error
    for replaced in earlier:
        shutil.rmtree(replaced, ignore_errors=True)


def load_model(folder: Path) -> Model:
    """Read a model folder. Like any pickle it runs code when used, so it must be trusted."""
    version = _format_of(folder)
    if folder.suffix == ".zip" and folder.is_file():
        raise PipeloreError(f"Unzip {folder}, and name the folder that is in it.")
    if version is None:
        raise PipeloreError(f"{folder} is not a saved model. Make one with `pipelore run --out`.")
    if version > FORMAT_VERSION:
        raise PipeloreError(f"{folder} was saved by a newer Pipelore. Upgrade to use it.")
    try:
        record = msgspec.json.decode((folder / _RECORD_FILE).read_bytes(), type=ModelRecord)
        files = [file for member in record.members for file in member.files]
        return Model(record, {file: (folder / file).read_bytes() for file in files})
    except (OSError, msgspec.DecodeError) as error:
        raise PipeloreError(
            f"The model in {folder} is damaged ({error}). Rebuild it with `pipelore run`."
        ) from error


def _format_of(folder: Path) -> int | None:
    try:
        return msgspec.json.decode(
            (folder / _RECORD_FILE).read_bytes(), type=_Stamp
        ).pipelore_model_format
    except (OSError, msgspec.DecodeError):
        return None
