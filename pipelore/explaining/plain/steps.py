"""Write a pipeline's steps as one `ColumnTransformer` and the steps that follow it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pipelore.explaining.plain.models import kernel_map
from pipelore.explaining.plain.source import Code, Expression, NotPlainError, Source, rounded
from pipelore.pipelines.operators import preparation
from pipelore.pipelines.sklearn_versions import SKLEARN_VERSION
from pipelore.pipelines.spec import Step

_MOST_LEVELS_ONE_HOT = 64


@dataclass
class Branch:
    """Some columns, and the steps that they go through before they join the others."""

    columns: Expression
    levels: Sequence[int] = ()  # of each, for as long as they are labels
    steps: list[Expression] = field(default_factory=list)


@dataclass(kw_only=True)
class Preparation:
    """Takes a pipeline's steps one by one. The method for each has its operator's name."""

    source: Source
    classify: bool
    tuned: Mapping[str, float]
    rows: pd.DataFrame  # the training rows, with the columns that are not derived
    levels: dict[str, int]  # for each column of labels
    number_count: int
    branches: list[Branch] = field(default_factory=list)
    joined: list[Expression] = field(default_factory=list)  # the steps for all columns together
    lists: dict[str, list[str]] = field(default_factory=dict)  # the constants that branches name

    def __post_init__(self) -> None:
        if self.levels:
            self.lists["CATEGORIES"] = list(self.levels)
            self.branches.append(Branch(Code("CATEGORIES"), list(self.levels.values())))
        if self.number_count:
            self.branches.append(Branch(self._numbers))

    def add(self, step: Step) -> None:
        write: Callable[..., None] | None = getattr(self, f"_{step.operator}", None)
        if write is None:
            raise NotPlainError(f"The operator {step.operator} has no short form.")
        write(**step.parameters)

    @property
    def label_count(self) -> int:
        """How many columns are still labels. They come first."""
        return sum(len(each.levels) for each in self.branches)

    def encode_labels(self, encoder: Expression) -> None:
        """They stay labels to later steps."""
        for branch in self.branches:
            branch.steps += [encoder] * bool(branch.levels)

    def scale_numbers(self) -> None:
        self._on_numbers(self.source.call("sklearn.preprocessing.StandardScaler"))

    def steps(self) -> list[Expression]:
        ordered = sorted(self.branches, key=lambda each: not each.levels)
        pairs = [(self.source.chain(*each.steps), each.columns) for each in ordered]
        return [self.source.call("sklearn.compose.make_column_transformer", *pairs), *self.joined]

    @property
    def _numbers(self) -> Expression:
        return self.source.call("sklearn.compose.make_column_selector", dtype_include="number")

    def _on_numbers(self, *steps: Expression) -> None:
        """For steps that treat each column by itself."""
        if not self.label_count:
            self.joined += steps
        for branch in self.branches if self.label_count else ():
            branch.steps += () if branch.levels else steps

    def _on_all(self, *steps: Expression) -> None:
        if self.label_count:
            raise NotPlainError(
                "A step for all numbers together comes before the labels' encoding."
            )
        self.joined += steps

    def _beside(self, *steps: Expression) -> Expression:
        return self.source.call(
            "sklearn.pipeline.make_union", "passthrough", self.source.chain(*steps)
        )

    def _most_relevant(self, count: int) -> Expression:
        return self.source.call("MostRelevant", count, classify=self.classify)

    def _date_parts(self) -> None:
        """The script adds them when it reads the table."""

    def _one_hot(self, most_levels: int) -> None:
        if not self.label_count:
            return
        settings = {
            "handle_unknown": "ignore",
            "max_categories": most_levels,
            "sparse_output": False,
        }
        self.encode_labels(self.source.call("sklearn.preprocessing.OneHotEncoder", **settings))
        for branch in self.branches:
            branch.levels = ()

    def _target_means(self, fewest_levels: int) -> None:
        kind = {} if self.classify else {"target_type": "continuous"}
        for branch in [e for e in self.branches if max(e.levels, default=0) >= fewest_levels]:
            seeded: dict[str, Any] = {"random_state": 0}
            if SKLEARN_VERSION >= (1, 9):
                folds = "sklearn.model_selection.KFold"
                seeded = {"cv": self.source.call(folds, 10, shuffle=True, **seeded)}
            name = "sklearn.preprocessing.TargetEncoder"
            encoder = self.source.call(name, smooth=5, **kind, **seeded)
            if branch.columns == "CATEGORIES" and min(branch.levels) < fewest_levels:
                many = [name for name, count in self.levels.items() if count >= fewest_levels]
                self.lists["CATEGORIES"] = [name for name in self.levels if name not in many]
                self.lists["LARGE_CATEGORIES"] = many
                branch.levels = [count for count in branch.levels if count < fewest_levels]
                self.branches.append(Branch(Code("LARGE_CATEGORIES"), (), [encoder]))
            else:
                branch.levels, branch.steps = (), [*branch.steps, encoder]

    def _frequencies(self) -> None:
        if names := [name for name, count in self.levels.items() if count > 2]:
            self.lists["COUNTED"] = names
            self.branches.append(Branch(Code("COUNTED"), (), [self.source.call("Frequencies")]))

    def _impute(self) -> None:
        settings = {"strategy": "median", "add_indicator": True, "keep_empty_features": True}
        self._on_numbers(self.source.call("sklearn.impute.SimpleImputer", **settings))

    def _standardise(self, limit: int = 20) -> None:
        scaler = self.source.call("sklearn.preprocessing.StandardScaler")
        self._on_numbers(scaler, self.source.function("squash", limit=limit))

    def _squash(self) -> None:
        self._on_numbers(self.source.call("RobustScale"), self.source.function("squash"))

    def _quantiles(self) -> None:
        count = min(100, len(self.rows))
        self._on_numbers(self.source.call("NormalScores", n_quantiles=count, random_state=0))
        self._standardise(limit=5)

    def _power(self) -> None:
        power = self.source.call("sklearn.preprocessing.PowerTransformer")
        bounded, last = (self.source.function("squash", limit=limit) for limit in (50, 5))
        self._on_numbers(self.source.call("RobustScale"), bounded, power, last)

    def _splines(self, knots: int) -> None:
        splines = self.source.call("sklearn.preprocessing.SplineTransformer", knots)
        if self._count_of_varied(4):
            self._on_all(self._beside(self.source.call("Varied", 4), splines))

    def _ramps(self, pieces: int) -> None:
        self._on_all(self.source.call("Ramps", pieces))

    def _weigh_by_relevance(self) -> None:
        self._on_all(self.source.call("WeighByRelevance", classify=self.classify))

    def _learn_distance(self, rotate: bool, rounds: int) -> None:
        settings = {"classify": self.classify, "rounds": rounds} | (
            {"rotate": True} if rotate else {}
        )
        self._on_all(self.source.call("LearnDistance", **settings))

    def _keep_relevant(self, share: float, most: int) -> None:
        columns = self.number_count + sum(
            min(e, _MOST_LEVELS_ONE_HOT) for e in self.levels.values()
        )
        self._on_all(self._most_relevant(min(most, max(2, round(share * columns)))))

    def _products(self, columns: int) -> None:
        self._on_all(self._beside(self._most_relevant(columns), self.source.function("products")))

    def _principal_components(self, variance: float) -> None:
        self._on_all(self._beside(self.source.call("sklearn.decomposition.PCA", variance)))

    def _arithmetic(self, columns: int) -> None:
        if self._count_of_varied(3) > 1:
            steps = [self.source.call("Varied", 3), self._most_relevant(columns)]
            self.branches.append(
                Branch(self._numbers, (), [*steps, self.source.function("arithmetic")])
            )

    def _numbers_as_categories(self, most_levels: int) -> None:
        counts = self.rows.select_dtypes("number").nunique()
        counts = counts[counts.between(3, min(most_levels, len(self.rows) // 5))]
        if len(counts):
            self.lists["CODES"] = counts.index.tolist()
            self.branches.append(Branch(Code("CODES"), counts.tolist()))

    def _linear_scores(self) -> None:
        self._stack(self.source.call("sklearn.linear_model.Ridge", self._of_scores("penalty")))

    def _kernel_scores(self) -> None:
        width, count = self._of_scores("width"), min(800, len(self.rows) * 9 // 10)
        ridge = self.source.call("sklearn.linear_model.Ridge", self._of_scores("penalty"))
        self._stack(self.source.chain(kernel_map(self.source, "matern", width, count), ridge), True)

    def _neighbour_votes(self) -> None:
        count = round(self._of_scores("neighbours"))
        votes = self.source.call("sklearn.neighbors.KNeighborsRegressor", count, weights="distance")
        self._stack(votes, True)

    def _of_scores(self, name: str) -> float:
        return rounded(self.tuned[f"scores.{name}"])

    def _stack(self, model: Expression, weighs: bool = False) -> None:
        if not self.tuned["scores.is_useful"]:
            return
        facts: dict[str, Any] = {name: getattr(self, name) for name in _FACTS}
        own = Preparation(**facts)
        for each in (preparation.impute(), preparation.standardise(), preparation.one_hot()):
            own.add(each)
        if weighs:
            own._weigh_by_relevance()
        self.lists["STACKED_CATEGORIES"] = list(self.levels)  # as later steps may divide the others
        for branch in own.branches:
            branch.columns = (
                Code("STACKED_CATEGORIES") if branch.columns == "CATEGORIES" else branch.columns
            )
        scores = self.source.call("Scores", model, classify=self.classify)
        everything = self.source.call("sklearn.compose.make_column_selector")
        self.branches.append(Branch(everything, (), [*own.steps(), scores]))

    def _count_of_varied(self, fewest_values: int) -> int:
        return int((self.rows.select_dtypes("number").nunique() >= fewest_values).sum())


_FACTS = ("source", "classify", "tuned", "rows", "levels", "number_count")
