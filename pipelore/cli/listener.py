"""Show the progress of a run or a recommendation on standard error."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING, Any

from pipelore.cli.options import LOADING_STARTER, tasks_from
from pipelore.cli.terminal import note, progress_bar
from pipelore.progress import trial_line
from pipelore.service import Listener

if TYPE_CHECKING:
    from pipelore.checks.findings import Finding
    from pipelore.executor.plan import Plan
    from pipelore.executor.results.trial_rows import TrialRow
    from pipelore.kg.store import Store
    from pipelore.tasks.task_set import TaskSet

_STOPPING = b"\nStopping, to save the best model so far. Ctrl-C again quits without it.\n"


class TerminalListener(Listener):
    def loading_starter(self) -> AbstractContextManager[Callable[[int, int], None]]:
        return progress_bar(LOADING_STARTER)

    def on_download(self, message: str) -> None:
        note(message)

    def on_start(self, plan: "Plan", store: "Store") -> None:
        if plan.test:
            note(plan.test.comparison.reason)

    def on_leak(self, finding: "Finding") -> None:
        from pipelore.cli import text

        note("\n".join(text.of_findings([finding])), keep_lines=True)

    def on_trial(self, row: "TrialRow") -> None:
        note(trial_line(row))

    def on_stop(self) -> None:
        with suppress(OSError):
            os.write(2, _STOPPING)  # a signal's handler may have interrupted a `print`


class RunListener(TerminalListener):
    """Also shows the notices that a run adds to its task, such as a description's constraints."""

    def __init__(self) -> None:
        self._shown: Sequence[str] = ()

    def read(self, given: dict[str, Any]) -> "TaskSet":
        tasks = tasks_from(given)
        self._shown = tasks.notices
        return tasks

    def on_read(self, tasks: "TaskSet") -> None:
        """Show the notices of tasks that were read in another way."""
        self._shown = tasks.notices
        for notice in tasks.notices:
            note(notice)

    def on_start(self, plan: "Plan", store: "Store") -> None:
        for notice in plan.task.notices:
            if notice not in self._shown:
                note(notice)
        super().on_start(plan, store)
