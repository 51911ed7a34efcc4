"""A run's progress as lines of text: logged to the logger "pipelore", and printed on request."""

import logging
from typing import TYPE_CHECKING

from pipelore.errors import counted, listed
from pipelore.option_names import OptionNames
from pipelore.service import Listener

if TYPE_CHECKING:
    from pipelore.checks.findings import Finding
    from pipelore.executor.plan import Plan
    from pipelore.executor.results.trial_rows import TrialRow
    from pipelore.executor.run_set import Results
    from pipelore.kg.store import Store
    from pipelore.tasks.metrics import Metric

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
        facts = f"{task.problem}, {counted(task.rows, 'row')}, judged by {task.metric.label}"
        if task.targets:
            self._write(f"Predicting {listed(task.targets)}, {limit}.")
        else:
            self._write(f"Predicting {task.target!r}: {facts}, {limit}.")
        if plan.test:
            self._write(self._names.reword(plan.test.comparison.reason))

    def on_leak(self, finding: "Finding") -> None:
        self._write(f"Leak: {self._names.reword(finding)}")

    def on_trial(self, row: "TrialRow") -> None:
        self._write(trial_line(row))

    def summarise(self, results: "Results") -> None:
        for target, each in results.by_target.items() if results.is_several else ():
            self._write(f"{target}: {_score_line(each.plan.task.metric, each.record.score)}")
        tried = counted(sum(len(e.leaderboard) for e in results.by_target.values()), "pipeline")
        overall = f" {_score_line(results.metric, results.score)}" if results.metric else ""
        self._write(f"Tried {tried}.{overall}")

    def _write(self, line: str) -> None:
        LOGGER.info("%s", line)
        if self._verbose:
            print(line, flush=True)


def _score_line(metric: "Metric", score: float | None) -> str:
    figure = "not measured" if score is None else f"{score:.5g}"
    if metric.is_scorer:
        figure += f" ({'higher' if metric.higher_is_better else 'lower'} is better)"
    return f"{metric.label}: {figure}."
