"""Collect each task's name, problem, family and meta-features from the tables."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.ingest.result_tables.cells import Cells, key_of
from pipelore.ingest.source import ExternalTask
from pipelore.kg.matching.aliases import aliases_in, bare, openml_alias

ROLES = ("name", "problem", "family", "rows", "columns", "classes")

_PROBLEM_COLUMNS = ("problem", "problemtype", "tasktype", "type")
_PROBLEMS = re.compile("binary|multiclass|regression|classification")
_COUNTS = ("rows", "columns", "classes")


class TaskFacts:
    def __init__(
        self,
        origin: str,
        roles: Mapping[str, Sequence[str]],
        openml_ids: bool,
        provenance: Mapping[str, Mapping[str, str]],
    ) -> None:
        self._origin, self._roles, self._openml_ids = origin, roles, openml_ids
        self._provenance = provenance
        # By key and target, then by column. Meta-features have no target, and count for every one.
        self._labels: dict[Any, dict[str, str]] = defaultdict(dict)
        self._qualities: dict[Any, dict[str, float]] = defaultdict(dict)
        self._columns: dict[str, list[str]] = defaultdict(list)  # by role
        self._unfound = {name for role in ROLES for name in roles.get(role, ()) if name}

    def read_results(
        self, cells: Cells, task_column: str, targets: pd.Categorical | str, kept: np.ndarray
    ) -> None:
        self._columns["task"] = [task_column]
        roles = self._assign_roles(cells, {"problem": _PROBLEM_COLUMNS})
        self._read(cells, task_column, {task_column: "task"} | roles, targets, kept)

    def read_features(self, cells: Cells, tasks: Collection[str]) -> list[str]:
        """Read meta-features, keyed by the column that names the most `tasks`. Returns notices."""
        named = {
            name: len(set(map(key_of, cells.labels(name).categories)) & set(tasks))
            for name in cells.names[:10]
        }
        key_column = max(named, key=named.__getitem__)
        if not named[key_column]:
            raise PipeloreError(
                f"None of the first columns of {cells.file} names a task of the results. Give it a "
                "first column with their names, or choose another with --column task=NAME."
            )
        defaults = {"problem": _PROBLEM_COLUMNS, "name": ["name"], "family": ["family"]}
        # A task that is listed several times gets its means, so the count of them is no feature.
        others = {name: "" for name in cells.names if bare(name) != "repetition"}
        self._read(
            cells, key_column, others | {key_column: "task"} | self._assign_roles(cells, defaults)
        )
        lacking = len(tasks) - named[key_column]
        if lacking:
            cells.notices.append(f"It has no row for {lacking:,} of the tasks.")
        return cells.all_notices()

    def check_columns(self) -> None:
        if self._unfound:
            name = min(self._unfound)
            raise PipeloreError(f"There is no column {name!r} in the results or the meta-features.")

    def task(self, key: str, target: str) -> ExternalTask:
        labels = self._labels[key, ""] | self._labels[key, target]
        named, families, problems = (
            [labels[column] for column in self._columns[role] if labels.get(column)]
            for role in ("name", "family", "problem")
        )
        names = [*named, labels[self._columns["task"][0]]]
        aliases = [alias for name in names for alias in aliases_in(name)]
        aliases += [a for text in labels.values() if "openml.org" in text for a in aliases_in(text)]
        if self._openml_ids and key.isdecimal():
            aliases.append(openml_alias("d", int(key)))
        if families:
            shared = f"{self._origin}/{'/'.join(map(key_of, families))}"
            aliases = [*(aliases_in(families[0]) if len(families) == 1 else ()), shared, *aliases]
        problem = _PROBLEMS.search(" ".join(map(bare, problems)))
        name = key if names[0].isdecimal() else names[0]
        return ExternalTask(
            key=f"{self._origin}/{key}" + (target and f":{target}"),
            name=name + (target and f":{target}"),
            target=target,
            problem=problem[0] if problem else "unknown",
            qualities=self._qualities[key, target] | self._qualities[key, ""],
            aliases=aliases,
            provenance=self._provenance.get(key, {}),
        )

    def _assign_roles(self, cells: Cells, usual: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """Each column's role. One that has two roles is given the later, and counts come last."""
        role_of: dict[str, str] = {}
        for role in ROLES:
            given = [name for name in self._roles.get(role, ()) if name and cells.has(name)]
            self._unfound -= set(given)
            found = None if role in self._roles else cells.first_of(usual.get(role, ()))
            columns = [found] if found else list(map(cells.column, given))
            self._columns[role] += columns
            role_of |= dict.fromkeys(columns, role)
        return role_of

    def _read(
        self,
        cells: Cells,
        key_column: str,
        role_of: Mapping[str, str],
        targets: pd.Categorical | str = "",
        rows: np.ndarray | slice = slice(None),
    ) -> None:
        """Store each task's labels and numbers. A numeric column with no role is a meta-feature."""
        tasks = pd.DataFrame({"key": cells.keys(key_column), "target": targets}).iloc[rows]
        firsts = tasks.drop_duplicates()
        for column, role in role_of.items():
            means = pd.Series()
            if role in ("", *_COUNTS):
                values, unread = cells.numbers(column)
                numbers = tasks.assign(number=values[rows])
                means = numbers.groupby(["key", "target"], observed=True)["number"].mean().dropna()
                if unread.any() and not means.empty:
                    word = cells.labels(column)[unread.argmax()]
                    cells.notices.append(f"Took {word!r} in {column!r} for a missing number.")
            for task, value in means.items():
                self._qualities[task][role or column] = value
            if role or means.empty:
                labels = cells.labels(column)[firsts.index]
                for task, label in zip(firsts.itertuples(False, None), labels, strict=True):
                    self._labels[task].setdefault(column, label)
