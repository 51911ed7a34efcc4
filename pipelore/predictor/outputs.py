"""The columns that a prediction gives: labels or values, probabilities, intervals and reasons."""

from dataclasses import dataclass
from numbers import Integral, Real

import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.predictor.model import Model
from pipelore.predictor.model_set import AnyModel, ModelSet, models_of
from pipelore.predictor.reasons import effects_of, strongest
from pipelore.tables.names import clean_names


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """What to give for each row. Each field is the option of `pipelore predict` of that name."""

    proba: bool = False
    threshold: float | None = None
    interval: float | None = None
    explain: int | None = None

    def __post_init__(self) -> None:
        threshold, level, count = self.threshold, self.interval, self.explain
        if threshold is not None and not (_is_a_number(threshold) and 0 <= threshold <= 1):
            raise PipeloreError(f"--threshold must be from 0 to 1, such as 0.2, not {threshold!r}.")
        if level is not None and not (_is_a_number(level) and 0 < level < 1):
            raise PipeloreError(
                f"--interval takes a level between 0 and 1, such as 0.9, not {level!r}."
            )
        if count is not None and not (isinstance(count, Integral) and count > 0):
            raise PipeloreError(f"--explain takes a number of reasons, such as 3, not {count!r}.")

    def fitted_to(self, model: AnyModel) -> AnyModel:
        """Refuse what `model` cannot give, and return it under the threshold."""
        counts = [len(each.record.classes) for each in models_of(model)]
        if self.proba and not any(counts):
            raise PipeloreError("A regression model gives no probabilities. Leave out --proba.")
        if self.interval is not None and all(counts):
            raise PipeloreError(
                "--interval is for a model of numbers. For how sure a model of classes is, use "
                "--proba."
            )
        if self.threshold is None:
            return model
        if 2 not in counts:
            found = "has more classes" if any(counts) else "predicts numbers"
            raise PipeloreError(f"--threshold is for a model of two classes, but this one {found}.")
        return model.at_threshold(self.threshold)

    def table(self, model: AnyModel, features: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
        """The output for parsed rows. `model` is the one that `fitted_to` returned."""
        # A threshold changes only the labels, so with one they are wanted beside the probabilities.
        has_labels = not self.proba or self.threshold is not None
        if isinstance(model, ModelSet):
            parts = [model.predict(features, given)] if has_labels else []
            if self.proba:
                parts.append(model.predict_proba(features, given, beside_labels=has_labels))
        else:
            estimates, predictions = model.estimate_and_predict(features, given)
            parts = [pd.DataFrame({"prediction": predictions})] if has_labels else []
            if self.proba:
                parts.append(pd.DataFrame(estimates, columns=list(map(str, model.record.classes))))
        table = pd.concat([*parts, self.extras(model, features, given)], axis=1)
        return table if table.columns.is_unique else table.set_axis(clean_names(table), axis=1)

    def extras(self, model: AnyModel, features: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
        """The intervals and the reasons. With several targets, a name starts with its target's."""
        parts = [
            part.add_prefix(f"{each.record.target}_" if isinstance(model, ModelSet) else "")
            for each in models_of(model)
            for part in self._extras_of(each, features, given)
        ]
        return pd.concat(parts, axis=1) if parts else pd.DataFrame(index=range(len(features)))

    def _extras_of(
        self, model: Model, features: pd.DataFrame, given: pd.DataFrame
    ) -> list[pd.DataFrame]:
        parts = []
        if self.interval is not None and not model.record.classes:
            lower, upper = model.interval(features, given, self.interval)
            parts.append(pd.DataFrame({"lower": lower, "upper": upper}))
        if self.explain is not None:
            parts.append(strongest(effects_of(model, features, given), self.explain))
        return parts


def _is_a_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
