"""Fill the cache of pretrained encoders before the trials that read it, in chunks on all workers.

So a value is encoded once for all folds, trials and refits, and no fit's seconds include that.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property
from typing import Any

from pipelore.encoders.encoder import Encoder
from pipelore.executor.workers.jobs import Encoded, EncodingJob, Failure
from pipelore.metalearn.recommend.encoding_costs import distinct_values, guessed_encoding_seconds
from pipelore.pipelines.pretrained import encoders_of
from pipelore.pipelines.spec import PipelineSpec
from pipelore.tasks.task import Task

PendingChunk = Future[Encoded | Failure | None]

# By the encoder's guess. It is the most that a stop loses, and how soon the speed is known.
_SECONDS_PER_CHUNK = 0.6


class Encoding:
    """One encoder's work on one table: what is done, what is running and what is left."""

    def __init__(self, task: Task, encoder: Encoder) -> None:
        self._task, self.encoder = task, encoder
        self.values = 0  # that were encoded here, and not found in the cache
        self.seconds = self.guessed_seconds = 0.0  # of CPU, for those
        self.trouble: str | None = None  # why it cannot go on
        self.running: dict[PendingChunk, EncodingJob] = {}
        self._waiting: deque[EncodingJob] | None = None  # None until it begins

    @property
    def has_begun(self) -> bool:
        return self._waiting is not None

    @property
    def is_complete(self) -> bool:
        return self.has_begun and not (self._waiting or self.running)

    @cached_property
    def has_weights(self) -> bool:
        return self.encoder.weights.is_ready()

    @property
    def guessed_seconds_left(self) -> float:
        if self._waiting is None:
            return self._first_guess
        return sum(job.guessed_seconds for job in (*self._waiting, *self.running.values()))

    def collect(self, on_chunk: Callable[[Encoded], None]) -> None:
        """Take in the chunks that have ended. One that was called off waits again."""
        if self._waiting is None:
            values = self.encoder.uncached(distinct_values(self._task, self.encoder))
            self._waiting = deque(_chunks(self.encoder, values))
        for future in [each for each in self.running if each.done()]:
            job, result = self.running.pop(future), future.result()
            if isinstance(result, Encoded):
                self.values += len(job.values)
                self.seconds += result.seconds
                self.guessed_seconds += job.guessed_seconds
                on_chunk(result)
                continue
            self._waiting.appendleft(job)
            if result and result.status != "timeout":
                self.trouble = result.error

    def feed(self, submit: Callable[[EncodingJob], PendingChunk], workers: int) -> None:
        """Keep a chunk running for each worker. More would hold up the folds of other trials."""
        while self._waiting and len(self.running) < workers:
            job = self._waiting.popleft()
            self.running[submit(job)] = job

    @cached_property
    def _first_guess(self) -> float:
        return guessed_encoding_seconds(self._task, self.encoder)


class Encodings:
    """The encodings of one table, which all the searches of a run share, and their forecast."""

    def __init__(self, task: Task) -> None:
        self._task, self._kinds = task, {column.kind for column in task.columns}
        self._by_name: dict[str, Encoding] = {}
        # The factor on an encoder's guess until it is measured, which the graph may know better.
        self.expected_factor: Callable[[Encoder], float] = lambda encoder: 1.0

    def __iter__(self) -> Iterator[Encoding]:
        """Those that anyone has asked about."""
        return iter(self._by_name.values())

    def of(self, pipeline: PipelineSpec) -> list[Encoding]:
        encoders = encoders_of(pipeline, self._kinds)
        for each in encoders:
            if each.name not in self._by_name:
                self._by_name[each.name] = Encoding(self._task, each)
        return [self._by_name[each.name] for each in encoders]

    @property
    def is_speed_known(self) -> bool:
        return any(each.seconds for each in self)

    def seconds_left(self, encodings: Sequence[Encoding]) -> float:
        """The CPU time that these still need on this machine."""
        return sum(each.guessed_seconds_left * self._factor(each) for each in encodings)

    def _factor(self, encoding: Encoding) -> float:
        """Its own measured one, or the expected one at the speed that the others have shown."""
        if encoding.seconds:
            return encoding.seconds / encoding.guessed_seconds
        expected = sum(each.guessed_seconds * self.expected_factor(each.encoder) for each in self)
        slowness = sum(each.seconds for each in self) / expected if self.is_speed_known else 1.0
        return self.expected_factor(encoding.encoder) * slowness


def _chunks(encoder: Encoder, values: Sequence[Any]) -> list[EncodingJob]:
    """Values of one length go together, which is quickest. The middling ones come first."""
    jobs: list[EncodingJob] = []
    chunk, seconds = [], 0.0
    for place, value in enumerate(sorted(values, key=lambda each: len(encoder.content(each))), 1):
        chunk.append(value)
        seconds += encoder.seconds([value])
        if seconds >= _SECONDS_PER_CHUNK or place == len(values):
            jobs.append(EncodingJob(encoder, chunk, seconds))
            chunk, seconds = [], 0.0
    return jobs[len(jobs) // 2 :] + jobs[: len(jobs) // 2]
