"""Made-up graphs of public and own tasks, and the recommendations that follow from them."""

from msgspec import structs

from pipelore.kg.records import TableRecord
from pipelore.metalearn.recommend.candidates import Restrictions
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.metalearn.recommend.task_context import context_for_profile
from pipelore.tasks.metrics import METRICS
from pipelore.tasks.protocol import Protocol
from tests.samples import PROTOCOL, outcome, regression_pipelines, solved, task_record

DEFAULT, RIVAL, THIRD = regression_pipelines(3)
CLAIMED = Protocol(scheme="outside", folds=1, rows=0, seed=0, origin="mlflow", metric="rmse")


def add(store, gains, source="starter", family=None, profiles=None, default=2.0):
    """Tasks on which the rival removes these shares of the default's loss, and a third loses."""
    losses = {name: [default, default * (1 - gain), 2 * default] for name, gain in gains.items()}
    batch = solved(losses, profiles)
    batch.outcomes = [
        structs.replace(each, source=source, scores=each.scores | _r2(each.scores["rmse"]))
        for each in batch.outcomes
    ]
    batch.tables = [structs.replace(each, family=family or each.family) for each in batch.tables]
    store.write(batch)


def _r2(rmse):
    """For a target whose standard deviation is 1."""
    return {"r2": tuple(1 - each**2 for each in rmse)}


def add_claims(store, name, gain, family=None):
    batch = solved({name: [None] * 3})
    batch.tables = [structs.replace(each, family=family or each.family) for each in batch.tables]
    batch.protocols = [CLAIMED]
    batch.outcomes = [
        structs.replace(outcome(name, id, loss, CLAIMED), source="spring")
        for id, loss in {DEFAULT: 2.0, RIVAL: 2 * (1 - gain), THIRD: 4.0}.items()
    ]
    store.write(batch)


def evenly(count, low, high):
    return {f"public {n}": low + (high - low) * n / (count - 1) for n in range(count)}


def context_of(store, metric="rmse", profile=None, description=None):
    """That of a new task of the family "ours"."""
    table = TableRecord(id="new", name="new", family="ours", rows=1_500, columns={})
    task, cache = task_record("new", profile), KnowledgeCache(store)
    return context_for_profile(
        cache, task, table, METRICS[metric], PROTOCOL, Restrictions(), description=description
    )
