"""Turn predictions into a file like the sample submission, check it, and write it atomically."""

import csv
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, counted
from pipelore.paths import atomic_write
from pipelore.tables.inference.variants import label_key
from pipelore.tasks.target import Label

# For a class that no training row has. Log loss would be infinite at 0.
_UNSEEN = 1e-6
_SUM_TOLERANCE = 1e-6


class Predicted(NamedTuple):
    """One target's predictions for every row of the test table, in its order."""

    values: Sequence[Label] | np.ndarray | pd.Series
    classes: Sequence[Label] = ()
    probabilities: np.ndarray | None = None  # a column for each of `classes`


@dataclass(frozen=True, kw_only=True, eq=False)
class Layout:
    """How the sample is written."""

    header: tuple[str, ...] | None
    width: int
    rows: int
    copied: Mapping[int, pd.Series]  # the ids, and any other column that is not predicted
    delimiter: str = ","
    decimal: str = "."
    encoding: str = "utf-8"


@dataclass(frozen=True)
class Output:
    """What one predicted column holds.

    An indicator is 1 if its class is predicted, or else 0. A ranking lists the likeliest classes,
    and a list of tags those of several targets that are predicted to be 1.
    """

    target: str
    kind: Literal["value", "label", "probability", "indicator", "ranking", "tags"]
    label: str | None = None  # the class of a probability or an indicator
    spellings: Mapping[str, str] = field(
        default_factory=dict
    )  # of each class, or each tag's target
    bounds: tuple[float, float] = (-np.inf, np.inf)
    is_whole: bool = False
    length: int = 1  # of a ranking

    @property
    def is_text(self) -> bool:
        return self.kind not in ("value", "probability")


@dataclass(frozen=True, eq=False)
class Rows:
    """Which test rows answer each row of the sample: those with the same number."""

    of_test: np.ndarray
    of_sample: np.ndarray
    outputs: np.ndarray | None = None
    """If the sample has a row for each output, and not a column, which one each row asks for."""


@dataclass(frozen=True, eq=False)
class SubmissionFormat:
    layout: Layout
    rows: Rows
    outputs: tuple[Output, ...]

    @property
    def needs_probabilities(self) -> bool:
        return any(each.kind in ("probability", "ranking", "tags") for each in self.outputs)

    @property
    def predicted_columns(self) -> list[int]:
        return [at for at in range(self.layout.width) if at not in self.layout.copied]

    @property
    def class_outputs(self) -> list[int]:
        """The outputs that are the probabilities of one target's classes, and so add up to 1."""
        is_one = len({output.target for output in self.outputs}) == 1 < len(self.outputs)
        return list(range(len(self.outputs))) if is_one and self.needs_probabilities else []

    def texts(self) -> Iterator[str]:
        """Every cell that a submission takes from the user's files."""
        yield from self.layout.header or ()
        for cells in self.layout.copied.values():
            yield from cells.tolist()
        for output in self.outputs:
            yield from output.spellings.values()


def write_submission(
    form: SubmissionFormat, predictions: Mapping[str, Predicted], path: Path
) -> None:
    """Replace `path` by a submission that has been read back and checked, or leave it as it is."""
    layout, table = form.layout, submission_table(form, predictions)
    try:
        with atomic_write(path) as draft:
            with draft.open("x", encoding=layout.encoding, newline="") as stream:
                writer = csv.writer(stream, delimiter=layout.delimiter, lineterminator="\n")
                writer.writerows([layout.header] if layout.header else [])
                writer.writerows(table.to_numpy())
                stream.flush()
                os.fsync(stream.fileno())
            check_submission(form, draft)
    except OSError as error:
        raise PipeloreError(
            f"Cannot write {path}: {error.strerror}. Name a writable folder with --out."
        ) from error
    except UnicodeError:
        raise PipeloreError(
            f"The sample submission is {layout.encoding} text, which cannot spell every label. "
            "Save it as UTF-8."
        ) from None


def submission_table(form: SubmissionFormat, predictions: Mapping[str, Predicted]) -> pd.DataFrame:
    """The submission's cells as text, under the positions of their columns."""
    made = [_of_sample_rows(each, predictions, form.rows) for each in form.outputs]
    if form.class_outputs:
        made = list(np.array(made) / np.sum(made, axis=0))
    text = [_spelt(*pair, form.layout.decimal) for pair in zip(made, form.outputs, strict=True)]
    if form.rows.outputs is not None:
        text = [np.array(text)[form.rows.outputs, np.arange(form.layout.rows)]]
    columns = {at: cells.to_numpy(dtype=object) for at, cells in form.layout.copied.items()}
    columns |= dict(zip(form.predicted_columns, text, strict=True))
    return pd.DataFrame({at: columns[at] for at in sorted(columns)}, dtype=object)


def check_submission(form: SubmissionFormat, path: Path) -> None:
    """Raise an error unless the file has the sample's layout and ids, and valid predictions."""
    layout = form.layout
    with path.open(encoding=layout.encoding, newline="") as stream:
        rows = list(csv.reader(stream, delimiter=layout.delimiter))
    if layout.header and tuple(rows.pop(0) if rows else ()) != layout.header:
        _refuse("its header differs from the sample's in its names, their order or its separator")
    if len(rows) != layout.rows:
        _refuse(f"it has {counted(len(rows), 'row')}, and the sample has {layout.rows:,}")
    _require([len(row) == layout.width for row in rows], f"does not have {layout.width} cells")
    cells = np.array(rows, dtype=object)
    for at, copied in layout.copied.items():
        _require(cells[:, at] == copied.to_numpy(dtype=object), "differs from the sample in its id")
    columns = [cells[:, at] for at in form.predicted_columns]
    if form.rows.outputs is not None:
        for number, output in enumerate(form.outputs):
            is_fit = _are_fit(columns[0], output, layout.decimal) | (form.rows.outputs != number)
            _require(is_fit, f"has no {output.kind} that {output.target!r} can take")
        return
    for column, output in zip(columns, form.outputs, strict=True):
        is_fit = _are_fit(column, output, layout.decimal)
        _require(is_fit, f"has no {output.kind} that {output.target!r} can take")
    if form.class_outputs:
        total = np.sum([_numbers(column, layout.decimal) for column in columns], axis=0)
        _require(abs(total - 1) < _SUM_TOLERANCE, "has probabilities that do not add up to 1")


