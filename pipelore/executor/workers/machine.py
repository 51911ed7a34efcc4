"""The cores and memory that workers may use. A container may allow less than its machine has."""

import math
from contextlib import suppress
from pathlib import Path

import joblib
import psutil

MEGABYTE = 2**20
USABLE_MEMORY = 0.8  # the share that workers may fill
_MEGABYTES_PER_WORKER = 700
_CGROUP = Path("/sys/fs/cgroup")
_CAPS = "memory.max", "memory/memory.limit_in_bytes"  # in versions 2 and 1


def total_megabytes() -> float:
    return min(psutil.virtual_memory().total, _cap()) / MEGABYTE


def affordable_workers() -> int:
    """How many workers to start: one for each core, as far as memory allows."""
    megabytes = min(psutil.virtual_memory().available, _cap()) / MEGABYTE
    # Unlike the standard library, joblib honours a container's CPU quota.
    return max(1, min(joblib.cpu_count(), int(megabytes / _MEGABYTES_PER_WORKER)))


def _cap() -> float:
    for name in _CAPS:
        with suppress(OSError, ValueError):  # no cap is written as "max"
            return int((_CGROUP / name).read_text())
    return math.inf
