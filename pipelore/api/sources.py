"""Uploaded files as a source to ingest. No name in them can reach the server's own files."""

from collections.abc import Mapping, Sequence

from pipelore.api.forms import IngestionFields
from pipelore.errors import PipeloreError
from pipelore.ingest.source import Source
from pipelore.ingest.sources.aslib import aslib_source
from pipelore.ingest.sources.manifest import manifest_source
from pipelore.ingest.sources.runs import runs_source
from pipelore.tables.io.files import Upload

_ONLY_FOR = {
    "tasks": ("budget", "seed", "tables"),
    "runs": (
        *("column", "metric", "direction", "wide", "where", "skip", "openml_ids", "sheet"),
        *("header_rows", "features", "seconds"),
    ),
}


def uploaded_source(fields: IngestionFields, uploads: Mapping[str, Sequence[Upload]]) -> Source:
    given = {*fields.model_dump(exclude_defaults=True, exclude=set(uploads))}
    given |= {name for name, files in uploads.items() if files}
    for format, names in _ONLY_FOR.items():
        if format != fields.format and (idle := sorted(given & set(names))):
            raise PipeloreError(f"`{idle[0]}` is for the format {format!r}. Leave it out.")
    files = uploads["file"]
    if fields.format == "aslib":
        return aslib_source({file.name: file for file in files}, fields.source, fields.encoding)
    if len(files) != 1:
        raise PipeloreError("Send one `file`. A manifest's tables go in `tables`.")
    if fields.format == "tasks":
        if len({table.name for table in uploads["tables"]}) < len(uploads["tables"]):
            raise PipeloreError("Two of the tables have one name. Rename one, in the manifest too.")
        return manifest_source(files[0], fields.source, uploads["tables"], fields.encoding)
    features, seconds = (next(iter(uploads[name]), None) for name in ("features", "seconds"))
    return runs_source(files[0], fields.runs_options(features, seconds))
