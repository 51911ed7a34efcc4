"""Turn another tool's estimator into a pipeline: one that can run here, or else a foreign one."""

import math
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import starmap
from typing import Any

from pipelore.errors import PipeloreError
from pipelore.identity import content_id
from pipelore.ingest.translate import boosters
from pipelore.ingest.translate.outlines import BRANCHES, CHAIN, Outline
from pipelore.kg.pipeline_records import pipeline_record
from pipelore.kg.records import PipelineRecord
from pipelore.pipelines.foreign import foreign_pipeline, is_foreign
from pipelore.pipelines.operators import preparation
from pipelore.pipelines.operators.plain import LAYERS, MECHANICS, PLAIN
from pipelore.pipelines.registry import can_run, operators
from pipelore.pipelines.spec import PipelineSpec, Step

_IDLE = ("passthrough", "drop")
_ENCODERS = {
    "OneHotEncoder": preparation.one_hot(),
    "TargetEncoder": preparation.target_means(fewest_levels=0),
    "OrdinalEncoder": PLAIN["OrdinalEncoder"].as_operator()(),
}
# Settings that older versions logged, or that fitting fills in, and that mean the default.
_USUAL = re.compile(
    r"\w+=(deprecated|warn)|(multi_class|presort)=auto|(normalize|presort)=False"
    r"|algorithm=SAMME|score_func=f_(classif|regression)|n_quantiles=None|l1_ratio=None"
)
# Settings that scikit-learn has removed, and that changed the model.
_REMOVED = (
    "normalize",
    "multi_class",
    "min_impurity_split",
    "base_estimator",
    "algorithm",
    "n_iter",
)
_COUNT = re.compile(
    r"n_(estimators|neighbors)|iterations|\w*(depth|leaves)|max_(iter|bins?|leaf_nodes)|degree|k"
    r"|min_child_samples|min_data_in_leaf"
)
_COUNT_OR_SHARE = re.compile(r"max_(features|samples)|min_samples_\w+|n_components")
# These settings, and any longer text, could hold a label or a cell, which the graph never does.
_OF_THE_TABLE = ("constant", "fill_value", "missing_values", "pos_label", "outlier_label")
_OPTION = re.compile(r"[\w:.+-]{1,40}")


class _UntranslatableError(Exception):
    pass


def translate(outline: Outline) -> PipelineRecord:
    """The pipeline for `outline`: runnable if every step can be rebuilt here, and else foreign."""
    try:
        return pipeline_record(_runnable(outline))
    except _UntranslatableError:
        return pipeline_record(_foreign(outline))


def check_suits(pipeline: PipelineRecord, problem: str) -> None:
    """Raise if the pipeline is runnable but not for this `problem`."""
    spec = PipelineSpec(pipeline.steps)
    if not is_foreign(spec) and not can_run(spec, problem):
        raise PipeloreError(
            f"{spec.steps[-1].operator} does not solve a {problem} task. Check the table and the "
            "target, or name the problem."
        )


def takes(estimator: str, setting: str) -> bool:
    """Whether `estimator` is a class that can run here and has this setting."""
    plain = PLAIN.get(estimator)
    if plain is None or not plain.takes(setting):
        return False
    return setting in _defaults(estimator) or not plain.module.startswith("sklearn")


def without_other_parameters(outline: Outline) -> Outline:
    """Drop the parameters that a run's author logged beside the estimator's own."""
    if outline.name not in PLAIN or PLAIN[outline.name].module in boosters.LIBRARIES:
        return outline  # a booster does not list all that it takes
    known = {*_defaults(outline.name), *_REMOVED}
    return replace(outline, settings={k: v for k, v in outline.settings.items() if k in known})


def _runnable(outline: Outline) -> PipelineSpec:
    """The user's steps, plus the encoding and imputation that other tables may need."""
    *before, model = list(_chain(outline)) or [outline]
    if model.name not in PLAIN or PLAIN[model.name].stage != "model":
        raise _UntranslatableError
    steps = [step for part in before for step in _preparation(part)]
    stages = [operators()[step.operator].stage for step in steps]
    if "encode" not in stages:
        steps.insert(0, preparation.one_hot())
    first = next((stage for stage in stages if stage != "encode"), "model")
    takes_missing = first == "model" and PLAIN[model.name].takes_missing(model.settings)
    if first != "clean" and not takes_missing:
        steps.insert(0, preparation.impute())
    return PipelineSpec((preparation.date_parts(), preparation.text_topics(), *steps, _step(model)))


def _chain(outline: Outline) -> Iterator[Outline]:
    if outline.name == CHAIN:
        for part in outline.parts:
            yield from _chain(part)
    elif outline.name not in _IDLE:
        yield outline


def _preparation(outline: Outline) -> list[Step]:
    if outline.name == BRANCHES:
        return _by_kind_of_column([list(_chain(branch)) for branch in outline.parts])
    if outline.name in _ENCODERS:
        return [_ENCODERS[outline.name]]
    if outline.name not in PLAIN or PLAIN[outline.name].stage == "model":
        raise _UntranslatableError
    return [_step(outline)]


