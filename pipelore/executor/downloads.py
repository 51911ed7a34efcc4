"""Fetch the pretrained weights that a run may use, before its clock starts."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from pipelore.encoders.encoder import Encoder
from pipelore.encoders.weights import HubUnreachableError, WeightsError
from pipelore.executor.plan import Plan
from pipelore.kg.store import Store
from pipelore.metalearn.recommend.candidates import named
from pipelore.metalearn.recommend.encoding_costs import guessed_encoding_seconds
from pipelore.metalearn.recommend.knowledge_cache import KnowledgeCache
from pipelore.pipelines.catalog import specialised
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.registry import algorithm_of

_WITHOUT_WEIGHTS = {"text": "Text is read as n-grams", "image": "Pictures are read as statistics"}


def with_weights(
    plan: Plan, store: Store, cores: int, announce: Callable[[str], None]
) -> tuple[Plan, float]:
    """Fetch what is missing. Return `plan` with a notice for each failure, and the seconds taken.

    A pipeline that the user named cannot do without, so there the `WeightsError` is raised.
    """
    encoders = _usable_encoders(plan, store, cores)
    if all(each.weights.is_ready() for each in encoders):
        return plan, 0.0
    began = time.monotonic()
    for each in encoders if plan.options.pipelines else ():
        each.weights.make_ready(announce)
    notices = [*plan.notices, *fetch_weights(encoders, announce)]
    return replace(plan, notices=notices), time.monotonic() - began


def fetch_weights(encoders: Iterable[Encoder], announce: Callable[[str], None]) -> list[str]:
    """Return a notice for each kind of column whose encoders' weights could not all be had."""
    errors: dict[str, WeightsError] = {}
    ready: set[str] = set()
    unreachable = None
    for weights, kind in {each.weights: each.kind for each in encoders}.items():
        if unreachable and not weights.is_ready():
            errors.setdefault(kind, unreachable)
            continue
        try:
            weights.make_ready(announce)
            ready.add(kind)
        except WeightsError as error:
            errors.setdefault(kind, error)
            unreachable = error if isinstance(error, HubUnreachableError) else None
    return [
        f"{error} {'Other encoders are used' if kind in ready else _WITHOUT_WEIGHTS[kind]} instead."
        for kind, error in errors.items()
    ]


def _usable_encoders(plan: Plan, store: Store, cores: int) -> list[Encoder]:
    """Those of the named pipelines, or else the allowed ones that the budget may pay for."""
    task, options = plan.task, plan.options
    kinds = {column.kind for column in task.columns}
    if not (pipelines := list(specialised(task.problem, kinds))):
        return []
    own, asked = {each.pipeline.id for each in options.own}, []
    if ids := [id for id in (*options.pipelines, *options.first) if id not in own]:
        known = KnowledgeCache(store).for_problem(task.problem, task.metric.name, kinds).pipelines
        asked = [e for each in named(ids, task, known, store) for e in encoders_of(each, kinds)]
    allowed = set() if options.pipelines else options.restrictions.allowed_algorithms()
    pipelines = [each for each in pipelines if algorithm_of(each) in allowed]
    encoders = dict.fromkeys(encoder for each in pipelines for encoder in encoders_of(each, kinds))
    return list(dict.fromkeys([*asked, *(e for e in encoders if _may_fit(e, plan, cores))]))


def _may_fit(encoder: Encoder, plan: Plan, cores: int) -> bool:
    if not plan.budget:
        return True
    config = plan.options.config
    most = config.encoding_share * config.encoding_doubt * plan.budget * cores
    return guessed_encoding_seconds(plan.measured, encoder) <= most
