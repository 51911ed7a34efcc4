"""A run's progress as lines of text: logged to the logger "pipelore", and printed on request."""

import logging
from typing import TYPE_CHECKING

from pipelore.errors import counted
from pipelore.option_names import OptionNames
from pipelore.service import Listener

if TYPE_CHECKING:
    from pipelore.checks.findings import Finding
    from pipelore.executor.plan import Plan
    from pipelore.executor.results.trial_rows import TrialRow
    from pipelore.executor.run import Result
    from pipelore.kg.store import Store

# Only INFO is logged, which Python shows nowhere until a program asks for it.
LOGGER = logging.getLogger("pipelore")


def trial_line(row: "TrialRow") -> str:
    """The time since the run began, the trial's score, and its pipeline."""
    return f"{row.elapsed:>6.1f} s  {row.spelt_score:>13}  {row.description}"


class LoggedProgress(Listener):
    """With `verbose`, each line also goes to standard output, which a notebook shows at once."""

    def __init__(self, names: OptionNames, *, verbose: bool) -> None:
        self._names, self._verbose = names, verbose

    def on_download(self, message: str) -> None:
        self._write(message)

    def on_start(self, plan: "Plan", store: "Store") -> None:
        task, trials = plan.task, plan.options.trials
        limit = counted(trials, "trial") if trials else f"up to {plan.budget:g} s"
        self._write(
            f"Predicting {task.target!r}: {task.problem}, {counted(task.rows, 'row')}, "
            f"judged by {task.metric.label}, {limit}."
        )

    def on_leak(self, finding: "Finding") -> None:
        self._write(f"Leak: {self._names.reword(finding)}")

    def on_trial(self, row: "TrialRow") -> None:
        self._write(trial_line(row))

    def summarise(self, result: "Result") -> None:
        score, metric = result.record.score, result.plan.task.metric.label
        figure = "not measured" if score is None else f"{score:.5g}"
        if (judge := result.plan.task.metric).is_scorer:
            figure += f" ({'higher' if judge.higher_is_better else 'lower'} is better)"
        self._write(f"Tried {counted(len(result.leaderboard), 'pipeline')}. {metric}: {figure}.")

    def _write(self, line: str) -> None:
        LOGGER.info("%s", line)
        if self._verbose:
            print(line, flush=True)
