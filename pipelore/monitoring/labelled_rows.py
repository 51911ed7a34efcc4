"""Read new labelled rows, and keep of each only its target, its roles and its predictions."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError, counted, listed
from pipelore.identity import content_id
from pipelore.predictor.model import Model
from pipelore.predictor.new_rows import Chunk
from pipelore.predictor.roles import Roles
from pipelore.tables.columns import Column, parse_columns, with_known_spellings
from pipelore.tables.inference.spelling import MISSING
from pipelore.tables.names import locate
from pipelore.tasks.case_tasks import time_ranks
from pipelore.tasks.cases import USUAL
from pipelore.tasks.metrics import Metric
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.splits import Fold, Splits
from pipelore.tasks.target import Label
from pipelore.tasks.truth import Truth

NEW_ROWS = "a saved model on new rows"  # the case of the protocol under which they are scored
_MOSTLY_SEEN, _PERIODS = 0.98, 10
_OFTEN_REPEATED = 0.2


@dataclass(frozen=True, kw_only=True)
class LabelledRows:
    """One target's rows. It is a `Scorable` of which every row is validated."""

    target: str
    problem: str
    classes: tuple[Label, ...]
    metric: Metric
    truth: Truth
    kept: np.ndarray  # a mask of these among the table's rows
    splits: Splits
    estimates: np.ndarray
    class_numbers: np.ndarray
    cases: dict[str, float]  # the share of the rows of each
    # Of the blend that predicted most rows: its case, which rows, and each member's estimates.
    main_case: str
    is_of_the_main_case: np.ndarray
    members: dict[str, np.ndarray]
    are_training_rows: bool
    notices: list[str]
    # With these unset, the interval is for these rows. Related ones are in `splits`.
    group: None = None
    groups: None = None
    times: None = None

    @property
    def rows(self) -> int:
        return len(self.truth.y)

    @property
    def applied(self) -> np.ndarray:
        """The predictions as the metric's `compute` takes them."""
        if self.classes and self.metric.reads_labels:
            return np.eye(len(self.classes))[self.class_numbers]
        return self.estimates

    def predicted_as(self, estimates: np.ndarray, class_numbers: np.ndarray) -> "LabelledRows":
        """The rows with another model's predictions, for the classes that this one has."""
        if self.classes:
            estimates = np.pad(estimates, ((0, 0), (0, len(self.classes) - estimates.shape[1])))
        return replace(self, estimates=estimates, class_numbers=class_numbers)


class LabelCollector:
    """Gathers one target's `LabelledRows` over the chunks of a table."""

    def __init__(self, model: Model) -> None:
        assert model.record.roles is not None
        self._model, self._roles = model, model.record.roles
        self._hashes = model.training_summary.row_hashes if model.training_summary else None
        self._parts: dict[Any, list[Any]] = defaultdict(list)
        self._blends = list(dict.fromkeys(each.case for each in model.record.members))

    def add(self, chunk: Chunk) -> None:
        model, features, parts = self._model, chunk.features, self._parts
        parts["roles"].append(_role_values(self._roles, model.record.classes, chunk.given))
        estimates, numbers = model.finished(features, chunk.given)
        parts["estimates"].append(estimates)
        parts["numbers"].append(numbers)
        parts["routes"].append(model.routes_of(features))
        is_equal = self._hashes.equal_rows(features) if self._hashes else np.zeros(len(features))
        parts["seen"].append(is_equal.astype(bool))
        parts["hashes"].append(pd.util.hash_array(estimates.ravel()).sum(keepdims=True))
        for case in self._blends:
            for id, own in model.member_estimates(features, chunk.given, case).items():
                parts[case, id].append(own.astype(np.float32) if own.ndim == 2 else own)

    def rows(self, metric: Metric) -> LabelledRows:
        record, notices = self._model.record, list[str]()
        roles = pd.concat(self._parts["roles"], ignore_index=True)
        kept = _usable(roles, record.target, notices)
        kept, are_training_rows = self._unseen(kept, notices)
        roles = roles[kept]
        y, classes = _numbered(roles["target"], self._roles.target, record.classes, notices)
        weights = roles["weight"].to_numpy(dtype=float) if "weight" in roles else None

        def at_the_rows(key: Any) -> np.ndarray:
            values = np.concatenate(self._parts[key])[kept]
            # The model gives no chance to a class that it has never seen.
            added = len(classes) - len(record.classes)
            return np.pad(values, ((0, 0), (0, added))) if values.ndim == 2 else values

        kinds = np.array([*(each.case.kind for each in record.routes), USUAL])[
            at_the_rows("routes")
        ]
        blends = np.where(np.isin(kinds, list(filter(None, self._blends))), kinds, USUAL)
        main = str(pd.Series(blends).mode()[0])
        own = None if main == USUAL else main
        ids = [each.pipeline.id for each in record.members if each.case == own]
        table = content_id(record.run, np.concatenate(self._parts["hashes"]).tolist(), y.tolist())
        return LabelledRows(
            target=record.target,
            problem=record.problem,
            classes=classes,
            metric=metric,
            truth=Truth(y, None if weights is None else weights / weights.mean(), record.positive),
            kept=kept,
            splits=_splits(roles, table, metric),
            estimates=at_the_rows("estimates"),
            class_numbers=at_the_rows("numbers"),
            cases=pd.Series(kinds).value_counts(normalize=True).to_dict(),
            main_case=main,
            is_of_the_main_case=blends == main,
            members={id: at_the_rows((own, id))[blends == main] for id in ids},
            are_training_rows=are_training_rows,
            notices=notices,
        )

    def _unseen(self, kept: np.ndarray, notices: list[str]) -> tuple[np.ndarray, bool]:
        """`kept` without the rows that trained the model, unless they are all that there is."""
        is_equal = np.concatenate(self._parts["seen"])
        if not (self._hashes and self._hashes.share_seen(is_equal[kept])):
            return kept, False
        if is_equal[kept].mean() >= _MOSTLY_SEEN:
            return kept, True
        if self._hashes.repeated > _OFTEN_REPEATED:  # only the rare new rows would be left
            notices.append(
                "Some of these rows trained the model, and so many rows are alike that they cannot "
                "be told from the new ones. Give the new rows alone."
            )
            return kept, True
        count = counted(int((is_equal & kept).sum()), "row")
        notices.append(f"Left out {count} that the model was trained on.")
        return kept & ~is_equal, False


