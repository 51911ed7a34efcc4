"""How a task's pipelines were measured. Losses compare only within one protocol."""

from numbers import Integral
from typing import Literal

from msgspec import Struct, structs

from pipelore.errors import PipeloreError
from pipelore.identity import content_id
from pipelore.tasks.metrics import METRICS

Scheme = Literal["folds", "holdout", "time", "given", "custom", "outside"]

# A protocol's version is raised when it would pick other rows or compute other scores. Plain
# random folds are still those of the first, so their stored outcomes go on counting.
FIRST_VERSION, VERSION = 1, 2
MOST_FOLDS = 200
_LARGEST_SEED = 2**32 - 1


class Protocol(Struct, frozen=True, kw_only=True):
    """The rows used, the fold scheme and the seed."""

    scheme: Scheme
    folds: int
    rows: int
    seed: int
    # F1 and average precision depend on the positive class, which a task's id leaves out.
    commoner_is_positive: bool = False
    validation: str | None = None  # the id of the rows that the user gave to validate on
    # If a hold-out is sampled, the rows that train. All its samples validate on the same rows.
    trained: int | None = None
    version: int = FIRST_VERSION
    objective: str | None = None  # the metric that learners trained on, if not their default
    # The kind of new rows that it imitates, such as "new_entities: patient", if a run chose it.
    case: str | None = None
    cv: str | None = None  # a hash of the folds' rows, if the user gave the folds
    origin: str | None = None  # under the scheme "outside": who measured
    # The metric by which they rank, or a user's scorer with the score of perfect predictions.
    metric: str | None = None
    higher_is_better: bool | None = None
    best_score: float | None = None
    targets: str | None = None  # a hash of the names of the targets that share these folds

    @property
    def id(self) -> str:
        # Leaving out what is None lets a field be added without changing the ids in use.
        fields = {name: value for name, value in structs.asdict(self).items() if value is not None}
        return content_id("protocol", fields)

    @property
    def in_words(self) -> str:
        if self.cv:
            return "the given fold" if self.folds == 1 else f"{self.folds} given folds"
        return {
            "folds": f"{self.folds} folds",
            "holdout": "held-out rows",
            "time": "the latest period" if self.folds == 1 else f"{self.folds} later periods",
            "given": "the validation table",
            "outside": f"the protocol of {self.origin}",
        }[self.scheme]


def loss_under(protocol: Protocol, metric: str, score: float) -> float:
    """A score as a loss. `metric` is one of Pipelore's, or the one that `protocol` names."""
    if metric in METRICS:
        return METRICS[metric].loss(score)
    best = (
        float(bool(protocol.higher_is_better))
        if protocol.best_score is None
        else protocol.best_score
    )
    return best - score if protocol.higher_is_better else score - best


def checked_seed(seed: object) -> int:
    if not (isinstance(seed, Integral) and 0 <= int(seed) <= _LARGEST_SEED):
        raise PipeloreError(f"--seed must be from 0 to {_LARGEST_SEED}, but it is {seed}.")
    return int(seed)
