"""Read the tables of runs that other tools write: MLflow, Optuna and scikit-learn's searches.

Each row becomes a run as MLflow's tracking store would hold it, so all are then read alike.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from pipelore.errors import PipeloreError
from pipelore.ingest.result_tables.cells import Cells
from pipelore.ingest.sources.mlflow.pipelines import LABEL
from pipelore.ingest.sources.mlflow.searches import MEAN
from pipelore.ingest.sources.mlflow.store import PARENT, Run
from pipelore.ingest.translate.from_text import log_with
from pipelore.ingest.translate.metrics import known_scale
from pipelore.kg.matching.aliases import bare

_FINISHED = ("finished", "complete", "")
_TAGS = {bare(tag): tag for tag in ("estimator_name", "estimator_class", "mlflow.runName", PARENT)}
_AUTOLOGGED = re.compile(
    r"training_\w+|(mean|std|rank)_(test|train|fit|score)_\w+|best_cv_score|(best|stopped)_iteration"
    r"|value"
)


@dataclass(frozen=True, kw_only=True)
class Export:
    """Which column holds what. The three mappings give the columns by their logged names."""

    tool: str
    params: Mapping[str, str]
    metrics: Mapping[str, str]
    tags: Mapping[str, str] = field(default_factory=dict)
    id: str | None = None
    name: str | None = None
    status: str | None = None
    all_params: str | None = None  # holds each row's as a dict
    loses_none: bool = False  # whether it writes the value None as an empty cell

    def runs(self, cells: Cells, rows: Iterable[int], file: str) -> list[Run]:
        params = {name: cells.settings(column) for name, column in self.params.items()}
        metrics = {name: cells.scores(column)[0] for name, column in self.metrics.items()}
        tags = {name: cells.labels(column) for name, column in self.tags.items()}
        ids, names, statuses = (
            cells.labels(column) if column else defaultdict[int, str](str)
            for column in (self.id, self.name, self.status)
        )
        dicts = cells.settings(self.all_params) if self.all_params else None
        runs = []
        for row in rows:
            logged = {name: texts[row] for name, texts in params.items()}
            logged = {name: text for name, text in logged.items() if text or self.loses_none}
            if dicts and (whole := log_with({}, dicts[row])) is not None:
                logged = whole
            scores = {
                n: float(each[row]) for n, each in metrics.items() if math.isfinite(each[row])
            }
            tagged = {name: labels[row] for name, labels in tags.items() if labels[row]}
            is_finished = bare(unicodedata.normalize("NFKC", statuses[row])) in _FINISHED
            if self.all_params or not (self.id or self.status):
                # A search: a failed candidate has no score, and no parameter names the estimator.
                is_finished, tagged = is_finished and bool(scores), {LABEL: ""} | tagged
            id = ids[row] if self.tool == "MLflow" and ids[row] else f"{file}, row {row + 1}"
            status = "FINISHED" if is_finished else "FAILED"
            runs.append(Run(id, names[row], status, "", logged, scores, tagged))
        return runs


def export_in(cells: Cells, scores: Sequence[str] = ()) -> Export | None:
    """Recognise an export by its columns. `scores` are names that the user gave to the score."""
    readers: list[Callable[[Cells], Export | None]] = [_search_runs, _trials, _cv_results]
    return next(filter(None, (read(cells) for read in readers)), None) or _download(cells, scores)


def _prefixed(cells: Cells, prefix: str) -> dict[str, str]:
    return {
        name[len(prefix) :].replace(" ", "_"): name
        for name in cells.names
        if name.casefold().startswith(prefix) and name[len(prefix) :]
    }


def _search_runs(cells: Cells) -> Export | None:
    """What `mlflow.search_runs` returns."""
    metrics, id = _prefixed(cells, "metrics."), cells.first_of(["runid"])
    tags = {_TAGS.get(bare(name), name): each for name, each in _prefixed(cells, "tags.").items()}
    if not (metrics or (id and tags)):
        return None
    return Export(
        tool="MLflow",
        params=_prefixed(cells, "params."),
        metrics=metrics,
        tags=tags,
        id=id,
        name=tags.get("mlflow.runName"),
        status=cells.first_of(["status"]),
    )


def _download(cells: Cells, scores: Sequence[str]) -> Export | None:
    """What MLflow's browser downloads: after the status come parameters, metrics and tags."""
    id, kind, status = (cells.first_of([each]) for each in ("runid", "sourcetype", "status"))
    if not (id and kind and status):
        return None
    params: dict[str, str] = {}
    metrics: dict[str, str] = {}
    tags: dict[str, str] = {}
    for name in cells.names[cells.names.index(status) + 1 :]:
        is_known = name != "precision" and known_scale(re.sub(r"^train(ing)?[_-]", "", name))
        is_a_score = is_known or name in scores  # `precision` is often a network's setting
        # A parameter is the safer guess, since an unknown one is pointed out.
        is_past_params = bool(metrics or is_a_score or _AUTOLOGGED.fullmatch(name))
        if is_past_params and not tags and _holds_scores(cells, name):
            metrics[name] = name
        else:
            (tags if metrics or name.startswith("estimator_") else params)[name] = name
    return Export(
        tool="MLflow",
        params=params,
        metrics=metrics,
        tags=tags,
        id=id,
        name=cells.first_of(["name", "runname"]),
        status=status,
    )


def _holds_scores(cells: Cells, name: str) -> bool:
    """Whether it has numbers and no words. MLflow lists a metric even if no run shown has it."""
    try:
        return not cells.scores(name)[1].any()
    except PipeloreError:
        return False


def _trials(cells: Cells) -> Export | None:
    """What Optuna's `trials_dataframe` returns."""
    params, id = _prefixed(cells, "params_"), cells.first_of(["number"])
    value, values = cells.first_of(["value"]), _prefixed(cells, "values_")
    if not (params and id and (value or values)):
        return None
    return Export(
        tool="Optuna",
        params=params,
        metrics={"value": value} if value else {column: column for column in values.values()},
        id=id,
        status=cells.first_of(["state"]),
        loses_none=True,
    )


def _cv_results(cells: Cells) -> Export | None:
    """The `cv_results_` of a scikit-learn search."""
    params, means = _prefixed(cells, "param_"), _prefixed(cells, MEAN)
    whole = cells.first_of(["params"])
    if not (means and (params or whole)):
        return None
    if cells.has("n_resources"):
        raise PipeloreError("A halving search scores its candidates unequally, so cannot be kept.")
    return Export(
        tool="scikit-learn",
        params=params,
        metrics={MEAN + name.casefold(): column for name, column in means.items()},
        all_params=whole,
        loses_none=True,
    )
