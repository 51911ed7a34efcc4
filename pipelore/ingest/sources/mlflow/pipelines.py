"""Decide which pipeline each run of an experiment stands for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pipelore.ingest.sources.mlflow.searches import is_search
from pipelore.ingest.sources.mlflow.store import PARENT, Run
from pipelore.ingest.translate.boosters import autologged_booster
from pipelore.ingest.translate.logged import Log, LogReader
from pipelore.ingest.translate.outlines import Outline
from pipelore.ingest.translate.parameters import is_known, own_parameters, with_parameters
from pipelore.kg.records import PipelineRecord
from pipelore.pipelines.foreign import UNKNOWN, algorithm_named

# The parameters, and then the tags, by which authors name their model.
_NAMING = (
    *("model", "model_type", "model_name", "model_class", "algorithm", "algo"),
    *("estimator", "classifier", "regressor", "clf", "learner"),
)
LABEL = "pipelore.label"  # a tag that a reader of exports sets, to name the model itself

Group = tuple[str, bool]  # a label, and whether autologging gave it


class RunPipelines:
    def __init__(self, experiment: str, runs: Sequence[Run], reader: LogReader) -> None:
        self._experiment, self._reader = experiment, reader
        by_id = {run.id: run for run in runs}
        logged_by_children: dict[str | None, set[str]] = defaultdict(set)
        for run in runs:
            logged_by_children[run.tags.get(PARENT)] |= run.params.keys()
        self._labelled: dict[str, tuple[str, dict[str, str]]] = {}
        for run in runs:
            parent = by_id.get(run.tags.get(PARENT, ""))
            if parent and not (is_search(parent) or _class_of(run)):
                run = _inheriting(run, parent, logged_by_children[parent.id])
            self._labelled[run.id] = self._label_and_params(run)
        leaves = [run for run in runs if run.id not in logged_by_children]
        self._varying = _varying([(self._group(r), self._labelled[r.id][1]) for r in leaves])
        self._has_one_label = len({label for label, _ in self._varying}) == 1

    def of(self, run: Run) -> PipelineRecord:
        label, params = self._labelled[run.id]
        log = Log(self._experiment, run.id, self._varying.get(self._group(run), ()))
        if _class_of(run):
            return self._reader.autologged(label, params, log)
        if booster := autologged_booster(run.params, run.metrics):
            own = own_parameters(booster.name, params)
            others = {name: text for name, text in params.items() if name not in own}
            stopping = {name for name in others if "early_stopping" in name}
            return self._reader.whole(booster, _without(others, stopping), log)
        return self._reader.by_hand(label, params, log, is_alone=self._has_one_label)

    def _group(self, run: Run) -> Group:
        return self._labelled[run.id][0], _class_of(run) is not None

    def _label_and_params(self, run: Run) -> tuple[str, dict[str, str]]:
        if name := _class_of(run):
            return name, run.params
        if LABEL in run.tags:
            return run.tags[LABEL], run.params
        if booster := autologged_booster(run.params, run.metrics):
            return booster.name, run.params
        for key in _NAMING:
            # k-nearest neighbours has an `algorithm` of its own, and AdaBoost an `estimator`.
            if run.params.get(key) and not self._is_a_setting(key, run):
                return run.params[key], _without(run.params, {key})
        if tagged := next((run.tags[key] for key in _NAMING if run.tags.get(key)), None):
            return tagged, run.params
        name = run.name or run.tags.get("mlflow.runName", "")
        is_telling = algorithm_named(name) != UNKNOWN or self._reader.knows(name)
        return (name if is_telling or not run.params else ""), run.params

    def _is_a_setting(self, key: str, run: Run) -> bool:
        named = self._reader.estimator("") or self._reader.estimator(run.name)
        if named is None or (key == "algorithm" and self._reader.knows(run.params[key])):
            return False
        return not with_parameters(named, {key: run.params[key]}, "")[1]


def _class_of(run: Run) -> str | None:
    """The class that autologging names. Its path tells a user's own from a library's namesake."""
    name, path = run.tags.get("estimator_name"), run.tags.get("estimator_class")
    if name and path and is_known(Outline(name)) and not is_known(Outline(path)):
        return path
    return (path if name in (None, "Pipeline") else None) or name


def _inheriting(run: Run, parent: Run, of_children: set[str]) -> Run:
    """A child with what its parent logged for all its children, but without the winner's."""
    shared = {
        name: text
        for name, text in parent.params.items()
        if name not in of_children and not name.startswith("best")
    }
    tags = {key: parent.tags[key] for key in _NAMING if key in parent.tags}
    return replace(run, params=shared | run.params, tags=tags | run.tags)


def _varying(grouped: Sequence[tuple[Group, Mapping[str, str]]]) -> dict[Group, set[str]]:
    """By group, the parameters that not all its runs logged alike."""
    first: dict[Group, Mapping[str, str]] = {}
    varying: dict[Group, set[str]] = defaultdict(set)
    for group, params in grouped:
        varying[group] |= {
            name for name, _ in params.items() ^ first.setdefault(group, params).items()
        }
    return dict(varying)


def _without(params: Mapping[str, str], names: set[str]) -> dict[str, str]:
    return {name: text for name, text in params.items() if name not in names}
