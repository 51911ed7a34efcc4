"""Load a model from its folder, or from the zip of one that the API hands out."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from pipelore.errors import PipeloreError
from pipelore.predictor import storage
from pipelore.predictor.model import Model, ModelRecord
from pipelore.predictor.model_set import AnyModel, ModelSet, ModelSetRecord
from pipelore.predictor.roles import Roles
from pipelore.predictor.storage import RECORD_FILE, RUN_FILE, Artifacts, require_a_model

_ARTIFACTS = RUN_FILE, storage.REPORT_FILE, storage.CODE_FILE, storage.OUT_OF_FOLD_FILE


class SavedModel(NamedTuple):
    model: AnyModel
    artifacts: Artifacts

    @classmethod
    def of(cls, model: AnyModel, artifacts: Artifacts) -> "SavedModel":
        """A model of format 1 gets from its run's record what later ones hold themselves."""
        if isinstance(model, Model) and model.record.roles is None and RUN_FILE in artifacts:
            run = msgspec.json.decode(artifacts[RUN_FILE])
            interval = run.get("interval") if model.record.score is not None else None
            added = {"roles": Roles.in_setup(run["setup"]), "interval": interval and (*interval,)}
            model = replace(model, record=msgspec.structs.replace(model.record, **added))
        return cls(model, artifacts)


class _Targets(msgspec.Struct, frozen=True):
    targets: tuple[str, ...] = ()  # only where there are several


def load_model(folder: Path) -> AnyModel:
    """Read a model. Like any pickle it runs code when used, so it must be trusted."""
    return load_saved(folder, (RUN_FILE,)).model


def load_saved(folder: Path, artifacts: tuple[str, ...] = _ARTIFACTS) -> SavedModel:
    """`load_model`, with those of the `artifacts` that the folder has."""
    try:
        with _opened(folder) as root:
            require_a_model(root)
            found = {
                name: (root / name).read_bytes() for name in artifacts if (root / name).exists()
            }
            model = _model_in(root)
    except (OSError, KeyError, msgspec.DecodeError, zipfile.BadZipFile, zlib.error) as error:
        raise PipeloreError(
            f"The model in {folder} is damaged ({error}). Rebuild it with `pipelore run`."
        ) from error
    with suppress(msgspec.DecodeError, KeyError):  # predicting needs no record of the run
        return SavedModel.of(model, found)
    return SavedModel(model, found)


@contextmanager
def _opened(folder: Path) -> Iterator[Path | zipfile.Path]:
    if not (folder.is_file() and zipfile.is_zipfile(folder)):
        yield folder
        return
    with zipfile.ZipFile(folder) as archive:
        records = [name for name in archive.namelist() if Path(name).name == RECORD_FILE]
        yield zipfile.Path(archive, min(records, key=len, default="").removesuffix(RECORD_FILE))


def _model_in(root: Path | zipfile.Path) -> AnyModel:
    read = cache(lambda file: (root / file).read_bytes())  # targets share their encoders

    def loaded(record: ModelRecord) -> Model:
        pickles = {file: read(file) for member in record.members for file in member.files}
        pretrained = {Path(file).name: read(file) for file in record.pretrained}
        return Model(record, pickles, pretrained, read(record.summary) if record.summary else b"")

    content = read(RECORD_FILE)
    if not msgspec.json.decode(content, type=_Targets).targets:
        return loaded(msgspec.json.decode(content, type=ModelRecord))
    several = msgspec.json.decode(content, type=ModelSetRecord)
    return ModelSet(several, tuple(map(loaded, several.models)))
