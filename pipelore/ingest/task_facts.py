"""What a table of results and its table of meta-features say about each task."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.ingest.cells import Cells, key_of
from pipelore.ingest.source import Unseen
from pipelore.kg.aliases import aliases_in, bare, openml_alias

ROLES = ("name", "problem", "family", "rows", "columns", "classes")

_PROBLEM_COLUMNS = ("problem", "problemtype", "tasktype", "type")
_PROBLEMS = re.compile("binary|multiclass|regression|classification")
_COUNTS = ("rows", "columns", "classes")


class TaskFacts:
    def __init__(self, origin: str, roles: Mapping[str, Sequence[str]], openml_ids: bool) -> None:
        self._origin, self._roles, self._openml_ids = origin, roles, openml_ids
        self._labels: dict[str, dict[str, str]] = defaultdict(dict)  # by task, then by column
        self._qualities: dict[str, dict[str, float]] = defaultdict(dict)
        self._columns: dict[str, list[str]] = defaultdict(list)  # by role
        self._unfound = {name for role in ROLES for name in roles.get(role, ())}
        self.provenance: dict[str, dict[str, str]] = defaultdict(dict)

    def read_results(self, cells: Cells, task_column: str) -> None:
        self._columns["task"] = [task_column]
        self._read(cells, task_column, defaults={"problem": _PROBLEM_COLUMNS})

    def read_features(self, cells: Cells, tasks: Collection[str]) -> list[str]:
        """Its tasks are in the column that names most of them. Returns notices."""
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
        self._read(cells, key_column, defaults, every_column=True)
        lacking = len(tasks) - named[key_column]
        return [f"{cells.file} has no row for {lacking:,} of the tasks."] if lacking else []

    def check_columns(self) -> None:
        for name in sorted(self._unfound):
            raise PipeloreError(f"There is no column {name!r} in the results or the meta-features.")

    def task(self, key: str) -> Unseen:
        labels = self._labels[key]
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
        return Unseen(
            key=f"{self._origin}/{key}",
            name=key if names[0].isdecimal() else names[0],
            problem=problem[0] if problem else "unknown",
            qualities=self._qualities[key],
            aliases=aliases,
            provenance=self.provenance[key],
        )

    def _read(
        self,
        cells: Cells,
        key_column: str,
        defaults: Mapping[str, Sequence[str]],
        every_column: bool = False,
    ) -> None:
        role_of = {key_column: "task"}
        for role in ROLES:
            given = [name for name in self._roles.get(role, ()) if cells.has(name)]
            self._unfound -= set(given)
            usual = None if role in self._roles else cells.first_of(defaults.get(role, ()))
            for column in [*map(cells.column, given), *filter(None, [usual])]:
                self._columns[role].append(column)
                if role in _COUNTS or column not in role_of:
                    role_of[column] = role
        codes = cells.labels(key_column)
        keys = np.array(list(map(key_of, codes.categories)), dtype=object)
        _, firsts = np.unique(codes.codes, return_index=True)
        for column in cells.names if every_column else role_of:
            role = role_of.get(column, "")
            if role in ("", *_COUNTS) and bare(column) != "repetition":
                means = pd.Series(cells.numbers(column)[0]).groupby(keys[codes.codes]).mean()
                for key, value in means.dropna().items():
                    self._qualities[key][role or column] = value
                if not role and means.count():
                    continue
            for key, label in zip(keys, cells.labels(column)[firsts], strict=True):
                self._labels[key].setdefault(column, label)
