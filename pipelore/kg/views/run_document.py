"""A run's record as JSON, in the one shape that the command line and the API both give."""

from typing import Any

import msgspec

from pipelore.kg.records import RunRecord


def run_document(run: RunRecord, name: str) -> dict[str, Any]:
    """All the run's fields, including those at their defaults, and the `name` of its task."""
    return msgspec.to_builtins(msgspec.structs.asdict(run)) | {"name": name}