def find_class(label: Label, classes: Sequence[Label]) -> int | None:
    """A label's place among the classes. `1.0` is `1` and, if no class is `A`, that is `a`."""
    for spell in (str, lambda each: label_key(_without_point(str(each).strip()))):
        if (wanted := spell(label)) in (spelt := list(map(spell, classes))):
            return spelt.index(wanted)
    return None


def _without_point(label: str) -> str:
    whole, point, fraction = label.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not fraction.strip("0") else label


def _of_sample_rows(output: Output, predictions: Mapping[str, Predicted], rows: Rows) -> np.ndarray:
    """An output for each row of the sample: the mean or the commonest label of its test rows."""
    if output.kind == "tags":
        made = pd.Series(_tags(output, predictions))
    else:
        made = pd.Series(_of_test_rows(output, predictions[output.target]))
    if len(made) != len(rows.of_test):
        _refuse(f"there are {len(made):,} predictions for {len(rows.of_test):,} test rows")
    made.index = pd.Index(rows.of_test)
    if not made.index.is_unique and output.is_text:
        votes = made.groupby(level=0).value_counts()
        made = votes.reset_index(level=1).iloc[:, 0].groupby(level=0).first()
    elif not made.index.is_unique:
        made = made.groupby(level=0).mean()
    return made.reindex(rows.of_sample).to_numpy()


def _of_test_rows(output: Output, predicted: Predicted) -> np.ndarray:
    if output.kind == "value":
        return np.asarray(predicted.values, dtype=float)
    if output.kind == "probability":
        return _probability(predicted, output.label)
    if output.kind == "ranking":
        chances = np.transpose([_probability(predicted, each) for each in output.spellings])
        names = np.array(list(output.spellings.values()), dtype=object)
        best = names[np.argsort(-chances, axis=1, kind="stable")[:, : output.length]]
        return np.array(list(map(" ".join, best)), dtype=object)
    codes, labels = pd.factorize(np.asarray(predicted.values, dtype=object))
    classes = list(output.spellings)
    places = (find_class(label, classes) for label in labels)
    found = [None if at is None else classes[at] for at in places]
    if output.kind == "indicator":
        text = [str(int(each == output.label)) for each in found]
    else:
        text = ["" if each is None else output.spellings[each] for each in found]
    return np.array([*text, ""], dtype=object)[codes]


def _probability(predicted: Predicted, label: str | None) -> np.ndarray:
    if predicted.probabilities is None:
        _refuse("the predictions have no probabilities")
    at = None if label is None else find_class(label, predicted.classes)
    matrix = np.asarray(predicted.probabilities, dtype=float)
    return np.full(len(matrix), _UNSEEN) if at is None else matrix[:, at]


def _tags(output: Output, predictions: Mapping[str, Predicted]) -> np.ndarray:
    """Each row's predicted tags or, so that no cell is empty, its likeliest one."""
    each = [predictions[target] for target in output.spellings]
    chosen = np.transpose([np.asarray(own.values, dtype=float) == 1 for own in each])
    likeliest = np.argmax([_probability(own, "1") for own in each], axis=0)
    chosen[np.arange(len(chosen)), likeliest] |= ~chosen.any(axis=1)
    names = np.array(list(output.spellings.values()), dtype=object)
    return np.array([" ".join(names[row]) for row in chosen], dtype=object)


def _spelt(made: np.ndarray, output: Output, decimal: str) -> np.ndarray:
    if output.is_text:
        return made
    numbers = made.clip(*_bounds(output)).tolist()
    if output.is_whole:
        return np.array([f"{round(number, 0) + 0:.0f}" for number in numbers], dtype=object)
    return np.array([repr(number).replace(".", decimal) for number in numbers], dtype=object)


def _bounds(output: Output) -> tuple[float, float]:
    return (0, 1) if output.kind == "probability" else output.bounds


def _are_fit(cells: np.ndarray, output: Output, decimal: str) -> np.ndarray:
    if output.is_text:
        allowed = {"0", "1"} if output.kind == "indicator" else set(output.spellings.values())
        if output.kind in ("ranking", "tags"):
            return np.array([set(cell.split(" ")) <= allowed for cell in cells])
        return pd.Series(cells).isin(allowed).to_numpy()
    numbers, (low, high) = _numbers(cells, decimal), _bounds(output)
    return np.isfinite(numbers) & (low <= numbers) & (numbers <= high)


def _numbers(cells: np.ndarray, decimal: str) -> np.ndarray:
    text = pd.Series(cells, dtype=object)
    text = text if decimal == "." else text.str.replace(decimal, ".")
    return pd.to_numeric(text, errors="coerce").to_numpy(dtype=float)


def _require(are_right: Sequence[bool] | np.ndarray, fault: str) -> None:
    if not np.all(are_right):
        _refuse(f"row {np.argmin(are_right) + 1:,} {fault}")


def _refuse(fault: str) -> NoReturn:
    raise PipeloreError(f"The submission does not fit the sample: {fault}.")
