"""A graph's outcomes as one flat table."""

import pandas as pd

from pipelore.kg.records import Outcome
from pipelore.kg.store import Store
from pipelore.tasks.metrics import DEFAULT_METRICS
from pipelore.tasks.protocol import Protocol, loss_under

COLUMNS = ["task", "name", "problem", "pipeline", "protocol", "status", "metric", "loss", "seconds"]
DETAILS = ["source", "description"]


def outcome_table(store: Store, *, details: bool = False) -> pd.DataFrame:
    outcomes = store.outcomes()
    tasks = {task.id: task for task in store.tasks()}
    protocols = {protocol.id: protocol for protocol in store.protocols()}
    descriptions = {pipeline.id: pipeline.description for pipeline in store.pipelines()}
    rows = []
    for outcome in outcomes:
        task, protocol = tasks[outcome.task], protocols[outcome.protocol]
        metric = leading_metric(outcome, task.problem, protocol)
        score = outcome.score(metric)
        loss = None if score is None else float(f"{loss_under(protocol, metric, score):.7g}")
        what = task.id, task.name, task.problem, outcome.pipeline, outcome.protocol
        result = outcome.status, metric, loss, round(outcome.seconds, 4)
        rows.append((*what, *result, outcome.source, descriptions[outcome.pipeline]))
    table = pd.DataFrame(rows, columns=COLUMNS + DETAILS)
    return table if details else table[COLUMNS]


def leading_metric(outcome: Outcome, problem: str, protocol: Protocol) -> str:
    """The metric that the source ranks by, else the problem's default, else any measured one."""
    if protocol.metric:
        return protocol.metric
    default = DEFAULT_METRICS[problem].name
    return default if default in outcome.scores else next(iter(outcome.scores), default)
