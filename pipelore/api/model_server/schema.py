"""The types of the model server's requests and answers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import (
    Base64Bytes,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    create_model,
    model_validator,
)

from pipelore.tables.columns import Column
from pipelore.tables.inference.spelling import MISSING
from pipelore.tables.names import clean_names, locate
from pipelore.tasks.importance import ColumnImportance
from pipelore.tasks.operating_point import OperatingPoint
from pipelore.tasks.target import Label


@dataclass(frozen=True)
class Reason:
    column: str
    effect: float


@dataclass(frozen=True, kw_only=True)
class RowPrediction:
    """What does not apply is left out. Several targets each have their own under `targets`."""

    prediction: Label | None = None
    probabilities: dict[str, float] | None = None
    lower: float | None = None
    upper: float | None = None
    reasons: list[Reason] | None = None
    targets: "dict[str, RowPrediction] | None" = None


@dataclass(frozen=True, kw_only=True)
class RowAnswer(RowPrediction):
    notices: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class BatchAnswer:
    predictions: list[RowPrediction]
    notices: list[str]


@dataclass(frozen=True, kw_only=True)
class ServedTarget:
    target: str
    problem: str
    classes: list[Label]
    metric: str
    score: float | None
    interval: tuple[float, float] | None
    threshold: float | None
    operating_point: OperatingPoint | None
    importance: list[ColumnImportance]


@dataclass(frozen=True)
class ServedModel:
    run: str
    columns: dict[str, str]  # name -> kind
    targets: list[ServedTarget]


def _number_or_as_written(given: Any, as_a_number: ValidatorFunctionWrapHandler) -> Any:
    """Text such as `1.234` or `12 kg` is left for the model to read as it read its table."""
    if isinstance(given, str) and (re.search(r"\d", given) or given.strip().lower() in MISSING):
        return given
    return as_a_number(given)


def _plainly(noun: str) -> WrapValidator:
    """One message for a union, in place of one for each of its members."""

    def validated(given: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(given)
        except ValidationError:
            raise ValueError(f"it must be {noun} or null") from None

    return WrapValidator(validated)


def _typed(**schema: str) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [schema, {"type": "null"}]})


_Cell = str | bool | int | float | None
_LABEL = Annotated[_Cell, _plainly("a text, a number"), _typed(type="string")]
_TYPES: dict[str, Any] = {
    "numeric": Annotated[float | None, WrapValidator(_number_or_as_written)],
    "boolean": Annotated[_Cell, _plainly("true, false"), _typed(type="boolean")],
    "date": Annotated[_Cell, _plainly("a date"), _typed(type="string", format="date-time")],
    "image": Annotated[Base64Bytes | None, Field(description="A picture's file, in base64.")],
}


def row_type(columns: Sequence[Column], *, keeps_others: bool) -> type[BaseModel]:
    """Every column is required, and may be null. Names match whatever their case and spacing."""
    names = [column.name for column in columns]

    def under_its_names(given: Any) -> Any:
        if not isinstance(given, dict) or given.keys() >= set(names):
            return given
        keys = list(given)
        places = zip(names, locate(names, clean_names(keys)), strict=True)
        return given | {name: given[keys[place]] for name, place in places if place is not None}

    fields: dict[str, Any] = {
        # A column's name need not be an identifier, and might hide a method of the class.
        f"column_{number}": (_TYPES.get(each.kind, _LABEL), Field(alias=each.name, title=each.kind))
        for number, each in enumerate(columns)
    }
    validators: dict[str, Any] = {"names": model_validator(mode="before")(under_its_names)}
    config = ConfigDict(extra="allow" if keeps_others else "ignore")
    return create_model("Row", __config__=config, __validators__=validators, **fields)


def one_or_many(row: Any) -> Any:
    """The type of a request's body. An error's place then starts with `row`, or `rows.3`."""
    many = Annotated[list[row], Field(min_length=1, fail_fast=True), Tag("rows")]
    return Annotated[
        Annotated[row, Tag("row")] | many,
        Discriminator(lambda given: "rows" if isinstance(given, list) else "row"),
    ]
