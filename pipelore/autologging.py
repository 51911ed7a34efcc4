"""Keep Pipelore's own fits out of the MLflow store of a user who has autologging on."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_lock = threading.Lock()
_pause = ExitStack()
_blocks = 0


@contextmanager
def without_autologging() -> Iterator[None]:
    """Pause autologging in this process, if MLflow is in use. Worker processes never have it on."""
    global _blocks
    # MLflow's switch does not nest, so the first block sets it and the last one resets it.
    with _lock:
        mlflow = sys.modules.get("mlflow.utils.autologging_utils")
        if mlflow and not getattr(mlflow, "_AUTOLOGGING_GLOBALLY_DISABLED", True):
            _pause.enter_context(mlflow.disable_autologging())
        _blocks += 1
    try:
        yield
    finally:
        with _lock:
            _blocks -= 1
            if not _blocks:
                _pause.close()
