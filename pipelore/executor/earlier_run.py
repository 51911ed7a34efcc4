"""What a refit takes over from an earlier run: its blends, with their weights and features."""

from collections.abc import Iterator
from dataclasses import dataclass

from pipelore.errors import counted
from pipelore.features.feature import Feature
from pipelore.features.sets import FeatureSets
from pipelore.kg.records import RunRecord
from pipelore.kg.run_details import Recipe
from pipelore.pipelines.spec import PipelineSpec
from pipelore.predictor.training_summary import RowHashes
from pipelore.tasks.cases import USUAL, Case
from pipelore.tasks.metrics import Metric
from pipelore.tasks.splits import Splits
from pipelore.tasks.task import Task


@dataclass(frozen=True)
class EarlierBlend:
    recipe: Recipe
    score: float | None  # that the earlier run reported for this case
    features: dict[Feature, float]  # that the new table can give, with their gains
    seen: float  # the share of the new table's rows on which all this was chosen

    @property
    def pipelines(self) -> list[PipelineSpec]:
        return [PipelineSpec(part.steps) for part in self.recipe.parts]

    @property
    def weights(self) -> dict[str, float]:
        return {PipelineSpec(part.steps).id: part.weight for part in self.recipe.parts}

    def features_for(self, splits: Splits) -> FeatureSets:
        """The same in every fold, so that none is screened."""
        every = tuple(range(len(self.features)))
        return FeatureSets(
            features=tuple(self.features),
            gains=tuple(self.features.values()),
            by_fold=(every,) * len(splits.folds),
            final=every,
            is_ordered=splits.protocol.scheme == "time",
        )

    def optimism(self, score: float | None, metric: Metric) -> float:
        """How much too low the loss of `score` may be. For the rows seen, the earlier one holds."""
        if score is None or self.score is None:
            return 0.0
        return self.seen * max(0.0, metric.loss(self.score) - metric.loss(score))

    def notices(self) -> Iterator[str]:
        if self.seen:
            yield (
                f"The pipelines and features were chosen on up to {self.seen:.0%} of these rows, "
                "which flatters them. So for that share the score is no better than the earlier "
                "model's."
            )
        if self.recipe.features and (lost := len(self.recipe.features.final) - len(self.features)):
            yield f"Left out {counted(lost, 'derived feature')} whose columns this table lacks."


@dataclass(frozen=True)
class EarlierRun:
    run: RunRecord
    row_hashes: RowHashes | None  # of its training rows

    def blend_for(self, task: Task, case: Case | None) -> EarlierBlend:
        """The blend that the run had for `case`, or else that for the usual rows."""
        kind = case.kind if case else USUAL
        own = (each.recipe for each in self.run.cases if each.case.kind == kind)
        recipe = next(own, None) or self.run.recipe
        assert recipe is not None
        scores = {each.case: each.score for each in self.run.scores}
        offered, sets = {column.name for column in (*task.columns, *task.spare)}, recipe.features
        features = {sets.features[at]: sets.gains[at] for at in sets.final} if sets else {}
        return EarlierBlend(
            recipe,
            scores.get(kind, self.run.score),
            {each: gain for each, gain in features.items() if offered.issuperset(each.columns)},
            self._share_seen(task),
        )

    def _share_seen(self, task: Task) -> float:
        """All of them, if the model cannot tell."""
        if self.row_hashes is None:
            return 1.0
        return self.row_hashes.share_seen(self.row_hashes.equal_rows(task.table.frame))
