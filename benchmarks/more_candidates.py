"""Let recipes pair more numeric columns than a run does, which offers about 3,000 candidates."""

from pipelore.executor.workers import launcher
from pipelore.features import roles

NUMBERS = 44


def pair_more_numbers() -> None:
    """In this process, and in the workers that it starts from now on. Call it once."""
    roles._ROLES["numbers"] = roles._ROLES["numbers"][0], NUMBERS
    prelude = f"from {__name__} import pair_more_numbers; pair_more_numbers(); "
    launcher._WORKER, launcher._TEMPLATE = prelude + launcher._WORKER, prelude + launcher._TEMPLATE
