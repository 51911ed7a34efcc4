"""Tables of text, a stand-in for the sentence encoder, and made-up searches on them."""

import time
from dataclasses import dataclass

import numpy as np

from pipelore.encoders.registry import ENCODERS
from pipelore.encoders.sentences import SentenceEncoder
from pipelore.encoders.weights import Weights
from pipelore.pipelines.embedding_catalog import SENTENCE_PIPELINES
from pipelore.pipelines.pretrained import encoders_of
from tests.executor.states import trial_of
from tests.reviews import reviews
from tests.samples import customers, task_of

ONLY_TEXT = task_of(reviews("regression", 300)[["review", "y"]])
MIXED = task_of(reviews("regression", 300))
IDLE_TEXT = task_of(customers("regression", 600).assign(note=reviews(rows=600).review))
ON_SENTENCES = SENTENCE_PIPELINES[0]
[REAL_ENCODER] = encoders_of(ON_SENTENCES)


@dataclass(frozen=True)
class MadeUpWeights(Weights):
    are_here: bool = True

    def is_ready(self):
        return self.are_here


@dataclass(frozen=True, kw_only=True)
class MadeUpEncoder(SentenceEncoder):
    """Guesses `milliseconds` for a text, and keeps a core busy for `real_milliseconds`."""

    real_milliseconds: float
    fails: bool

    def seconds(self, values):
        return len(values) * self.milliseconds / 1_000

    def compute(self, values):
        if self.fails:
            raise RuntimeError("The network is damaged.")
        end = time.process_time() + len(values) * self.real_milliseconds / 1_000
        while time.process_time() < end:
            pass
        return np.ones((len(values), self.width), np.float32)


def use_encoder(monkeypatch, milliseconds, real_milliseconds=0.0, *, fails=False, are_here=True):
    """Have this process take a made-up encoder for the real one. Workers still fit with that."""
    encoder = MadeUpEncoder(
        name=REAL_ENCODER.name,
        weights=MadeUpWeights("Made up", "no/where", "0", (), 0, are_here),
        width=2,
        most_tokens=128,
        milliseconds=milliseconds,
        real_milliseconds=real_milliseconds,
        fails=fails,
    )
    monkeypatch.setitem(ENCODERS, encoder.name, encoder)
    return encoder


def played(scheduler, state, error_of, most):
    """The pipelines that a search picks, one at a time, if each has the error `error_of` it."""
    picks = []
    while len(picks) < most and (request := scheduler.choose([])):
        splits = request.splits or state.plan.splits
        if len(splits.validated):
            scheduler.observe(
                trial_of(request.pipeline, error_of(request.pipeline), splits, state.plan.task)
            )
        if not request.splits:
            picks.append(request.pipeline)
    return picks
