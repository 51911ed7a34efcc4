"""Meta-features of a task's text: its length and script, and a probe that reads its words."""

import re
from collections.abc import Sequence

import numpy as np

from pipelore.metalearn.profiles.probes import added_gain
from pipelore.metalearn.profiles.sample import SEED, ProbeRows
from pipelore.pipelines.parts.learner import as_columns
from pipelore.tasks.task import Task

_ROWS_DESCRIBED, _CHARACTERS_READ = 1_000, 600
_LETTER, _LATIN_LETTER = re.compile(r"[^\W\d_]"), re.compile("[A-Za-z\u00c0-\u024f]")
# These are common in English prose, and rare in other languages.
_ENGLISH = re.compile(r"\b(?:the|and|of|to|is|it|for|that|with|this|you|my|what|how|are)\b")


def describe_text(task: Task) -> dict[str, float]:
    """How much text a row has and in which script. Nothing for a table without text."""
    if not (names := _text_columns(task)):
        return {}
    rows = np.random.RandomState(SEED).permutation(task.rows)[:_ROWS_DESCRIBED]
    cells = task.features[names].iloc[rows].fillna("")
    lengths = np.column_stack([values.str.len() for _, values in cells.items()]).sum(axis=1)
    texts = _texts(task, rows)
    whole = " ".join(texts)
    words, letters = whole.lower().split(), len(_LETTER.findall(whole))
    return {
        "log_text_columns": np.log(len(names)),
        "log_text_length": np.log1p(lengths.mean()),
        "text_length_spread": np.log1p(lengths).std(),
        "text_distinct": len(set(texts)) / len(texts),
        "text_letters": letters / max(1, len(whole)),
        "text_latin": len(_LATIN_LETTER.findall(whole)) / max(1, letters),
        "text_english": len(_ENGLISH.findall(whole.lower())) / max(1, len(words)),
        "text_vocabulary": len(set(words)) / max(1, len(words)),
    }


def probe_text(task: Task, rows: ProbeRows, others: Sequence[np.ndarray]) -> dict[str, float]:
    """The share of the squared error that a ridge on words removes, alone and beside `others`.

    Those are the other probes' predictions for the validation rows.
    """
    if not _text_columns(task):
        return {}
    from sklearn.linear_model import Ridge

    from pipelore.pipelines.parts.ngrams import TfIdf

    words, classify = TfIdf(True, range(1, 3)), bool(task.classes)
    X = words.fit_transform(_texts(task, rows.train))
    if not X.shape[1]:
        return {"probe_text": 0.0, "probe_text_gain": 0.0}
    targets = as_columns(rows.y[np.r_[rows.train, rows.validation]], classify)
    seen, unseen = np.split(targets, [len(rows.train)])
    model = Ridge(solver="sparse_cg", tol=1e-2).fit(X, seen)
    own = model.predict(words.transform(_texts(task, rows.validation)))
    return {
        "probe_text": added_gain(unseen, [], own),
        "probe_text_gain": added_gain(unseen, others, own),
    }


def _text_columns(task: Task) -> list[str]:
    return [column.name for column in task.columns if column.kind == "text"]


def _texts(task: Task, rows: np.ndarray) -> list[str]:
    """The start of each row's texts, joined. Long texts and many columns cost no more."""
    cells = task.features[_text_columns(task)].iloc[rows].fillna("")
    most = max(20, _CHARACTERS_READ // cells.shape[1])
    return [" ".join(cell[:most] for cell in row) for row in cells.to_numpy(dtype=object)]
