"""Convert other tools' meta-features to a profile, under Pipelore's names where it has them."""

import math
from collections.abc import Mapping

from pipelore.kg.matching.aliases import bare, shape_alias
from pipelore.kg.starter import starter_model
from pipelore.metalearn.profiles.patterns import FOUND

_SPELLINGS = {
    "rows": "rows nrows numrows instances ninstances numberofinstances nsamples",
    "columns": "columns ncolumns ncols features nfeatures numfeatures numberoffeatures",
    "classes": "classes nclasses numclasses numberofclasses",
    "rarest": "minorityclasssize",
    "entropy": "classentropy",
    "levels": "maxnominalattdistinctvalues",
    "missing_cells": "percentageofmissingvalues",
    "share_numeric": "percentageofnumericfeatures",
    "share_categorical": "percentageofsymbolicfeatures",
}
_MEANINGS = {each: name for name, spellings in _SPELLINGS.items() for each in spellings.split()}
_LARGEST_OWN_VALUE = 25  # they are logarithms and shares
_PERCENTAGES = ("missing_cells", "share_numeric", "share_categorical")


def is_quality(name: str) -> bool:
    return bare(name) in _MEANINGS


class Qualities:
    def __init__(self, values: Mapping[str, float], problem: str) -> None:
        finite = {name: value for name, value in values.items() if math.isfinite(value)}
        self._others = {name: v for name, v in finite.items() if not is_quality(name)}
        # OpenML writes -1 for what does not apply.
        self._known = {
            _MEANINGS[bare(name)]: value
            for name, value in finite.items()
            if name not in self._others and 0 <= value < 1e15
        }
        self.rows = int(self._known.get("rows", 0))
        classes = self._known.get("classes", 0)
        if problem in ("classification", "unknown") and classes >= 2:
            problem = "binary" if classes == 2 else "multiclass"
        self.problem = problem

    def aliases(self) -> list[str]:
        counts = [self._known.get(name, 0) for name in ("rows", "columns", "classes", "rarest")]
        return [shape_alias(*counts)] if all(counts) else []

    def profile(self) -> dict[str, float]:
        own = starter_model().profile_fields
        # Counts and moments have long tails, which would swamp a distance.
        fields = {}
        for name, value in self._others.items():
            if (name in own or name.startswith(FOUND)) and abs(value) <= _LARGEST_OWN_VALUE:
                fields[name] = value
            else:
                fields[f"outside_{name}"] = math.asinh(value)
        fields |= self._of_the_table() | self._of_the_target()
        return {name: round(float(value), 4) for name, value in fields.items()}

    def _of_the_table(self) -> dict[str, float]:
        known = self._known
        fields = {name: known[name] / 100 for name in _PERCENTAGES if name in known}
        counts = {"log_rows": "rows", "log_columns": "columns", "log_most_levels": "levels"}
        fields |= {
            field: math.log(known[name]) for field, name in counts.items() if known.get(name)
        }
        if {"log_rows", "log_columns"} <= fields.keys():
            fields["log_rows_per_column"] = fields["log_rows"] - fields["log_columns"]
        return fields

    def _of_the_target(self) -> dict[str, float]:
        if self.problem in ("classification", "unknown"):
            return {"is_regression": 0} if self.problem == "classification" else {}
        fields: dict[str, float] = {
            "is_regression": self.problem == "regression",
            "is_multiclass": self.problem == "multiclass",
        }
        classes = self._known.get("classes", 0) if self.problem == "multiclass" else 2
        if classes >= 2:
            fields["log_classes"] = math.log(classes)
        if classes < 2 or self.problem == "regression":
            return fields
        if "entropy" in self._known:
            fields["class_balance"] = self._known["entropy"] / math.log2(classes)
        if rarest := self._known.get("rarest"):
            fields["log_rarest_class_rows"] = math.log(rarest)
            if self.rows:
                fields["log_rarest_class_share"] = math.log(rarest * classes / self.rows)
        return fields
