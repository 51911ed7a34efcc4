"""Write derived features as pandas expressions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipelore.explaining.plain import feature_parts
from pipelore.explaining.plain.source import NotPlainError, Source, literal
from pipelore.features.expressions import Call
from pipelore.features.feature import Feature, Input
from pipelore.features.recipes.codes import count_of_matches, matched_number, matched_text
from pipelore.features.registry import expression_of, name_of, recipes
from pipelore.tables.names import clean_names
from pipelore.tasks.task import Task

# {0} and {1} are a feature's inputs, {names} lists their names, {all} is a frame of them, and
# {n} is its setting.
_OF_ONE_ROW = {
    "difference": "{0} - {1}",
    "absolute_difference": "({0} - {1}).abs()",
    "ratio": "{0} / {1}",
    "product": "{0} * {1}",
    "product_of_three": "{0} * {1} * {2}",
    "sum": "{0}.add({1}, fill_value=0)",
    "total": "{all}.sum(axis=1, min_count=1)",
    "least": "{all}.min(axis=1)",
    "greatest": "{all}.max(axis=1)",
    "deviation": "{all}.std(axis=1, ddof=0)",
    "nonzero_count": "np.sign({all}).abs().sum(axis=1, min_count=1)",
    "share_of_total": "{0} / {all}.sum(axis=1)",
    "fraction": "({0} % 1).round(6)",
    "roundness": "sum({0} % 10**power == 0 for power in range(7)) + 0 * {0}",
    "leading_digits": "{0} // {n}",
    "missing_count": '({all}.isna() | {all}.eq("")).sum(axis=1)',
    "missing_pattern": '({all}.isna() | {all}.eq("")) @ 2 ** np.arange({count})[::-1]',
    "days_between": "days({1}) - days({0})",
    "years_since": "1970 + days({0}) / 365.25 - {1}",
    "hour": "{0}.dt.hour",
    "minute_of_day": "60 * {0}.dt.hour + {0}.dt.minute",
    "weekday": "{0}.dt.day_of_week",
    "hour_of_week": "24 * {0}.dt.day_of_week + {0}.dt.hour",
    "month": "{0}.dt.month - 1",
    "day_of_year": "{0}.dt.day_of_year - 1",
    "year": "{0}.dt.year - 1970",
    "week": "(days({0}) + 3) // 7",
    "day": "days({0}) // 1",
    "timestamp_hour": "moments({0}).dt.hour",
    "timestamp_weekday": "moments({0}).dt.day_of_week",
    "shape": "shape({0})",
    "clock": "duration({0})",
    "length": '{0}.str.len().mask({0} == "")',
    "equality": '({0} == {1}).astype(float).mask(({0} == "") | ({1} == ""))',
    "distance": "kilometres({0}, {1}, {2}, {3})",
    "bearing": "bearing({0}, {1}, {2}, {3})",
    "rotation": "np.cos(np.radians({n})) * {1} + np.sin(np.radians({n})) * {0}",
}
# These read the training rows too: `seen`, with {s0} and {s1} as their inputs, and the target {y}.
_BY_KEY = 'by(X, seen, {rest}, {s0}, "%s")'
_OF_TRAINING_ROWS = {
    "frequency": "share(X, seen, {names})",
    "pair_frequency": "share(X, seen, {names})",
    "share_in_group": "share(X, seen, {names}) / share(X, seen, {rest})",
    "distinct_in_group": _BY_KEY % "nunique",
    "group_mean": _BY_KEY % "mean",
    "minus_group_mean": "{0} - " + _BY_KEY % "mean",
    "over_group_mean": "{0} / " + _BY_KEY % "mean",
    "group_deviation": _BY_KEY % "std",
    "above_group_least": "{0} - " + _BY_KEY % "min",
    "over_group_greatest": "{0} / " + _BY_KEY % "max",
    **dict.fromkeys(
        ("target_mean", "cross", "cross_of_three"), "target_mean(X, seen, {names}, {y})"
    ),
    "joint_effects": "effects(X, seen, {names}, {y})",
    "item_effects": "word_effects({0}, {s0}, {y})",
    "strength": "strength(X, seen, {names}, {y})",
    "sparseness": "sparseness(X, seen, {place}, {n})",
    "from_centre": "np.hypot({0} - {s0}.median(), {1} - {s1}.median())",
    "neighbours_value": "nearby(X, seen, {place}, {s2}, {n})",
    "neighbours_target": "nearby(X, seen, {place}, {y}, {n})",
}
_OF_A_PATTERN = {
    matched_text: '{0}.str.extract({pattern}, expand=False).fillna("")',
    matched_number: "{0}.str.extract({pattern}, expand=False).astype(float)",
    count_of_matches: '{0}.str.count({pattern}).mask({0} == "")',
}
_FUNCTION_CALLED = re.compile(r"(?<![.\w])(\w+)\(")


@dataclass
class FeatureLines:
    """The statements that add features to a frame `X`. One that others read is a column too."""

    task: Task
    source: Source
    of_one_row: list[str] = field(default_factory=list)
    of_training_rows: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # the names of the features that are categories
    numbers: list[str] = field(default_factory=list)
    _names: dict[Feature, str] = field(default_factory=dict)

    def add(self, feature: Input) -> str:
        """Write `feature`, after those that it reads. Return the name of its column."""
        if isinstance(feature, str):
            return feature
        if feature not in self._names:
            inputs = [self.add(each) for each in feature.inputs]
            taken = [*(each.name for each in self.task.table.columns), *self._names.values()]
            name = self._names[feature] = clean_names([*taken, name_of(feature)])[-1]
            is_label = recipes()[feature.recipe].kind == "categorical"
            (self.labels if is_label else self.numbers).append(name)
            is_fitted = feature.recipe in _OF_TRAINING_ROWS
            lines = self.of_training_rows if is_fitted else self.of_one_row
            lines.append(f"X[{literal(name)}] = {self._expression(feature, inputs)}")
        return self._names[feature]

    def _expression(self, feature: Feature, inputs: Sequence[str]) -> str:
        call, pattern = expression_of(feature), ""
        form = (_OF_ONE_ROW | _OF_TRAINING_ROWS).get(feature.recipe)
        if not form and isinstance(call, Call) and call.function in _OF_A_PATTERN:
            form, pattern = _OF_A_PATTERN[call.function], call.settings[0]
        if not form:
            raise NotPlainError(f"The recipe {feature.recipe} has no short form.")
        for function in _FUNCTION_CALLED.findall(form):
            if hasattr(feature_parts, function):
                self.source.name(f"{feature_parts.__name__}.{function}")
        is_of_a_class = self.task.classes and feature.label is not None
        return form.format(
            *(f"X[{literal(name)}]" for name in inputs),
            **{f"s{place}": f"seen[{literal(name)}]" for place, name in enumerate(inputs)},
            names=literal(list(inputs)),
            rest=literal(list(inputs[1:])),
            place=literal(list(inputs[:2])),
            all=f"X[{literal(list(inputs))}]",
            count=len(inputs),
            n=feature.setting,
            y=f"y.eq({feature.label}) * 1.0" if is_of_a_class else "y",
            pattern=literal(pattern),
        )
