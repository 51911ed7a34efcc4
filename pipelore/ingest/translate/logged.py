"""Turn an estimator's name and the parameters that were logged beside it into a pipeline.

A log may hold less than the estimator had, or more. A parameter that cannot be placed may have
changed the model, so it makes the pipeline one that cannot run, and is never just dropped.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pipelore.errors import PipeloreError, listed
from pipelore.ingest.translate.estimators import translate, untranslated
from pipelore.ingest.translate.from_text import outline_from_log, outline_from_text, value_in
from pipelore.ingest.translate.outlines import Outline, spelled_out
from pipelore.ingest.translate.parameters import (
    is_known,
    model_of,
    own_parameters,
    signature_of,
    with_parameters,
)
from pipelore.kg.records import PipelineRecord
from pipelore.pipelines.foreign import UNKNOWN, algorithm_named
from pipelore.tasks.task import Task

# Parameters that describe the experiment and not the model.
_BOOKKEEPING = re.compile(
    r"(\w+_)?seed|random_state|(n_|k_?|cv_|num_)?(folds?|splits)|cv|shuffle|stratif(y|ied)"
    r"|held_?out|(test|val|valid|validation|train|holdout)_(size|split|ratio|share|rows|samples)"
    r"|(trial|run|study|experiment|job)(_(id|name|number|num))?|number|n_trials|timeout"
    r"|pruner|direction|metric|scoring|owner|author|user|team|notes?|comments?|description|tags?"
    r"|(?!data|feature)(\w+_)?version|git_\w+|commit|date|time(stamp)?"
    r"|(output|log|model)_(dir|path|uri)"
)
# These describe the data, so they are harmless only if all the runs agree on them.
_OF_THE_DATA = re.compile(
    r"(data|dataset|table|train|training|test|input)(_(data|name|path|file|uri|shape))*"
    r"|(n|num)_(rows|samples|train|test|features|columns|classes)|features|feature_names|columns"
    r"|target(_col(umn)?)?|label|(data|feature)\w*_version"
)
_IS_A_CALL = re.compile(r"[\w.]+\(|\{")

_UNNAMED = "The log does not name its estimator. Name it with --estimator."
_NO_SUCH_CLASS = (
    "Its name is that of no estimator that Pipelore knows. If it stands for one, give --estimator "
    "NAME=ESTIMATOR."
)
_NO_SETTINGS = (
    "Its settings are not on record. If they were the defaults, write it with empty brackets."
)
_NONE_LOGGED = "Its run logged none of its settings."


class LogReader:
    """Makes pipelines for one task. `estimators` and `ignored` are the options of those names."""

    def __init__(
        self, task: Task | None = None, estimators: Sequence[str] = (), ignored: Sequence[str] = ()
    ) -> None:
        self.task = task
        self._ignored = {re.sub(r"^params?[._]", "", name) for name in ignored} | {*ignored}
        self._by_label: dict[str, Outline] = {}
        self._unlabelled: list[Outline] = []
        for given in estimators:
            label, text = _label_and_text(given)
            outline = outline_from_text(text)
            if not is_known(outline):
                raise PipeloreError(
                    f"--estimator cannot be {text!r}. Give a class that `pipelore operators` "
                    "lists, or an estimator as Python writes it, such as 'SVC(C=2)'."
                )
            if label:
                self._by_label[label.casefold()] = outline
            else:
                self._unlabelled.append(outline)

    def knows(self, label: str) -> bool:
        """Whether `label` is a class, an estimator written out, or one that the user explained."""
        return label.casefold() in self._by_label or is_known(outline_from_text(label))

    def estimator(self, label: str, *, is_alone: bool = False) -> Outline | None:
        """What `label` stands for. `is_alone` says that the results have no other label."""
        if label.casefold() in self._by_label:
            return self._by_label[label.casefold()]
        written = outline_from_text(label)
        if _IS_A_CALL.match(label) and written.name != label:
            return written
        if is_known(written):
            named = [e for e in self._unlabelled if model_of(e).class_name == written.class_name]
            return named[0] if len(named) == 1 else written
        algorithm = algorithm_named(label)
        if algorithm == UNKNOWN:
            is_meant = len(self._unlabelled) == 1 and (is_alone or not label)
            return self._unlabelled[0] if is_meant else None
        alike = [e for e in self._unlabelled if algorithm_named(model_of(e).name) == algorithm]
        return alike[0] if len(alike) == 1 else None

    def written(
        self, label: str, settings: Mapping[str, str], *, is_alone: bool = False
    ) -> PipelineRecord:
        """The pipeline in a row of a table, whose `settings` are all meant as the model's."""
        base, logged = self.estimator(label, is_alone=is_alone), self._heeded(settings)
        if base is None:
            values = {name: value_in(text) for name, text in logged.items()}
            reason = _NO_SUCH_CLASS if label else _UNNAMED
            return untranslated(Outline(label or "a model", values), reason)
        outline, unplaced = with_parameters(base, logged, label)
        if strange := [name for name in unplaced if not _is_bookkeeping(name)]:
            return self._with_strange(outline, {name: logged[name] for name in strange})
        if len(unplaced) == len(logged) and base == Outline(label):
            return untranslated(base, _NO_SETTINGS)
        return translate(outline, self.task)

    def by_hand(
        self, label: str, params: Mapping[str, str], log: "Log", *, is_alone: bool = False
    ) -> PipelineRecord:
        """The pipeline of a run whose author chose what to log. An empty parameter may be None."""
        base = self.estimator(label, is_alone=is_alone)
        logged = {name: text for name, text in self._heeded(params).items() if text}
        if base is None:
            told = unplaced_values(logged)
            outline = Outline(label or f"a model of {log.experiment}", told)
            reason = _NO_SUCH_CLASS if label else _UNNAMED
            return untranslated(outline, reason, None if told else log.run)
        outline, unplaced = with_parameters(base, logged, label)
        if strange := [name for name in unplaced if not log.is_harmless(name)]:
            return self._with_strange(outline, {name: logged[name] for name in strange})
        placed = logged.keys() - set(unplaced)
        if all(map(_is_bookkeeping, placed)) and not _IS_A_CALL.match(label):
            return untranslated(outline, _NONE_LOGGED, log.run)
        record = translate(outline, self.task)
        for name in (name for name, text in self._heeded(params).items() if not text):
            with_none = translate(with_parameters(outline, {name: "None"}, label)[0], self.task)
            if not (record.reason or with_none.reason) and with_none.id != record.id:
                return untranslated(outline, f"Its empty {name!r} may be None or the default.")
        return record

    def autologged(self, name: str, params: Mapping[str, str], log: "Log") -> PipelineRecord:
        """The pipeline of a run that names its class, as MLflow's autologging does."""
        if not is_known(Outline(name)):
            told, reason = unplaced_values(self._heeded(params)), translate(Outline(name)).reason
            return untranslated(Outline(name, told), reason or _UNNAMED, None if told else log.run)
        own, signature = own_parameters(name, params), signature_of(name)
        if not signature or 2 * len(signature & own.keys()) < len(signature):
            return self.by_hand(name, params, log)
        others = {key: text for key, text in params.items() if key not in own}
        return self.whole(outline_from_log(name, own), others, log)

    def whole(self, outline: Outline, others: Mapping[str, str], log: "Log") -> PipelineRecord:
        """The pipeline of a complete `outline`, beside which its author logged `others`."""
        strange = {
            name: text
            for name, text in self._heeded(others).items()
            if name in log.varying and not _is_bookkeeping(name)
        }
        return self._with_strange(outline, strange) if strange else translate(outline, self.task)

    def _heeded(self, params: Mapping[str, str]) -> dict[str, str]:
        """Leave out what the user ignores, and the logging tool's private names (`_attempt`)."""
        return {
            name: text
            for name, text in params.items()
            if name not in self._ignored and not name.startswith("_")
        }

    def _with_strange(self, outline: Outline, strange: Mapping[str, str]) -> PipelineRecord:
        names = sorted(strange)
        reason = f"{spelled_out(outline).class_name} has no setting {listed(names)}"
        if any("__" in name for name in names):
            reason += ". Give the whole pipeline with --estimator."
        else:
            reason += ", which may have changed the model. If not, say so with --ignore."
        return untranslated(outline, reason, sorted(strange.items()))


class Log(NamedTuple):
    """What is known of a run beside its parameters."""

    experiment: str
    run: str
    varying: Collection[str]  # the parameters in which the runs of its estimator differ

    def is_harmless(self, name: str) -> bool:
        is_of_the_data = name not in self.varying and _OF_THE_DATA.fullmatch(name.casefold())
        return bool(is_of_the_data) or _is_bookkeeping(name)


def unplaced_values(logged: Mapping[str, str]) -> dict[str, Any]:
    """Settings for a foreign pipeline. In a list, a text is stored only as a digest."""
    values = {name: value_in(text) for name, text in logged.items() if not _is_bookkeeping(name)}
    return {name: [each] if isinstance(each, str) else each for name, each in values.items()}


def _is_bookkeeping(name: str) -> bool:
    return _BOOKKEEPING.fullmatch(name.casefold()) is not None


def _label_and_text(given: str) -> tuple[str, str]:
    label, equals, text = given.partition("=")
    return (label.strip(), text.strip()) if equals and "(" not in label else ("", given.strip())
