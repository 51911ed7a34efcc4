"""Turn the models that a file holds into pipelines, each with a reason if it cannot run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from pipelore.errors import PipeloreError
from pipelore.features.feature import Feature
from pipelore.ingest.code import estimators
from pipelore.ingest.code.outlines import Outliner
from pipelore.ingest.code.searches import candidates_of
from pipelore.ingest.code.state import Findings, Model
from pipelore.ingest.code.subject import Subject
from pipelore.ingest.code.values import Estimator, Place, Term, Unknown, nested_in
from pipelore.ingest.translate.estimators import check_suits, translate
from pipelore.kg.records import PipelineRecord
from pipelore.pipelines.source_text import source_of
from pipelore.pipelines.spec import PipelineSpec


class Found(NamedTuple):
    place: Place
    description: str
    pipeline: PipelineRecord | None  # None if it cannot run
    reason: str | None = None
    is_for_the_task: bool = False


@dataclass
class Translator:
    subject: Subject
    found: Findings
    remarks: dict[tuple[Place, str], None]

    def pipelines(self, model: Model) -> Iterator[Found]:
        try:
            taken, total = candidates_of(model.estimator)
        except RecursionError:
            yield Found(model.place, model.estimator.name, None, "It holds itself.")
            return
        found = [self._found(each, model) for each in taken]
        if len(taken) < total and any(each.pipeline for each in found):
            count = f"{total:,}" if total < 10**12 else "countless"
            self.remarks[model.place, f"Took {len(taken)} of this search's {count} candidates."] = (
                None
            )
        yield from found

    def _found(self, estimator: Any, model: Model) -> Found:
        task = self.subject.task
        is_for_the_task = task is not None and self.subject.may_be_predicted(
            model.target, self.found
        )
        target = min(model.target.reads, default=None) if isinstance(model.target, Term) else None
        subject = self.subject if is_for_the_task else Subject(None, None, target)
        try:
            pipeline = self._translated(estimator, model, subject)
        except PipeloreError as error:
            return Found(model.place, _name_of(estimator), None, str(error))
        except RecursionError:
            return Found(model.place, model.estimator.name, None, "It holds itself.")
        if pipeline.reason:
            return Found(model.place, _name_of(estimator), None, pipeline.reason)
        if task and is_for_the_task:
            try:
                check_suits(pipeline, task.problem)
            except PipeloreError:
                is_for_the_task = False
        if task and not is_for_the_task:
            self.remarks[
                model.place,
                f"It is not for {task.target!r} as a {task.problem} task, so it is only suggested.",
            ] = None
        return Found(model.place, _description(pipeline), pipeline, None, is_for_the_task)

    def _translated(self, estimator: Any, model: Model, subject: Subject) -> PipelineRecord:
        table = model.features if isinstance(model.features, Unknown) else Unknown()
        derived: dict[str, Feature] = {}

        def is_column(name: str) -> bool:
            made = table.columns.get(name)
            is_made = made is not None and name not in made.reads
            if subject.has(name) or (subject.table is None and not is_made):
                # Without the table, a name may be that of a dummy, which spells out a cell.
                return subject.has(name) or not table.has_dummies
            match = subject.recipe_for(made) if made else None
            if match and match.is_exact:
                derived[name] = match.feature
            return name in derived

        outliner = Outliner(model.features, is_column)
        outline = outliner.outline(estimator, model.target)
        for name in outliner.named:
            if not is_column(name):
                raise PipeloreError(_why_not(name, table, subject))
        frame = _frame_of(model.features, estimator, outliner)
        if frame and not all(map(is_column, frame)):
            frame = None
        if outliner.has_positions and not (frame and subject.task):
            raise PipeloreError(
                "It takes columns by position, from a table whose columns are unknown."
            )
        self.remarks |= dict.fromkeys((model.place, remark) for remark in outliner.remarks)
        used = {
            name: derived[name] for name in (*outliner.named, *(frame or ())) if name in derived
        }
        return translate(outline, subject.task, frame, derived=used)


def _frame_of(features: Any, estimator: Estimator, outliner: Outliner) -> list[str] | None:
    """The columns that the model was given, where its steps were written for just those."""
    if isinstance(features, Term):
        reads_text = any(
            e.name.endswith("Vectorizer") for e in nested_in(estimator) if isinstance(e, Estimator)
        )
        return list(features.reads) if reads_text and len(features.reads) == 1 else None
    selected = features.selected if isinstance(features, Unknown) else None
    if isinstance(selected, str):
        return [selected]
    if not isinstance(selected, tuple):
        return None
    names = [e.name for e in nested_in([estimator, features.steps]) if isinstance(e, Estimator)]
    depends = any(name == "ColumnTransformer" or name.endswith("Encoder") for name in names)
    return list(selected) if depends else None


def _why_not(name: str, table: Unknown, subject: Subject) -> str:
    if (made := table.columns.get(name)) is not None:
        if subject.reads_the_target(made):
            return f"It names the column {name!r}, which is made from the target."
        return f"It names the derived column {name!r}, which no recipe makes."
    if subject.table is None:
        return "It names columns after get_dummies, whose names may hold cells. Give --table."
    return f"It names the column {name!r}, which is no feature of the table."


def _description(pipeline: PipelineRecord) -> str:
    """As code, if that fits on a line."""
    code = source_of(PipelineSpec(pipeline.steps))
    return code if code and "\n" not in code else pipeline.description


def _name_of(estimator: Any) -> str:
    """The classes of its models, with none of their settings."""
    found = (each for each in nested_in(estimator) if isinstance(each, Estimator))
    models = [each.name for each in found if each.name != "Pipeline" and estimators.is_model(each)]
    return next(iter(models), getattr(estimator, "name", "a search"))
