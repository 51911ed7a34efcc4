"""Word advice for whoever asks: the API's clients read of fields, and the browser's of controls."""

import re
from contextvars import ContextVar
from dataclasses import dataclass

from pipelore.option_names import HTTP, OptionNames, Told

HEADER = "Pipelore-Wording"  # the browser's pages send it as `browser`

# The label of each field's control. The pages take their labels from here.
CONTROLS = {
    "budget": "Budget in seconds",
    "column": "Roles of columns",
    "cost": "Costs of errors",
    "cutoff": "Cutoffs",
    "description": "File of the description",
    "direction": "Which is better",
    "drop": "Leave out",
    "encoding": "Encoding",
    "estimator": "Estimator",
    "experiment": "Experiments",
    "explain": "Reasons for each row",
    "family": "Family",
    "goal": "Stop at a score of",
    "group": "Keep groups together",
    "header_rows": "Rows of names",
    "id": "Id column",
    "ignore": "Parameters to ignore",
    "interval": "Interval",
    "keep": "Columns to copy",
    "kind": "Kinds of columns",
    "labels": "File of labels",
    "link": "Links",
    "max_latency": "Most milliseconds for a row",
    "metric": "Metric",
    "min_precision": "Least precision",
    "min_recall": "Least recall",
    "no_features": "Derive no features",
    "pictures": "Pictures, in a zip",
    "positive": "Positive class",
    "proba": "Kind of output",
    "problem": "Problem",
    "related": "Related tables",
    "sample": "Sample submission",
    "sheet": "Sheet of a workbook",
    "single": "One pipeline only",
    "skip": "Skip rows where",
    "source": "Name of the batch",
    "submit": "What to submit",
    "table": "The data",
    "table_sheet": "Sheet of the data",
    "target": "Column to predict",
    "test": "Test rows",
    "test_sheet": "Sheet of the test rows",
    "threshold": "Threshold",
    "time": "Validate on later rows by",
    "train": "Training table",
    "trials": "Most trials",
    "validation": "Validation rows",
    "validation_sheet": "Sheet of the validation rows",
    "weight": "Row weights",
    "where": "Keep rows where",
    "whole_budget": "Use the whole budget",
    "wide": "A column for each pipeline",
}
# What stands in a page for a command, or for an option that only the command line has.
_IN_A_PAGE = {
    r"Run `pipelore learn`": "Train a new version under “Learning”",
    r"with `pipelore ingest tasks`": "under “Bring in”",
    r"`pipelore run`": "“Recommend”",
    r"`pipelore refit`": "“Refit on these rows”",
    r"`pipelore predict`": "“Download predictions”",
    r": pipelore forget --source .*": " under “Bring in”.",
    r", or(?: map them all with)? --manifest": "",
    r" A manifest takes a column '\w+'\.": "",
}
_TOLD_TO_PASS = re.compile(r"\b([Pp]ass|[Gg]ive|[Aa]dd|[Uu]se)(?: an?)? (“[^”]+”)( set(?= to ))?")


@dataclass(frozen=True)
class _ControlNames(OptionNames):
    def _in_text(self, text: str) -> str:
        for command, control in _IN_A_PAGE.items():
            text = re.sub(command, control, text)
        return _TOLD_TO_PASS.sub(_as_setting, super()._in_text(text))

    def _spelt(self, flag: str, name: str, value: str | None) -> str:
        if name not in CONTROLS:
            return super()._spelt(flag, name, value)
        return f"“{CONTROLS[name]}”" + ("" if value is None else f" set to {value!r}")


def _as_setting(found: re.Match[str]) -> str:
    verb, control, has_a_value = found.groups()
    if control.strip("“”") not in CONTROLS.values():
        return found[0]
    word = "set" if has_a_value else "use"
    return f"{word.capitalize() if verb.istitle() else word} {control}"


WORDINGS = {"api": HTTP, "browser": _ControlNames(HTTP.names, is_python=False)}
wording: ContextVar[str] = ContextVar("wording", default="api")  # of the request at hand


def names() -> OptionNames:
    return WORDINGS[wording.get()]


def reword(told: Told) -> Told:
    return names().reword(told)