def _role_values(roles: Roles, classes: Iterable[Label], cells: pd.DataFrame) -> pd.DataFrame:
    """The parsed target and those other roles that the table has, under the roles' names."""
    columns = {"target": roles.target, "weight": roles.weight, "group": roles.group}
    columns["time"] = roles.time
    names = cells.columns.tolist()
    present = {role: e for role, e in columns.items() if e and locate([e.name], names) != [None]}
    if "target" not in present:
        raise PipeloreError(
            f"The table lacks the column {roles.target.name!r}, so there is nothing to score "
            "against. To predict these rows, use `pipelore predict`."
        )
    # A model of format 1 has not noted that a class such as `None` is no missing value.
    classes = list(classes)
    labels = tuple(MISSING.intersection(str(each).lower() for each in classes))
    present["target"] = replace(roles.target, labels=roles.target.labels or labels)
    parsed = {role: parse_columns([each], cells) for role, each in present.items()}
    known = {roles.target.name: map(str, classes)}
    parsed["target"] = with_known_spellings([roles.target], parsed["target"], known)
    values = {role: frame.iloc[:, 0] for role, frame in parsed.items()}
    return pd.DataFrame(
        {r: v.astype(object) if v.dtype == "category" else v for r, v in values.items()}
    )


def _usable(roles: pd.DataFrame, target: str, notices: list[str]) -> np.ndarray:
    kept = roles["target"].notna().to_numpy()
    if "weight" in roles:
        kept = kept & (pd.to_numeric(roles["weight"], errors="coerce") > 0).to_numpy()
    if not kept.any():
        raise PipeloreError(f"The table has no row with a {target!r} to score.")
    if lacking := int((~kept).sum()):
        what = f"{target!r} or weight" if "weight" in roles else repr(target)
        notices.append(f"Left out {lacking:,} of {len(kept):,} rows with no {what}.")
    return kept


def _numbered(
    values: pd.Series, column: Column, classes: tuple[Label, ...], notices: list[str]
) -> tuple[np.ndarray, tuple[Label, ...]]:
    """The values or class numbers, and the classes with any new ones last."""
    if not classes:
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float)
        if np.isnan(numbers).any():
            cell = values.iloc[np.isnan(numbers).argmax()]
            raise PipeloreError(f"Column {column.name!r} has {cell!r}, which is not a number.")
        return numbers, ()
    known = parse_columns([column], pd.DataFrame({column.name: classes})).iloc[:, 0].astype(object)
    is_new = ~values.isin(known).to_numpy()
    new = values[is_new].unique().tolist()
    if new and (len(classes) == 2 or is_new.all()):
        raise PipeloreError(
            f"Column {column.name!r} has {listed(new)}, but the model knows only "
            f"{listed(classes)}. Write the classes as the training table did."
        )
    if new:
        notices.append(
            f"The model has never seen the class of {counted(int(is_new.sum()), 'row')}, such as "
            f"{new[0]!r}. They count as errors."
        )
    return pd.Index([*known, *new]).get_indexer(values), (*classes, *new)


def _splits(roles: pd.DataFrame, table: str, metric: Metric) -> Splits:
    related = None
    if "group" in roles:
        related = pd.factorize(roles["group"], use_na_sentinel=False)[0]
    elif "time" in roles and (ranks := time_ranks(roles[["time"]]) - 1).max() >= _PERIODS:
        related = (ranks * _PERIODS // (ranks.max() + 1)).astype(int)
    protocol = Protocol(
        scheme="given",
        folds=1,
        rows=len(roles),
        seed=0,
        validation=table,
        case=NEW_ROWS,
        metric=metric.name,
        higher_is_better=metric.higher_is_better,
    )
    return Splits(protocol, (Fold(np.arange(0), np.arange(len(roles))),), None, related)
