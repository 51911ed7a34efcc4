"""The kinds of record, and the JSON document that stands for a record in stores and snapshots."""

from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct, structs

from pipelore.errors import PipeloreError
from pipelore.kg.records import (
    Batch,
    ModelVersion,
    OperatorRecord,
    Outcome,
    PipelineRecord,
    Record,
    RunRecord,
    ScreeningRecord,
    TableRecord,
    TaskRecord,
)
from pipelore.tasks.protocol import Protocol

R = TypeVar("R", bound=Struct)

_encode = msgspec.json.Encoder().encode


class Setting(Record, frozen=True, kw_only=True):
    """One entry of `Batch.settings`, so that it can be stored like any other record."""

    name: str
    value: str


class RecordKind(Generic[R]):
    """One kind of record: what it is called, what identifies it and how it is serialised."""

    def __init__(self, name: str, record_type: type[R], *id_attributes: str) -> None:
        self.name = name
        self.plural = f"{name}s"
        self.record_type = record_type
        self.id_of: Callable[[R], Any] = attrgetter(*id_attributes)
        self.decode: Callable[[bytes | str], R] = msgspec.json.Decoder(record_type).decode

    def encode(self, record: R) -> bytes:
        """The record as JSON. Refuses a record that would not read back as it is.

        Records are not checked when they are made, and JSON spells NaN as null: without this,
        one bad value could make every later read of its kind fail.
        """
        try:
            document = _encode(record)
            restored = self.decode(document)
        except (msgspec.MsgspecError, TypeError, UnicodeError) as error:
            raise self._unfit(record, str(error)) from error
        if restored != record:
            raise self._unfit(record, "a number is not finite, or a list stands for a tuple")
        return document

    def canonical(self, record: R) -> bytes:
        """Like `encode`, but slower, and the same bytes whenever the content is the same."""
        # Decoding turns a 1 given for a float into 1.0. Every field is then spelt out, because
        # msgspec omits a default by identity, not by value.
        return _encode(structs.asdict(self.decode(self.encode(record))))

    def _unfit(self, record: R, reason: str) -> PipeloreError:
        return PipeloreError(
            f"The {self.name} {self.id_of(record)!r} cannot be stored: {reason}. "
            "Give it finite numbers and plain Python values of the declared types."
        )


TABLE = RecordKind("table", TableRecord, "id")
TASK = RecordKind("task", TaskRecord, "id")
OPERATOR = RecordKind("operator", OperatorRecord, "name")
PIPELINE = RecordKind("pipeline", PipelineRecord, "id")
PROTOCOL = RecordKind("protocol", Protocol, "id")
OUTCOME = RecordKind("outcome", Outcome, "task", "pipeline", "protocol")
SCREENING = RecordKind("screening", ScreeningRecord, "task", "protocol")
RUN = RecordKind("run", RunRecord, "id")
MODEL_VERSION = RecordKind("model_version", ModelVersion, "id")
SETTING = RecordKind("setting", Setting, "name")

# A record refers only to kinds that come before its own.
KINDS: tuple[RecordKind[Any], ...] = (
    TABLE,
    TASK,
    OPERATOR,
    PIPELINE,
    PROTOCOL,
    OUTCOME,
    SCREENING,
    RUN,
    MODEL_VERSION,
    SETTING,
)


def records_in(batch: Batch, kind: RecordKind[R]) -> list[R]:
    records = getattr(batch, kind.plural)
    if kind is SETTING:
        records = [Setting(name=name, value=value) for name, value in records.items()]
    return records


def as_mapping(settings: Iterable[Setting]) -> dict[str, str]:
    return {setting.name: setting.value for setting in settings}
