"""Uploaded files as a source to ingest. No name in them can reach the server's own files."""

from collections.abc import Mapping, Sequence

from pipelore.api.forms import IngestionFields
from pipelore.errors import PipeloreError
from pipelore.executor.options import check_budget
from pipelore.ingest.code.source import checked_name, code_source
from pipelore.ingest.source import Source
from pipelore.ingest.sources.aslib import aslib_source
from pipelore.ingest.sources.manifest import manifest_source
from pipelore.ingest.sources.runs import runs_source
from pipelore.tables.io.files import Upload

# The fields that each format takes, beside those that all take.
_FOR_A_TABLE = (
    *("table", "target", "problem", "positive", "group", "time", "weight", "drop", "kind"),
    *("family", "name", "budget"),
)
_FIELDS = {
    "tasks": {"budget", "seed", "tables"},
    "runs": {
        *("column", "metric", "direction", "wide", "where", "skip", "openml_ids", "sheet"),
        *("header_rows", "features", "seconds", "estimator", "ignore"),
        *("table_sheet", "table_header_rows", *_FOR_A_TABLE),
    },
    "code": {"sheet", "header_rows", *_FOR_A_TABLE},
}


def uploaded_source(
    fields: IngestionFields, uploads: Mapping[str, Sequence[Upload]], *, is_a_check: bool = False
) -> Source:
    """With `is_a_check`, code is not followed, as that is work for the job's own process."""
    given = {*fields.model_dump(exclude_defaults=True, exclude=set(uploads))}
    given |= {name for name, files in uploads.items() if files}
    given -= _FIELDS.get(fields.format, set())
    for format, names in _FIELDS.items():
        if idle := sorted(given & names):
            raise PipeloreError(f"`{idle[0]}` is for the format {format!r}. Leave it out.")
    files = uploads["file"]
    if fields.format == "aslib":
        return aslib_source({file.name: file for file in files}, fields.source, fields.encoding)
    if fields.format == "code":
        options = fields.code_options(next(iter(uploads.get("table", ())), None))
        return (
            Source(checked_name(files, options), []) if is_a_check else code_source(files, options)
        )
    if len(files) != 1:
        raise PipeloreError("Send one `file`. A manifest's tables go in `tables`.")
    if fields.format == "tasks":
        check_budget(fields.budget)
        if len({table.name for table in uploads["tables"]}) < len(uploads["tables"]):
            raise PipeloreError("Two of the tables have one name. Rename one, in the manifest too.")
        return manifest_source(files[0], fields.source, uploads["tables"], fields.encoding)
    others = (next(iter(uploads.get(n, ())), None) for n in ("features", "seconds", "table"))
    return runs_source(files[0], fields.runs_options(*others))
