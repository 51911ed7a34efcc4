"""Reword the command-line flags in a message as Python's arguments or the HTTP API's fields.

All messages are written for the command line, as in "pass --kind zip=numeric". Each other interface
rewords them as they leave it: in Python that one reads "pass kinds={'zip': 'numeric'}".
Text in quotes is the user's and stays, as does a whole `pipelore ...` command.
"""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, TypeVar

from pipelore.errors import PipeloreError

Told = TypeVar("Told")

# What `shlex.quote` gives. The punctuation that ends a clause is no part of it.
_SHELL_WORD = r"""(?:'[^']*'|"'")+|[\w@%+=:,./-]+?(?=[.,]?(?:[\s;)]|$))"""
# The values that messages give after a flag. Any other word there belongs to the sentence.
_VALUES = {
    "column": r"\w+=",
    "cutoff": rf"(?='|\S+=)(?:{_SHELL_WORD})",
    "direction": r"(?:higher|lower)\b",
    "drop": _SHELL_WORD,
    "group": r"none\b",
    "header-rows": r"\d+",
    "kind": rf"(?='|\S+=)(?:{_SHELL_WORD})",
    "link": rf"(?='|\S+=)(?:{_SHELL_WORD})",
    "metric": r"(?!(?:and|or|is|must)\b)\w+",
    "only": r"linear\b",
    "problem": r"(?:binary|multiclass|multilabel|regression)\b",
    "time": r"none\b",
}
_SWITCHES = ("catalog-only", "dry-run", "no-features", "proba", "single", "whole-budget", "wide")
_WITH_A_VALUE = "|".join(f"{flag} (?:{value})" for flag, value in _VALUES.items())
_PARTS = re.compile(
    r"""(?<![\w'"])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""  # as `repr` quotes text
    r"|`[^`]*`"
    r"|\bpipelore [a-z]+ --[a-z-]+"
    rf"|(?<![^\s(])--(?P<option>{_WITH_A_VALUE}|[a-z][a-z-]*(?![\w-]|\.\w))"
)
# The fields of results that hold messages. The others may hold the user's names and cells.
_MESSAGE_FIELDS = {
    *("action", "cannot_run", "decisions", "errors", "findings", "message", "notices", "reason"),
    *("error", "obstacle", "reading", "reasons", "result", "test", "verdicts", "targets"),
}


@dataclass(frozen=True)
class OptionNames:
    """How one interface spells the options. A flag for which it has no counterpart stays."""

    names: Mapping[str, str]  # by flag, without its dashes
    phrases: Mapping[str, str] = field(default_factory=dict)  # for what is not just a name
    is_python: bool = True

    def reword(self, told: Told) -> Told:
        """A copy of a message, a list of them, or a dataclass that holds some, reworded."""
        given: Any = told
        if isinstance(given, str):
            given = self._in_text(given)
        elif type(given) in (list, tuple):
            given = type(given)(map(self.reword, given))
        elif type(given) is dict:  # such a dataclass, as JSON
            given = given | self._messages_in(given)
        elif is_dataclass(given) and not isinstance(given, type):
            given = replace(
                given, **self._messages_in({e.name: getattr(given, e.name) for e in fields(given)})
            )
        return given

    @contextmanager
    def in_errors(self) -> Iterator[None]:
        """Reword a `PipeloreError` that the block raises. It keeps its type and traceback."""
        try:
            yield
        except PipeloreError as error:
            error.args = self.reword(error.args)
            raise

    def _messages_in(self, values: Mapping[str, Any]) -> dict[str, Any]:
        names = _MESSAGE_FIELDS & values.keys()
        if any(isinstance(each, str) for each in values.get("targets") or ()):
            names.remove("targets")  # they are the user's names, and not each target's results
        return {name: self.reword(values[name]) for name in names}

    def _in_text(self, text: str) -> str:
        return _PARTS.sub(self._reword_part, text)

    def _reword_part(self, part: re.Match[str]) -> str:
        if not (option := part["option"]):
            return part[0]
        flag, _, word = option.partition(" ")
        value = shlex.split(word)[0] if word else ""
        if phrase := self.phrases.get(option) or self.phrases.get(f"{flag} VALUE" if word else ""):
            return phrase.format(value)
        if (name := self.names.get(flag)) is None:
            return part[0]
        return self._spelt(flag, name, value if word else None)

    def _spelt(self, flag: str, name: str, value: str | None) -> str:
        if flag in _SWITCHES:
            return f"{name}={'True' if self.is_python else 'true'}"
        return f"`{name}`" if value is None else f"{name}={self._literal(flag, value)}"

    def _literal(self, flag: str, value: str) -> str:
        if flag in ("column", "header-rows"):
            return value
        if flag == "kind" and self.is_python:
            column, _, kind = value.rpartition("=")
            return repr({column: kind})
        return repr([value] if flag == "drop" and self.is_python else value)


def _alike(flags: str) -> dict[str, str]:
    return {flag: flag.replace("-", "_") for flag in flags.split()}


_TASK = "describe metric positive group time family only exclude catalog-only related link cutoff"
_READING = "sheet encoding header-rows"
_RUN = "budget trials pipeline whole-budget goal max-latency single"
_THRESHOLD = "cost min-recall min-precision"
_NO_STARTER = {"no-starter": "starter=False"}

RECOMMEND = OptionNames(
    _alike(f"{_TASK} {_READING} target problem weight drop seed top graph") | {"kind": "kinds"},
    _NO_STARTER,
)
_TABLE = "target problem positive group time weight drop family name budget source graph"
RECORDING = OptionNames(_alike(f"{_TABLE} estimator dry-run") | {"kind": "kinds"}, _NO_STARTER)
RECORDING_CODE = OptionNames(
    _alike(f"table {_TABLE}") | {"kind": "kinds"},
    _NO_STARTER,
)
_FOLDER = "train test labels sample description id submit"
SOLVE = OptionNames(
    _alike(f"{_TASK} {_RUN} {_FOLDER} encoding target problem weight drop seed graph out dry-run")
    | {"kind": "kinds"},
    _NO_STARTER | {"no-features": "features=False"},
)
ESTIMATORS = OptionNames(
    _alike(f"{_TASK} {_RUN} {_THRESHOLD} graph test threshold")
    | {"interval": "predict_interval", "explain": "explain"}
    | {"kind": "kinds", "weight": "sample_weight", "seed": "random_state", "out": "folder"},
    _NO_STARTER
    | {
        "drop": "`X.drop`",
        "drop VALUE": "X.drop(columns=[{!r}])",
        "no-features": "features=False",
        "proba": "`predict_proba`",
        "problem": "the problem by the estimator's class",
        "problem binary": "y to PipeloreClassifier",
        "problem multiclass": "y to PipeloreClassifier",
        "problem regression": "y to PipeloreRegressor",
    },
)
TRAINED_MODEL = OptionNames(
    _alike("metric related graph budget threshold explain test")
    | {"interval": "predict_interval", "out": "folder"},
    {"proba": "`predict_proba`"},
)
HTTP = OptionNames(
    _alike(
        f"{_TASK} {_READING} {_RUN} problem weight drop kind seed top validation validation-sheet "
        "target proba keep source dry-run column direction wide where skip seconds features "
        "no-features table table-sheet table-header-rows name estimator ignore "
        f"test-sheet {_FOLDER} {_THRESHOLD} threshold interval explain pictures experiment"
    ),
    is_python=False,
)
