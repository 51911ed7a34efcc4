"""The `pipelore` command with one part changed: python -m benchmarks.ablated PART ARGUMENTS..."""

import random
import sys
import time
from contextlib import ExitStack
from itertools import islice
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from pipelore.cli.main import main
from pipelore.executor.workers.pool import WorkerPool

if TYPE_CHECKING:
    from pipelore.metalearn.recommend.tree_search import Situation
    from pipelore.pipelines.spec import PipelineSpec

_DRAWS = 200
_COMPOSING_SOONER = {"pipelore.executor.search.schedulers._COMPOSE_AFTER": 24}


def at_random(situation: "Situation", count: int, chance: random.Random) -> list["PipelineSpec"]:
    """Every choice of the grammar is equally likely. It keeps to what is affordable too."""
    from pipelore.pipelines.search_space import pipeline_of

    def draw() -> "PipelineSpec":
        sketch: dict[str, Any] = {}
        while decision := situation.grammar.next_decision(sketch):
            sketch[decision.name] = chance.choice(decision.choices)
        return pipeline_of(sketch)

    return list(islice(filter(situation.is_wanted, (draw() for _ in range(_DRAWS))), count))


PARTS: dict[str, dict[str, Any]] = {
    "unplanned": {"pipelore.executor.search.expert.compose": lambda *_: []},
    "random": {"pipelore.executor.search.expert.compose": at_random, **_COMPOSING_SOONER},
    "searched": _COMPOSING_SOONER,
    "unchecked": {
        "pipelore.metalearn.recommend.task_context.inspect": lambda _: [],
        "pipelore.executor.search.engineer.label_errors": lambda *_: None,
    },
}

if __name__ == "__main__":
    # Patching imports the slow libraries, so the clock and the workers start before it.
    started = time.monotonic()
    with ExitStack() as stack:
        stack.enter_context(patch("pipelore.cli.modelling.time", monotonic=lambda: started))
        stack.enter_context(
            patch("pipelore.executor.workers.pool.WorkerPool", return_value=WorkerPool())
        )
        for target, stand_in in PARTS[sys.argv.pop(1)].items():
            stack.enter_context(patch(target, stand_in))
        main()
