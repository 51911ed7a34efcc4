"""What a fuzz target is, and how its cases are run under caps on memory and time."""

import importlib
import multiprocessing
import pkgutil
import signal
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from pipelore.errors import PipeloreError

MEGABYTES, SECONDS = 2_000, 10


class Target(NamedTuple):
    """`read` must return, or raise a `PipeloreError`, for every input that `make` gives."""

    make: Callable[[Random], Any]
    read: Callable[[Any], object]


class Verdict(NamedTuple):
    case: int
    result: str  # read, refused or failed
    cause: str = ""


def targets() -> dict[str, Target]:
    found: dict[str, Target] = {}
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith("_"):
            found |= getattr(importlib.import_module(f"{__package__}.{module.name}"), "TARGETS", {})
    return found


def input_of(target: Target, case: int) -> Any:
    """A case's number is its seed."""
    return target.make(Random(case))


def verdict(target: Target, case: int) -> Verdict:
    given = input_of(target, case)
    try:
        target.read(given)
    except PipeloreError as error:
        return Verdict(case, "refused") if str(error) else Verdict(case, "failed", "no message")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        where = next((each for each in reversed(frames) if "pipelore" in each.filename), frames[-1])
        place = f"{Path(where.filename).name}:{where.lineno}"
        return Verdict(case, "failed", f"{type(error).__name__} at {place}: {str(error)[:100]}")
    return Verdict(case, "read")


def capped_verdicts(name: str, cases: range) -> Iterator[Verdict]:
    """The verdicts from a process of their own, which is replaced if a case ends it."""
    context = multiprocessing.get_context("spawn")
    while cases:
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_run, args=(name, cases, theirs), daemon=True)
        process.start()
        theirs.close()
        try:
            while cases:
                yield ours.recv()
                cases = cases[1:]
        except EOFError:
            process.join()
            is_slow = process.exitcode == -signal.SIGPROF
            cause = f"over {SECONDS} s" if is_slow else f"ended with status {process.exitcode}"
            yield Verdict(cases[0], "failed", cause)
            cases = cases[1:]
        process.join()


def _run(name: str, cases: range, out: Connection) -> None:
    import resource

    target = targets()[name]
    resource.setrlimit(resource.RLIMIT_DATA, (MEGABYTES * 10**6,) * 2)
    for case in cases:
        # It counts processor time, which a busy machine does not stretch, and ends even C code.
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        out.send(verdict(target, case))
    signal.setitimer(signal.ITIMER_PROF, 0)
