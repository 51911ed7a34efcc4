"""The `pipelore` command with one part changed: python -m benchmarks.ablated PART ARGUMENTS..."""

import random
import sys
from itertools import islice
from typing import TYPE_CHECKING, Any

from pipelore.cli.main import main
from pipelore.executor.config import SearchConfig

if TYPE_CHECKING:
    from pipelore.metalearn.recommend.tree_search import TreeSearchInput
    from pipelore.pipelines.spec import PipelineSpec

_DRAWS = 200


def at_random(
    search_input: "TreeSearchInput", count: int, chance: random.Random
) -> list["PipelineSpec"]:
    """Every choice of the grammar is equally likely. It keeps to what is affordable too."""

    def draw() -> "PipelineSpec":
        sketch: dict[str, Any] = {}
        while decision := search_input.grammar.next_decision(sketch):
            sketch[decision.name] = chance.choice(decision.choices)
        return search_input.grammar.pipeline_of(sketch)

    return list(islice(filter(search_input.is_wanted, (draw() for _ in range(_DRAWS))), count))


PARTS = {
    "unplanned": SearchConfig(composer=lambda *_: []),
    "random": SearchConfig(composer=at_random),
    "unchecked": SearchConfig(checks_data=False),
}

if __name__ == "__main__":
    main(PARTS[sys.argv.pop(1)])
