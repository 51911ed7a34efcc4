"""A run's record as JSON, in the one shape that the command line and the API both give."""

from typing import Any

import msgspec

from pipelore.kg.records import RunRecord


def run_document(run: RunRecord, name: str) -> dict[str, Any]:
    """Every field, even one that is stored only if it is set, and the `name` of the run's task."""
    return msgspec.to_builtins(msgspec.structs.asdict(run)) | {"name": name}
