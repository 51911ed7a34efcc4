"""The network's inputs: a task's columns and candidates, joined to concepts and recipes."""

import zlib
from collections.abc import Sequence
from typing import get_args

import numpy as np

from pipelore.features.candidates import CandidateSet
from pipelore.features.concepts import CONCEPTS
from pipelore.features.profiles import SHAPE_FIELDS
from pipelore.features.registry import recipes
from pipelore.features.results import ColumnProfile
from pipelore.metalearn.data.screening_summary import feature_key, places_of
from pipelore.metalearn.features.memory import NamedEvidence, Recall, task_features
from pipelore.tables.columns import Kind
from pipelore.tables.inference.roles import words_of
from pipelore.tables.names import folded

NAME_BUCKETS = 64
KINDS = tuple(kind for kind in get_args(Kind) if kind != "image")  # no recipe reads a picture
COLUMN_FEATURES = len(KINDS) + len(SHAPE_FIELDS) + 3 + 4
TASK_FEATURES = len(CONCEPTS) + 4
CANDIDATE_FEATURES = 8 + 6
KEPT_HERE_BEFORE = -2  # the candidate feature that says so of an equally named feature and target

_USUAL_SIZES = {"distinct": 4, "magnitude": 3, "length": 2, "words": 4}
_NO_EVIDENCE = np.zeros((2, 3), np.float32)


def graph_of(offered: CandidateSet, recall: Recall) -> dict[str, np.ndarray]:
    """The keys are the names of the network's arguments."""
    columns, candidates = offered.columns, offered.candidates
    names = [folded(each.name) for each in columns]
    likeness = np.array([[each.concepts.get(c, 0.0) for c in CONCEPTS] for each in columns])
    is_own = np.array([each.recipe is None for each in columns])
    concepts = dict(zip(CONCEPTS, likeness[is_own].mean(axis=0).tolist(), strict=True))
    facts = offered.rows, offered.classify, offered.is_ordered, offered.has_groups
    place_of = places_of(recall.recipes)
    recipe = np.array([place_of[each.recipe] for each in candidates])
    first, last = _ends(offered)
    reads = [(column, row) for row, each in enumerate(candidates) for column in each.inputs]
    arrays = {
        "columns": _column_features(columns, names, recall.named),
        "names": np.array([_hashed(each.name) for each in columns]),
        "likeness": likeness,
        "task": np.array(task_features(concepts, *facts)),
        "past_tasks": recall.tasks,
        "offsets": recall.offsets,
        "kept": recall.kept,
        "expected": recall.expected,
        "lifts": recall.lifts,
        "candidates": np.c_[
            _pair_features(offered, first, last),
            _lifts(recall.lifts[recipe], likeness, first, last),
            _named_features(offered, names, recall.named),
        ],
        "recipe": recipe,
        "first": first,
        "last": last,
        "input_edges": np.array(reads).T,
    }
    return {
        name: np.ascontiguousarray(each, np.float32 if each.dtype.kind == "f" else np.int64)
        for name, each in arrays.items()
    }


def _ends(offered: CandidateSet) -> np.ndarray:
    """The first and last inputs or, in any order, the most and least related to the target."""
    relations = [-each.shape.get("relation", 0.0) for each in offered.columns]
    ends = []
    for each in offered.candidates:
        is_free = recipes()[each.recipe].is_symmetric
        inputs = sorted(each.inputs, key=relations.__getitem__) if is_free else each.inputs
        ends.append((inputs[0], inputs[-1]))
    return np.array(ends).T


def _column_features(
    columns: Sequence[ColumnProfile], names: Sequence[str], named: NamedEvidence
) -> np.ndarray:
    kinds = np.array([[each.kind == kind for kind in KINDS] for each in columns])
    shapes = np.array([[each.shape.get(name, 0.0) for name in SHAPE_FIELDS] for each in columns])
    shapes = (shapes / [_USUAL_SIZES.get(name, 1) for name in SHAPE_FIELDS]).clip(-3, 3)
    relation = shapes[:, SHAPE_FIELDS.index("relation")]
    ahead = (relation[:, None] < relation).sum(axis=1)
    seen, kept, gain = np.array([named.columns.get(name, _NO_EVIDENCE) for name in names]).T
    return np.c_[
        kinds,
        shapes,
        [each.recipe is not None for each in columns],
        relation / (relation.max() + 0.01),
        np.log1p(ahead) / 2,
        np.log1p(kept / seen.clip(1)).T,
        np.sqrt(10 * gain.clip(0) / seen.clip(1)).clip(max=2).T,
    ]


def _hashed(name: str) -> np.ndarray:
    """The three-letter pieces of a name's words, by the hashing trick."""
    words = (f" {word} " for word in words_of(name))
    pieces = [word[start : start + 3] for word in words for start in range(len(word) - 2)]
    buckets = [zlib.crc32(piece.encode()) % NAME_BUCKETS for piece in pieces]
    return np.bincount(np.array(buckets, int), minlength=NAME_BUCKETS) / max(1, len(pieces)) ** 0.5


def _pair_features(offered: CandidateSet, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    words = [set(words_of(each.name)) for each in offered.columns]
    magnitudes = np.array([each.shape.get("magnitude", 0.0) for each in offered.columns])
    overlaps = [
        len(words[a] & words[b]) / max(1, len(words[a] | words[b]))
        for a, b in zip(first, last, strict=True)
    ]
    is_pair = first != last
    correlations = np.array([each.correlation for each in offered.candidates])
    return np.c_[
        correlations,
        correlations**4,
        is_pair * overlaps,
        is_pair * np.exp(-2 * np.abs(magnitudes[first] - magnitudes[last])),
        np.log1p([each.setting for each in offered.candidates]) / 3,
        np.log([len(each.inputs) for each in offered.candidates]),
    ]


def _lifts(
    lifts: np.ndarray, likeness: np.ndarray, first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """How much its recipe has helped on the concepts of a candidate's first and last input."""
    shares = likeness / likeness.sum(axis=1, keepdims=True).clip(1e-6)
    return np.c_[
        (lifts[:, 0] * shares[first]).sum(axis=1), (lifts[:, 1] * shares[last]).sum(axis=1)
    ]


def _named_features(
    offered: CandidateSet, names: Sequence[str], named: NamedEvidence
) -> np.ndarray:
    if not named.features:
        return np.zeros((len(offered.candidates), 6))
    keys = (
        feature_key(c.recipe, c.setting, [names[i] for i in c.inputs]) for c in offered.candidates
    )
    seen, kept, gain = np.array([named.features.get(key, _NO_EVIDENCE) for key in keys]).T
    parts = np.sign(seen), kept / seen.clip(1), np.sqrt(10 * gain / seen.clip(1)).clip(max=2)
    return np.array(parts).transpose(2, 1, 0).reshape(len(offered.candidates), -1)
