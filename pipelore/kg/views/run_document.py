"""A run's record as JSON, in the one shape that the command line and the API both give."""

from typing import Any

import msgspec

from pipelore.kg.records import RunRecord
from pipelore.kg.views.run_features import features_of


def run_document(run: RunRecord, name: str) -> dict[str, Any]:
    """All the run's fields, including those at defaults, its task's `name` and its `features`."""
    added = {"name": name, "features": features_of(run)}
    return msgspec.to_builtins(msgspec.structs.asdict(run) | added)