def _by_kind_of_column(branches: Sequence[list[Outline]]) -> list[Step]:
    """Flatten a `ColumnTransformer` with one treatment for numbers and one for categories.

    Column names mean nothing on another table, so anything finer cannot be translated.
    """
    for_numbers, for_labels = [], []
    for branch in filter(None, branches):
        if branch[-1].name not in _ENCODERS:
            for_numbers.append([step for part in branch for step in _preparation(part)])
        # A missing label is a level of its own here, which does the imputer's work.
        elif all(part.name == "SimpleImputer" for part in branch[:-1]):
            for_labels.append([_ENCODERS[branch[-1].name]])
        else:
            raise _UntranslatableError
    if any(steps != kind[0] for kind in (for_numbers, for_labels) for steps in kind):
        raise _UntranslatableError
    return [step for kind in (for_numbers, for_labels) if kind for step in kind[0]]


def _step(outline: Outline) -> Step:
    defaults = _defaults(outline.name)
    changed = {}
    for name, value in _in_todays_terms(outline).items():
        default = defaults.get(name)
        if type(default) is float and type(value) is int and not _COUNT_OR_SHARE.fullmatch(name):
            value = float(value)
        elif type(value) is float and value.is_integer() and _is_a_count(name, value):
            value = int(value)  # a column with gaps is saved as 4.0
        if MECHANICS.fullmatch(name) or _USUAL.fullmatch(f"{name}={value}"):
            continue
        if str(value) == str(default):
            continue
        if name == LAYERS:
            value = "x".join(map(str, value if isinstance(value, tuple | list) else [value]))
        if not (takes(outline.name, name) and _is_plain(name, value)) or name == "score_func":
            raise _UntranslatableError
        changed[name] = value
    if not _is_accepted(outline.name, changed):
        raise _UntranslatableError
    return operators()[outline.name](**changed)


def _is_a_count(name: str, value: float) -> bool:
    return bool(_COUNT.fullmatch(name) or (value > 1 and _COUNT_OR_SHARE.fullmatch(name)))


def _is_accepted(estimator: str, settings: dict[str, Any]) -> bool:
    """Whether the installed library accepts these values."""
    plain = PLAIN[estimator]
    if plain.module in boosters.LIBRARIES:
        return all(starmap(boosters.is_valid, settings.items()))
    if LAYERS in settings and not re.fullmatch(r"\d+(x\d+)*", settings[LAYERS]):
        return False
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            # The only public way to this check is to fit.
            others = {name: value for name, value in settings.items() if name != LAYERS}
            plain.library_class()(**others)._validate_params()
    except ValueError:
        return False
    return True


def _in_todays_terms(outline: Outline) -> dict[str, Any]:
    """The settings under the names and values of the installed library."""
    plain = PLAIN[outline.name]
    if plain.module in boosters.LIBRARIES:
        return boosters.booster_settings(plain.module, outline.settings)
    settings = plain.renamed(outline.settings)
    if outline.name == "LogisticRegression" and "penalty" in settings:
        penalty = settings.pop("penalty")
        if penalty in (None, "none"):
            raise _UntranslatableError
        if penalty in ("l1", "l2"):
            settings["l1_ratio"] = float(penalty == "l1")
    return settings


@cache
def _defaults(name: str) -> dict[str, Any]:
    defaults = PLAIN[name].library_class()().get_params(deep=False)
    if name == "LogisticRegression":
        # As from scikit-learn 1.8 on, so that an older one gives a model the same pipeline id.
        defaults |= {"penalty": "deprecated", "l1_ratio": 0.0}
    return defaults


def _is_plain(name: str, value: object) -> bool:
    if isinstance(value, str):
        return name not in _OF_THE_TABLE and _OPTION.fullmatch(value) is not None
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, int) and abs(value) < 2**63)


def _foreign(outline: Outline) -> PipelineSpec:
    chained = list(_chain(outline)) if outline.name == CHAIN else outline.parts
    *before, model = chained or [outline]
    settings = {k: value for k, value in model.settings.items() if not MECHANICS.fullmatch(k)}
    if model.name in PLAIN:
        defaults = _defaults(model.name)
        settings = {k: value for k, value in settings.items() if str(value) != str(defaults.get(k))}
    shown = {name: value for name, value in settings.items() if _is_plain(name, value)}
    rest = sorted(f"{name}={value}" for name, value in settings.items() if name not in shown)
    # An object's address differs from one process to the next.
    hidden = re.sub(r" at 0x\w+", "", repr([before, rest])) if before or rest else None
    name = f"{model.name} after {', '.join(part.name for part in before)}" if before else model.name
    return foreign_pipeline(name, shown, algorithm=model.name, rest=hidden and content_id(hidden))
