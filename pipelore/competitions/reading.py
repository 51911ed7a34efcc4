"""Work out a competition's task from its files, and prepare the tables for a run."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from pipelore.competitions.cells import naming
from pipelore.competitions.competition import (
    NONE,
    Competition,
    CompetitionOptions,
    FileName,
    ObstacleError,
    Prepared,
    Reasons,
    as_option,
)
from pipelore.competitions.contents import Contents, list_contents
from pipelore.competitions.forms import SUBMITTED, Forms, decide_forms
from pipelore.competitions.inputs import save_inputs
from pipelore.competitions.main_tables import MainTables, take_main_tables
from pipelore.competitions.pool import TablePool
from pipelore.competitions.problems import TargetValues, decide_problems
from pipelore.competitions.refusals import lacking, refuse_structured
from pipelore.competitions.sample import made_sample
from pipelore.competitions.submission import SubmissionFormat
from pipelore.competitions.targets import Targets, find_targets
from pipelore.descriptions.files import description_text
from pipelore.descriptions.reading import (
    MOST_CHARACTERS,
    Description,
    read_description,
    shown_header,
)
from pipelore.errors import PipeloreError, listed, unknown_name
from pipelore.tables.io.files import Upload
from pipelore.tables.io.writing import could_call
from pipelore.tables.names import clean_names
from pipelore.tasks.metric_spellings import find_metric
from pipelore.tasks.metrics import METRICS, Problem
from pipelore.tasks.task import TaskOptions


def read_competition(
    source: FileName | Upload, workspace: Path, given: CompetitionOptions | None = None
) -> Competition:
    """Read a folder, a zip of one, or a description alone.

    Zips are unpacked and the prepared tables are written in `workspace`, and nowhere else. What
    the files leave open is the result's `obstacle`. Only bad input raises an error.
    """
    given = _checked(given or CompetitionOptions())
    contents = list_contents(source, workspace)
    reading = _Reading(contents, given, workspace.resolve())
    try:
        reading.found["prepared"] = reading.prepare()
    except ObstacleError as error:
        reading.found["obstacle"] = str(error)
        reading.add_what_is_described()
    return Competition(name=contents.name, reasons=tuple(reading.reasons), **reading.found)


class _Reading:
    """The steps of a reading. `found` has the fields of the result that they have settled."""

    def __init__(self, contents: Contents, given: CompetitionOptions, workspace: Path) -> None:
        self._contents, self._given, self._workspace = contents, given, workspace
        self.reasons, self.found = Reasons(), dict[str, Any]()
        self._text = self._description_text()
        if not (self._text or contents.tables or contents.pictures or contents.others):
            raise PipeloreError(f"{contents.name!r} holds no description and no table.")

    def prepare(self) -> Prepared:
        given, reasons = self._given, self.reasons
        if not (self._contents.tables or self._contents.pictures or given.train):
            raise ObstacleError(
                lacking(self._contents, "There are no tables to learn from and to predict")
                + " Add them, or name them with --train, --test and --sample."
            )
        pool = TablePool(self._contents, given, reasons)
        tables = take_main_tables(pool, shown_header(self._text))
        matching = tables.matching
        self.found["id"] = matching.ids
        pooled = " Test rows with the same id get one prediction." * matching.is_averaged
        reasons.add("id", listed(matching.ids) or "none", matching.why + pooled)
        refuse_structured(matching.asked)
        description = self._describe(tables.train.names)
        targets = self._targets(tables, description)
        forms = self._forms(tables, targets, description)
        train, test, related, given = save_inputs(tables, targets, self._workspace / "tables", pool)
        for entry, notices in pool.reader.notices.items():
            if entry in (tables.train.entry, tables.test.entry):
                for notice in notices:
                    reasons.add("file", str(entry), notice)
        options = TaskOptions(
            target=targets.names[0] if len(targets.names) == 1 else targets.names,
            problem=given.problem or self.found["problem"],
            metric=forms.metric,
            positive=forms.positive,
            describe=self._text or None,
            related=related,
            cutoff=given.cutoff,
            link=given.link,
            drop=given.drop,
            kinds=given.kinds,
            group=given.group,
            time=given.time,
            weight=given.weight,
        )
        submission = _format(tables, forms)
        if formula := next(filter(could_call, submission.texts()), None):
            why = "A spreadsheet could run this cell of the submission. Import the file as text."
            reasons.add("formula", repr(formula[:40]), why, is_doubt=True)
        return Prepared(train=train, test=test, options=options, submission=submission)

    def add_what_is_described(self) -> None:
        """Fill in from the options and the description what the tables have not settled."""
        given, found = self._given, self.found
        description = found.get("description") or self._describe(())
        said = description.reasons if description else {}
        ids = (description.id,) if description and description.id else ()
        for field, flag, own, described in (
            ("id", "id", tuple(given.id), ids),
            ("targets", "target", tuple(given.target), description.targets if description else ()),
        ):
            if field not in found and (names := own or described):
                found[field] = names
                self.reasons.add(flag, listed(names), as_option(flag) if own else said[field])
        if "metric" not in found and (given.metric or description):
            metric = found["metric"] = given.metric or (description and description.metric)
            why = as_option("metric") if given.metric else said["metric"]
            self.reasons.add("metric", str(metric or "none"), why, is_doubt=not metric)

    def _description_text(self) -> str:
        if self._given.description == NONE:
            return ""
        if self._given.description:
            pages = [self._contents.find(self._given.description, "description")]
        else:
            pages = self._contents.descriptions(near=self._given.sample)
        texts = {}
        for page in pages:
            try:
                with naming(page):
                    texts[str(page)] = description_text(page.path)
            except PipeloreError as error:
                if self._given.description:
                    raise
                self.reasons.add("not read", str(page), str(error))
        if not texts and (documents := self._contents.documents):
            why = "Save it as text, Markdown or HTML, and name that with --description."
            self.reasons.add("not read", listed(documents), why, is_doubt=True)
        if texts:
            why = as_option("description") if self._given.description else "It is a page of text."
            self.reasons.add("description", ", ".join(texts), why)
        return "\n\n".join(texts.values()).strip()[:MOST_CHARACTERS]

    def _describe(self, columns: Sequence[str]) -> Description | None:
        if not self._text:
            return None
        description = self.found["description"] = read_description(self._text, columns)
        for point, value in (
            ("budget", description.budget and f"{description.budget:,g} s"),
            ("max_latency", description.max_latency and f"{description.max_latency:,g} ms"),
            ("explainable", description.explainable and "yes"),
        ):
            if value:
                self.reasons.add(point.replace("_", " "), value, description.reasons[point])
        return description

    def _targets(self, tables: MainTables, description: Description | None) -> Targets:
        metric = self._given.metric or (description.metric if description else None)
        is_of_values = self._given.problem == "regression" or bool(
            metric and not self._given.problem and METRICS[metric].problems == ("regression",)
        )
        targets = find_targets(tables, self._given.target, description, is_of_values=is_of_values)
        names = self.found["targets"] = targets.made_from or targets.names
        self.reasons.add("target", listed(names), targets.why, is_doubt=targets.is_doubt)
        return targets

    def _forms(
        self, tables: MainTables, targets: Targets, description: Description | None
    ) -> Forms:
        matching, sample = tables.matching, tables.sample.cells.frame
        shown = [sample[name] for name in matching.predicted]
        if (outputs := matching.rows.outputs) is not None:
            shown = [shown[0][outputs == at] for at in range(len(matching.suffixes))]
        given, reasons = self._given, self.reasons
        values = [
            TargetValues(
                name,
                targets.train,
                None if targets.classes or targets.tags else own,
                given.kinds.get(name),
            )
            for name, own in zip(targets.names, chain(shown, repeat(None)), strict=False)
        ]
        problems, stated = decide_problems(
            values, given, description, reasons, names_classes=bool(targets.classes)
        )
        forms = decide_forms(
            targets,
            values,
            problems,
            stated,
            asked=matching.asked,
            text=self._text,
            given=given,
            reasons=reasons,
        )
        # Told that its targets are multiclass, a run still treats one of two classes as binary.
        is_mixed = 0 < problems.count("regression") < len(problems)
        problem = None if is_mixed else max(problems)
        self.found |= {"problem": problem, "metric": stated.metric, "form": forms.form}
        return forms


def _checked(given: CompetitionOptions) -> CompetitionOptions:
    """The options with their names in our spelling, and with a list in place of one name."""
    lists = ("target", "id", "related", "link", "cutoff", "drop")
    singles: dict[str, Any] = {
        name: [value] for name in lists if isinstance(value := getattr(given, name), str | Path)
    }
    metric = None if given.metric is None else find_metric(given.metric)
    if given.metric is not None and metric is None:
        raise unknown_name("metric", given.metric, METRICS)
    if given.problem not in (None, "multilabel", *get_args(Problem)):
        raise unknown_name("problem", str(given.problem), get_args(Problem))
    if given.submit not in (None, *SUBMITTED):
        raise unknown_name("form of submission", str(given.submit), SUBMITTED)
    return replace(given, metric=metric.name if metric else None, **singles)


def _format(tables: MainTables, forms: Forms) -> SubmissionFormat:
    sample, predicted = tables.sample, tables.matching.predicted
    if not predicted:
        ids = sample.cells.frame
        names = [e.label if forms.form == "classes" else e.target for e in forms.outputs]
        predicted = tuple(clean_names([*ids.columns, *names])[ids.shape[1] :])
        sample = made_sample(pd.DataFrame(ids), predicted)
    return SubmissionFormat(sample.layout(predicted), tables.matching.rows, forms.outputs)
