"""Turn another tool's estimator into a pipeline: one that can run here, or else a foreign one."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.features.feature import Feature
from pipelore.identity import content_id
from pipelore.ingest.translate.inputs import Frame, composition_of
from pipelore.ingest.translate.outlines import Outline, listed_in, spelled_out
from pipelore.ingest.translate.trees import tree_of
from pipelore.kg.pipeline_records import pipeline_record
from pipelore.kg.records import PipelineRecord
from pipelore.pipelines.compositions import classes
from pipelore.pipelines.compositions.tree import DEEPEST, Composition, Node
from pipelore.pipelines.foreign import foreign_pipeline, is_foreign
from pipelore.pipelines.operators import preparation
from pipelore.pipelines.operators.libraries.lookup import find
from pipelore.pipelines.operators.libraries.rules import MECHANICS, takes_options
from pipelore.pipelines.operators.libraries.steps import flat_step, takes_missing
from pipelore.pipelines.registry import can_run, model_name
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.task import Task

# Any other text in a setting, or an address or quoted text in a name, could be a cell or a secret.
_PRIVATE_IN_A_NAME = re.compile(r"""(?<=://)\S+|(?<!\w)(['"]).*?(\1|$)""", re.DOTALL)
_OPTION = re.compile(r"[\w:.+-]{1,40}")
_MOST_NAMED = 12


def translate(
    outline: Outline,
    task: Task | None = None,
    frame: Frame | None = None,
    derived: Mapping[str, Feature] | None = None,
) -> PipelineRecord:
    """The pipeline for `outline`, or else a foreign one whose `reason` says why it cannot run.

    `frame` is what the estimator was given of the `task`'s table, if that is known. `derived` has
    the columns that were computed from the table's, by their names.
    """
    try:
        root = tree_of(outline, task.classes if task else None)
        classes.check(root)
        composition = composition_of(root, task, frame, derived or {})
    except PipeloreError as error:
        return untranslated(outline, str(error))
    return pipeline_record(_as_steps(composition, task) or PipelineSpec.of(composition))


def untranslated(outline: Outline, reason: str, also: object = None) -> PipelineRecord:
    """The foreign pipeline for `outline`. Those that differ in `also` get different ids."""
    outline = spelled_out(outline)
    *before, model = list(_chain(outline, DEEPEST)) or [outline]
    defaults = _defaults(model.name)
    settings = {
        name: value
        for name, value in spelled_out(model).settings.items()
        if not MECHANICS.fullmatch(name) and str(value) != str(defaults.get(name, ...))
    }
    shown = {name: value for name, value in settings.items() if _is_plain(model, name, value)}
    rest = sorted(f"{name}={value}" for name, value in settings.items() if name not in shown)
    rest += [repr(each) for each in (spelled_out(model).arguments, also) if each]
    steps = ", ".join(part.name for part in before[:_MOST_NAMED])
    name = f"{model.name} after {steps}" if before else model.name
    if name != (public := _PRIVATE_IN_A_NAME.sub("...", name)):
        rest.append(name)
    # An object's address differs from one process to the next.
    hidden = re.sub(r" at 0x\w+", "", repr([before, rest])) if before or rest else None
    spec = foreign_pipeline(public, shown, algorithm=model.name, rest=hidden and content_id(hidden))
    return structs.replace(pipeline_record(spec), reason=reason)


def check_suits(pipeline: PipelineRecord, problem: str) -> None:
    """Raise if the pipeline is runnable but not for this `problem`."""
    spec = PipelineSpec(pipeline.steps)
    if not is_foreign(spec) and not can_run(spec, problem):
        raise PipeloreError(
            f"{model_name(spec)} does not solve a {problem} task. Check the table and the target, "
            "or name the problem."
        )


def _as_steps(composition: Composition, task: Task | None) -> PipelineSpec | None:
    """A bare model that reads all of a table's features, after the preparation that tables need."""
    [model, *others] = classes.steps_of(composition.estimator)
    if others or model.parts or not _reads_the_features(composition, task):
        return None
    entry = classes.entry_for(model)
    if _picks_labels(model) or (step := flat_step(entry, model.settings)) is None:
        return None
    impute = [] if takes_missing(entry, model.settings) else [preparation.impute()]
    expand = preparation.date_parts(), preparation.text_topics()
    return PipelineSpec((*expand, *impute, preparation.one_hot(), step))


def _picks_labels(model: Node) -> bool:
    """Whether it encodes some columns itself, where a step would get them one-hot encoded."""
    return "cat_features" in model.settings


def _reads_the_features(composition: Composition, task: Task | None) -> bool:
    inputs = composition.columns
    if composition.is_open or task is None:
        return not inputs
    # Their order and any constant beside them matter no more than the seed, which a step lacks.
    read = [each for each in inputs if each.kind != "constant"]
    is_plain = all(each.dtype in (None, "number", "bool") and not each.feature for each in read)
    are_features = all(each.kind != "identifier" and each.name != task.group for each in read)
    return is_plain and are_features and len(read) == len(task.columns)


def _chain(outline: Outline, depth: int) -> Iterator[Outline]:
    if spelled_out(outline).class_name != "Pipeline" or not depth or not listed_in(outline):
        yield outline
        return
    for step in listed_in(outline):
        if isinstance(step, Outline):
            yield from _chain(step, depth - 1)
        elif step not in (None, "passthrough"):
            yield Outline("an unknown step", arguments=(step,))


def _defaults(name: str) -> dict[str, Any]:
    entry = find(name)
    defaults = {} if entry is None or entry.absence else entry.defaults()
    if name == "LogisticRegression":
        # As from scikit-learn 1.8 on, so that an older one gives a model the same pipeline id.
        defaults |= {"penalty": "deprecated", "l1_ratio": 0.0}
    return defaults


def _is_plain(model: Outline, name: str, value: object) -> bool:
    if isinstance(value, str):
        entry = find(model.name)
        is_an_option = takes_options(name) or (entry is not None and name in entry.words)
        return is_an_option and _OPTION.fullmatch(value) is not None
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, int) and abs(value) < 2**63)
