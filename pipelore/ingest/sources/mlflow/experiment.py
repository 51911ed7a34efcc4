"""Turn the runs of one experiment into results."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from pipelore.errors import PipeloreError, counted, listed
from pipelore.ingest.source import (
    ExternalResult,
    ExternalTask,
    Item,
    Measured,
    Notice,
    Rejected,
    Suggested,
    ToMeasure,
    external_protocol,
)
from pipelore.ingest.sources.mlflow.pipelines import RunPipelines
from pipelore.ingest.sources.mlflow.scores import LoggedScore
from pipelore.ingest.sources.mlflow.searches import (
    BEST,
    MEAN,
    RESULTS_FILE,
    LoggedSearch,
    is_search,
)
from pipelore.ingest.sources.mlflow.store import PARENT, Run
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.logged import LogReader
from pipelore.ingest.translate.metrics import MetricScale, problem_implied_by
from pipelore.kg.records import PipelineRecord
from pipelore.tasks.protocol import Protocol
from pipelore.tasks.task import Task


class Experiment:
    def __init__(
        self,
        name: str,
        runs: Sequence[Run],
        reader: LogReader,
        artifact: Callable[[Run, str], bytes | None] = lambda run, name: None,
    ) -> None:
        self._name, self._runs, self._reader, self._artifact = name, runs, reader, artifact
        self._finished = list(filter(_is_finished, runs))
        self._children = defaultdict(list)
        for run in self._finished:
            self._children[run.tags.get(PARENT)].append(run)
        self._searches = {
            run.id: LoggedSearch(run, self._children[run.id]) for run in runs if is_search(run)
        }
        # A parent that is still running has already logged what its children share.
        parents = [run for run in runs if not _is_finished(run) and self._children[run.id]]
        self._pipelines = RunPipelines(name, [*self._finished, *parents], reader)
        self._results: dict[MetricScale, list[ExternalResult]] = defaultdict(list)
        self._rejected: list[Rejected] = []
        self._stand_ins = Counter[str]()  # the names under which runs had the score
        self._cut_searches = 0

    def read(
        self,
        task: Task | ExternalTask | None,
        score: LoggedScore | None,
        origin: str,
        named: str | None,
    ) -> Iterator[Item]:
        """`origin` is for the protocol, and `named` is what the user called the score."""
        left = [run for run in self._finished if not self._sums_up_its_children(run, score)]
        if task and score:
            is_of_searches = score.name.startswith(MEAN)
            taken = self._score_searches(task.problem, score) if is_of_searches else ()
            left = [
                run
                for run in left
                if run.id not in taken and not self._score(run, task.problem, score, named)
            ]
        yield from self._rejected
        rankings: dict[Protocol, list[ExternalResult]] = defaultdict(list)
        for scale, results in self._results.items():
            rankings[external_protocol(origin, scale)] += results
        for protocol, results in rankings.items():
            if isinstance(task, ExternalTask) and task.problem == "unknown":
                task = replace(task, problem=problem_implied_by(str(protocol.metric)))
            assert task is not None
            yield Measured(task, protocol, results)
        # One that logged no parameter either, such as a parent of other runs, is no pipeline.
        unscored = [self._pipeline(run) for run in left if run.params]
        is_measured = isinstance(task, Task) and not rankings
        if isinstance(task, Task) and is_measured:
            yield ToMeasure(task, unscored[::-1])  # the latest first
        else:
            yield from map(Suggested, unscored)

        notices = []
        if len(rankings) > 1:
            notices.append(f"ranked the scores by {listed([p.metric for p in rankings])} apart")
        for key, count in self._stand_ins.items():
            notices.append(f"took {key!r} as the score of {counted(count, 'run')}")
        if self._cut_searches:
            notices.append(
                f"took only the child runs of {self._cut_searches:,} of the searches, whose "
                f"{RESULTS_FILE} with every candidate cannot be read from here"
            )
        if unscored and (task or named):
            lack = "table" if not task else repr(score.name) if score else "validation score"
            notices.append(
                f"took only the pipelines of {counted(len(unscored), 'run')} with no {lack}"
            )
        if unfinished := len(self._runs) - len(self._finished):
            notices.append(f"left out {counted(unfinished, 'unfinished run')}")
        yield from (Notice(f"{self._name}: {notice}.") for notice in notices)

    def _sums_up_its_children(self, run: Run, score: LoggedScore | None) -> bool:
        """Whether it is the parent of trials or folds that have the score themselves."""
        children = [] if run.id in self._searches else self._children[run.id]
        if score and score.key_in(run):
            return any(score.key_in(child) for child in children)
        return bool(children) and "estimator_name" not in run.tags

    def _score_searches(self, problem: str, score: LoggedScore) -> set[str]:
        """Score every candidate of every search. Returns the ids of the runs that this covers."""
        covered, metric = set(), score.name
        for id, search in self._searches.items():
            column = search.column(metric)
            results = self._artifact(search.run, RESULTS_FILE)
            if found := search.candidates(results, metric) if results else None:
                candidates = [(translate(each, self._reader.task), value) for each, value in found]
            else:
                scored = [run for run in search.children if column in run.metrics]
                candidates = [(self._pipeline(run), run.metrics[column]) for run in scored]
                self._cut_searches += bool(candidates)
            for pipeline, value in candidates:
                self._add(id, pipeline, search.scale(metric, problem), value)
            if candidates:
                covered |= {id, *(run.id for run in search.children)}
        return covered

    def _score(self, run: Run, problem: str, score: LoggedScore, named: str | None) -> bool:
        """Add the run's score, and return whether it has one."""
        if not (key := score.key_in(run)):
            return False
        scale, search = score.scale, self._searches.get(run.id)
        if search and (key == BEST or _is_by_its_scorer(key, run)):
            scale = search.scale(key, problem)
        elif key == f"{MEAN}score" and "rank_test_score" in run.metrics and PARENT in run.tags:
            # Its search was deleted, and nothing else says what the score measures.
            scale = MetricScale(f"scorer_{run.tags[PARENT][:8]}", True)
        if not (named and key.endswith(named)):
            self._stand_ins[key] += 1
        self._add(run.id, self._pipeline(run), scale, run.metrics[key])
        return True

    def _add(self, run: str, pipeline: PipelineRecord, scale: MetricScale, value: float) -> None:
        try:
            if math.isfinite(value):
                result = ExternalResult(pipeline, "complete", {scale.metric: (scale.score(value),)})
            else:
                result = ExternalResult(pipeline, "failed", {}, error="Reported")
            self._results[scale].append(result)
        except PipeloreError as error:
            self._rejected.append(Rejected(f"experiment {self._name!r}, run {run}", str(error)))

    def _pipeline(self, run: Run) -> PipelineRecord:
        if search := self._searches.get(run.id):
            return search.best(self._reader.task)
        return self._pipelines.of(run)


def _is_finished(run: Run) -> bool:
    """Optuna's callback ends the run of a pruned trial as usual, with its score up to then."""
    is_cut_short = "number" in run.tags and run.tags.get("state") in ("PRUNED", "FAIL")
    return run.status == "FINISHED" and not is_cut_short


def _is_by_its_scorer(key: str, search: Run) -> bool:
    """Whether `key` was logged by the `score` method of a search with its own `scoring`."""
    is_from_the_method = key.startswith(f"{search.tags['estimator_name']}_score")
    return is_from_the_method and search.params.get("scoring", "None") != "None"
