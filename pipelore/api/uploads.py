"""Take the files of a request."""

import io
import zipfile
from pathlib import PurePath
from re import fullmatch

from fastapi import UploadFile
from pydantic import BaseModel

from pipelore.errors import PipeloreError
from pipelore.tables.io.files import Upload, table_name
from pipelore.tables.io.folders import PICTURE_NAME

LONGEST_NAME = 200
_WITH_PICTURES = ("file", "test", "validation")


def uploaded(file: UploadFile) -> Upload:
    return Upload(_name_of(file), file.file.read())


def file_names_in(form: BaseModel) -> dict[str, list[str]]:
    return {field: list(map(_name_of, files)) for field, files in _files_in(form).items()}


def uploads_in(form: BaseModel) -> dict[str, list[Upload]]:
    """The files of each field that takes any. Tables are packed with the form's `pictures`."""
    uploads = {field: list(map(uploaded, files)) for field, files in _files_in(form).items()}
    for pictures in uploads.pop("pictures", ()):
        for name in uploads.keys() & _WITH_PICTURES:
            uploads[name] = [_packed(table, pictures) for table in uploads[name]]
    return uploads


def _files_in(form: BaseModel) -> dict[str, list[UploadFile]]:
    fields = type(form).model_fields.items()
    given = {
        n: getattr(form, n) or [] for n, each in fields if "UploadFile" in str(each.annotation)
    }
    return {name: each if isinstance(each, list) else [each] for name, each in given.items()}


def _name_of(file: UploadFile) -> str:
    name = (file.filename or "").replace("\\", "/").rpartition("/")[2][-LONGEST_NAME:]
    return name.encode(errors="replace").decode() or "table"


def _packed(table: Upload, pictures: Upload) -> Upload:
    """The zip's pictures, with the table at its top. A table that the zip had is left out."""
    if table.name.lower().endswith(".zip") or not zipfile.is_zipfile(io.BytesIO(pictures.data)):
        raise PipeloreError("--pictures takes a zip, beside a table that is not in a zip itself.")
    try:
        with zipfile.ZipFile(content := io.BytesIO(pictures.data), "a") as archive:
            # Only the index is written anew, so no picture is unpacked here.
            archive.filelist = [e for e in archive.filelist if fullmatch(PICTURE_NAME, e.filename)]
            archive.NameToInfo = {each.filename: each for each in archive.filelist}
            archive.writestr(PurePath(table.name).name, table.data)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise PipeloreError(f"{pictures.name} is damaged. Pack it again.") from error
    return Upload(f"{table_name(table)}.zip", content.getvalue())
