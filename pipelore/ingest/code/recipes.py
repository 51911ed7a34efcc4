"""Match a derived column with the recipe that tells a model the same, or nearly so."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pipelore.features.concepts import place_of
from pipelore.features.feature import Feature, Input
from pipelore.features.registry import recipes
from pipelore.ingest.code import text_recipes
from pipelore.ingest.code.values import Term, is_number

# These repair a column or change its type. Pipelore does both by itself.
_CLEANING = {
    *("fillna", "astype", "replace", "patched", "to_numeric", "to_datetime", "DatetimeIndex"),
    *("nan_to_num", "float", "int", "str", "strip", "lower", "upper", "encoded", "codes", "round"),
    *("days", "total_seconds", "ffill", "bfill", "interpolate", "clip", "strptime", "group"),
}
# A function of one column, which a tree can make by itself.
_RESHAPING = {
    *("log", "log1p", "log2", "log10", "sqrt", "exp", "**", "//", "floor", "ceil", "cut", "qcut"),
    *("map", "isin", "between", "where", "sin", "cos", "<", "<=", ">", ">=", "==", "!=", "in"),
}
_DATE_PARTS = {
    **dict.fromkeys(("weekday", "dayofweek", "day_of_week", "day_name", "isoweekday"), "weekday"),
    **dict.fromkeys(("dayofyear", "day_of_year"), "day_of_year"),
    **dict.fromkeys(("date", "normalize"), "day"),
    "hour": "hour",
    "month": "month",
    "month_name": "month",
    "year": "year",
}
_COARSER_PARTS = {"quarter": "month", "week": "day_of_year", "weekofyear": "day_of_year"}
_BY_ROW = {
    "row sum": "total",
    "row mean": "total",
    "row std": "deviation",
    **dict.fromkeys(("row min", "minimum", "min", "fmin"), "least"),
    **dict.fromkeys(("row max", "maximum", "max", "fmax"), "greatest"),
}
_AGAINST_THE_GROUP = {
    ("-", "mean"): "minus_group_mean",
    ("/", "mean"): "over_group_mean",
    ("-", "min"): "above_group_least",
    ("/", "max"): "over_group_greatest",
}
_OF_THE_GROUP = {"mean": "group_mean", "std": "group_deviation", "nunique": "distinct_in_group"}
_TARGET_MEANS = ("target_mean", "cross", "cross_of_three")
_KINDS = {
    "number": ("numeric", "boolean"),
    "date": ("date",),
    "text": ("categorical", "text", "identifier"),
}
_GAPS = ("isnull", "isna")


class Match(NamedTuple):
    feature: Feature
    is_exact: bool  # whether it is the code's column, but for its unit, origin and cleaning


class _NoRecipeError(Exception):
    pass


def matching(
    made: Term, target: str | None, column: Callable[[str], tuple[str, str | None]]
) -> Match | None:
    """`column` gives a column's name in the table, and its kind if that is known.

    A recipe reads the target only by cross-fitting, and never as an input.
    """
    matcher = _Matcher(target, column)
    try:
        found = matcher.outermost(made)
    except _NoRecipeError:
        return None
    return Match(found, matcher.is_exact) if isinstance(found, Feature) else None


def cleaned(made: Term) -> Term:
    """Without the cleaning around it."""
    while made.operation in _CLEANING and isinstance(made.arguments[0], Term):
        made = made.arguments[0]
    return made


def is_a_recoding(made: Term) -> bool:
    """Whether it rescales, bins or relabels one column."""
    return len(made.reads) == 1 and set(operations_in(made)) <= {
        "column",
        *"+-*/",
        *_CLEANING,
        *_RESHAPING,
    } - {"group"}


def operations_in(made: Term) -> Iterator[str]:
    yield made.operation
    for each in made.arguments:
        if isinstance(each, Term):
            yield from operations_in(each)


class _Matcher:
    def __init__(self, target: str | None, column: Callable[[str], tuple[str, str | None]]) -> None:
        self._target, self._column = target, column
        self.is_exact = True

    def outermost(self, made: Term) -> Input:
        """Only here may a column be shifted or reshaped, as no recipe then computes with it."""
        while True:
            if journey := self._journey(made := cleaned(made)):
                return journey
            terms = [each for each in made.arguments if isinstance(each, Term)]
            if len(terms) != 1 or made.operation not in (*"+-*/", *_RESHAPING):
                return self._input(made)
            is_inverse = made.operation == "/" and made.arguments[0] is not terms[0]
            self.is_exact &= made.operation in "+-*/" and made.operation != "//" and not is_inverse
            made = terms[0]

    def _input(self, made: Any, wanted: str | None = None) -> Input:
        if not isinstance(made, Term):
            raise _NoRecipeError
        if (made := cleaned(made)).operation == "column":
            name, kind = self._column(made.arguments[0])
            if name == self._target or (wanted and kind and kind not in _KINDS[wanted]):
                raise _NoRecipeError
            return name
        feature = self._of_groups(made) or self._of_dates(made) or self._of_text(made)
        feature = feature or self._of_numbers(made)
        kind = "date" if feature.recipe == "day" else recipes()[feature.recipe].kind
        if wanted and (kind not in _KINDS[wanted] or recipes()[feature.recipe].is_supervised):
            raise _NoRecipeError
        return feature

    def _feature(self, recipe: str, *inputs: Input, setting: int = 0) -> Feature:
        if len(set(inputs)) < len(inputs):
            raise _NoRecipeError
        self.is_exact &= not recipes()[recipe].is_supervised
        return Feature(recipe, inputs, setting)

    def _numbers(self, recipe: str, terms: Sequence[Any]) -> Feature:
        return self._feature(recipe, *(self._input(each, "number") for each in terms))

    def _of_numbers(self, made: Term) -> Feature:
        operation, arguments = made.operation, made.arguments
        match operation, arguments:
            case "abs" | "absolute" | "fabs", [Term("-", [Term() as a, Term() as b])]:
                return self._numbers("absolute_difference", [a, b])
            case "-", [Term() as a, Term() as b]:
                return self._numbers("difference", [a, b])
            case "/", [Term() as a, Term() as b]:
                return self._numbers("ratio", [self._unscaled(a), self._unguarded(b)])
            case "==" | "!=", [Term() as a, Term() as b]:
                return self._feature("equality", self._input(a, "text"), self._input(b, "text"))
            case "*", _ if len(factors := _operands(made, "*")) in (2, 3):
                return self._numbers(
                    "product" if len(factors) == 2 else "product_of_three", factors
                )
            case "+", _ if len(terms := _operands(made, "+")) > 1:
                if len(terms) <= 3 and any(map(self._is_text, [made, *terms])):
                    return self._feature(_TARGET_MEANS[len(terms) - 1], *map(self._input, terms))
                return self._total(terms)
            case "row sum" | "row mean", [_, _, *_]:
                return self._total(arguments)
            case _, [Term(), Term(), *_] if operation in _BY_ROW:
                return self._numbers(_BY_ROW[operation], arguments)
            case "%", [value, 1]:
                return self._numbers("fraction", [value])
        raise _NoRecipeError

    def _total(self, terms: Sequence[Term]) -> Feature:
        terms = [cleaned(each) for each in terms]
        if all(each.operation in _GAPS for each in terms):
            return self._feature("missing_count", *(self._input(e.arguments[0]) for e in terms))
        if all(e.operation in (">", "!=", "gt", "ne") and e.arguments[1:] == (0,) for e in terms):
            return self._numbers("nonzero_count", [each.arguments[0] for each in terms])
        return self._numbers("sum" if len(terms) == 2 else "total", terms)

    def _unscaled(self, made: Term) -> Term:
        factors = _operands(made, "*")
        return factors[0] if len(factors) == 1 else made

    def _unguarded(self, divisor: Term) -> Term:
        """Without the 1 or the epsilon that keeps it from being zero."""
        match cleaned(divisor):
            case Term("+", [Term() as rest, guard]) | Term("+", [guard, Term() as rest]):
                if is_number(guard) and 0 < guard <= 1:
                    self.is_exact &= guard < 1e-3
                    return rest
        return self._unscaled(divisor)

    def _of_dates(self, made: Term) -> Feature | None:
        operation, arguments = made.operation, made.arguments
        if recipe := _DATE_PARTS.get(operation) or _COARSER_PARTS.get(operation):
            self.is_exact &= operation in _DATE_PARTS
            return self._feature(recipe, self._input(arguments[0], "date"))
        if operation == "-" and all(map(self._is_date, arguments)):
            return self._feature("days_between", *(self._input(e, "date") for e in arguments[::-1]))
        return None

    def _of_text(self, made: Term) -> Feature | None:
        if found := text_recipes.matching(made, cleaned):
            return self._feature(found[0], self._input(found[1], "text"))
        return None

    def _of_groups(self, made: Term) -> Feature | None:
        operation, arguments = made.operation, made.arguments
        match arguments:
            case [Term() as value, Term(statistic, [Term("group", [same, _, key])])]:
                recipe = _AGAINST_THE_GROUP.get((operation, statistic))
                if recipe and cleaned(value) == cleaned(same) and not self._is_date(value):
                    return self._feature(recipe, self._input(value, "number"), self._input(key))
                if (operation, statistic) == ("-", "shift") and cleaned(value) == cleaned(same):
                    return self._of_the_past(
                        "diff", arguments[1].arguments[0], arguments[1].arguments[1:]
                    )
            case [Term("group", [value, _, *keys]) as group, *settings]:
                if operation in ("count", "size", "len") and len(keys) <= 2:
                    recipe = "frequency" if len(keys) == 1 else "pair_frequency"
                    return self._feature(recipe, *map(self._input, keys))
                if operation == "mean" and self._is_target(value) and len(keys) <= 3:
                    return self._feature(_TARGET_MEANS[len(keys) - 1], *map(self._input, keys))
                if operation in _OF_THE_GROUP and len(keys) == 1:
                    value = self._input(value, None if operation == "nunique" else "number")
                    return self._feature(_OF_THE_GROUP[operation], value, self._input(keys[0]))
                if operation in ("shift", "diff", "cumcount"):
                    return self._of_the_past(operation, group, settings)
            case [Term("rolling", [inner, int(rows), *_])] if operation == "mean" and rows > 0:
                group = inner.arguments[0] if inner.operation == "shift" else inner
                if group.operation == "group":
                    self.is_exact &= group is not inner  # the recipe leaves out the row itself
                    return self._of_the_past("window", group, [rows])
            case [Term("mean", [Term("rolling")]) as window, *_] if operation == "shift":
                return self._of_groups(window)
        return None

    def _of_the_past(self, operation: str, group: Term, settings: Sequence[Any]) -> Feature:
        value, time, *keys = group.arguments
        rows = settings[0] if settings else 1
        if len(keys) != 1 or (operation != "window" and rows != 1):
            raise _NoRecipeError
        when = self._input(time, "date" if self._is_date(time) else "number"), self._input(keys[0])
        if operation == "cumcount":
            return self._feature("earlier_rows", *when)
        if operation == "diff" and cleaned(value) == time:
            return self._feature("time_since_last", *when)
        if operation != "diff" and self._is_target(value):
            return self._feature("entity_target", *when, setting=rows)
        recipe = {"shift": "lag", "diff": "change"}.get(operation, operation)
        setting = rows if operation == "window" else 0
        return self._feature(recipe, self._input(value, "number"), *when, setting=setting)

    def _journey(self, made: Term) -> Feature | None:
        """The haversine distance, known by its trigonometry on two pairs of coordinates."""
        if len(made.reads) != 4 or not {"sin", "cos", "sqrt"} <= set(operations_in(made)):
            return None
        ends = [
            self._column(name)
            for latitude in sorted(made.reads)
            for longitude in sorted(made.reads)
            if (place := place_of(latitude, "latitude")) is not None
            if place == place_of(longitude, "longitude")
            for name in (latitude, longitude)
        ]
        if len(ends) != 4 or any(
            kind not in (None, "numeric") or name == self._target for name, kind in ends
        ):
            return None
        self.is_exact &= made.operation == "*"
        return self._feature("distance", *(name for name, _ in ends))

    def _is_target(self, made: Term) -> bool:
        return [self._column(name)[0] for name in made.reads] == [self._target]

    def _kind(self, made: Any) -> str | None:
        is_column = isinstance(made, Term) and cleaned(made).operation == "column"
        return self._column(cleaned(made).arguments[0])[1] if is_column else None

    def _is_date(self, made: Any) -> bool:
        if not isinstance(made, Term) or (kind := self._kind(made)):
            return isinstance(made, Term) and kind == "date"
        is_column = cleaned(made).operation == "column"
        is_named_so = is_column and re.search("(?i)date|time$|_at$", min(made.reads)) is not None
        return is_named_so or (is_column and "to_datetime" in operations_in(made))

    def _is_text(self, made: Term) -> bool:
        has_a_separator = made.operation == "+" and any(
            isinstance(each, str) or (isinstance(each, Term) and self._is_text(each))
            for each in made.arguments
        )
        return has_a_separator or self._kind(made) in _KINDS["text"]


def _operands(made: Term, operation: str) -> list[Term]:
    """The columns in a chain of one operation, without its constants."""
    if (inner := cleaned(made)).operation != operation:
        return [made]
    terms = (each for each in inner.arguments if isinstance(each, Term))
    return [operand for each in terms for operand in _operands(each, operation)]
