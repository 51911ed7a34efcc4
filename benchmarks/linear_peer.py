"""Tuned linear models on TF-IDF, MiniLM or ResNet-18, as the baselines for text and pictures.

`python -m benchmarks.linear_peer FOLDER PROBLEM ENCODER` fits FOLDER's train.parquet, predicts its
test.parquet into predicted.npy, and prints what it chose. It imports nothing of Pipelore.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer, StandardScaler, normalize

from benchmarks.entrants import PICTURES, TARGET

_FEW_VALUES, _SHORTEST_TEXT = 50, 12
_MANY_CLASSES = 20
_FIRST_POWER, _POWERS = 2, range(-14, 21)  # of 2, as the inverse of the penalty

Matrix = Any  # dense or sparse, with the training rows and then the test rows
# By the name of a scaling, a matrix for each encoded column.
Encoded = dict[str, list[Matrix]]


def tfidf(texts: pd.DataFrame, trained: int) -> Encoded:
    """The columns share a vocabulary, so that they can be added and compared."""
    shared = {"min_df": 2, "max_features": 100_000, "sublinear_tf": True, "dtype": np.float32}
    vectorizer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", **shared),
        TfidfVectorizer(ngram_range=(1, 5), analyzer="char_wb", **shared),
    ).fit(texts[:trained].to_numpy().ravel())
    return {"unit": [normalize(vectorizer.transform(texts[name])) for name in texts]}


def minilm(texts: pd.DataFrame, trained: int) -> Encoded:
    """The mean over the first 256 tokens, from the model at full precision."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer, Truncation

    repository, options = "Xenova/all-MiniLM-L6-v2", onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", 0))
    session = onnxruntime.InferenceSession(hf_hub_download(repository, "onnx/model.onnx"), options)
    settings = Tokenizer.from_str(
        Path(hf_hub_download(repository, "tokenizer.json")).read_text("utf-8")
    )
    settings.truncation, settings.padding = Truncation(256), None
    tokenizer = settings.compile()

    @cache
    def embedding(text: str) -> np.ndarray:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        return session.run(None, inputs)[0][0].mean(axis=0)

    return _scalings([np.array([embedding(t) for t in texts[name]]) for name in texts], trained)


def resnet(paths: pd.DataFrame, trained: int) -> Encoded:
    """The pooled features of each whole picture at 224 px, with ImageNet's normalisation."""
    import timm
    import torch
    from PIL import Image

    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    mean, deviation = (np.float32(model.pretrained_cfg[name]) for name in ("mean", "std"))

    def features(path: str) -> np.ndarray:
        with Image.open(path) as picture:
            resized = picture.convert("RGB").resize((224, 224), Image.Resampling.BICUBIC)
        pixels = (np.asarray(resized, np.float32) / 255 - mean) / deviation
        with torch.inference_mode():
            return model(torch.from_numpy(pixels).permute(2, 0, 1)[None])[0].numpy()

    return _scalings([np.array([features(path) for path in paths[PICTURES]])], trained)


ENCODERS: dict[str, Callable[[pd.DataFrame, int], Encoded]] = {
    "tfidf": tfidf,
    "minilm": minilm,
    "resnet": resnet,
}


def _scalings(blocks: Sequence[np.ndarray], trained: int) -> Encoded:
    scaler = StandardScaler().fit(np.vstack([block[:trained] for block in blocks]))
    return {
        "unit": [normalize(block) for block in blocks],
        "standard": [scaler.transform(block) / block.shape[1] ** 0.5 for block in blocks],
    }


def text_columns(rows: pd.DataFrame) -> list[str]:
    strings = (rows[name].dropna() for name in rows if rows[name].dtype.kind == "O")
    return [
        each.name
        for each in strings
        if each.nunique() > _FEW_VALUES and each.str.len().mean() > _SHORTEST_TEXT
    ]


def other_columns(rows: pd.DataFrame, trained: int) -> Iterator[Matrix]:
    """Numbers by value and by rank, and a one-hot column for each repeated string or level."""
    numbers, dates = rows.select_dtypes("number"), rows.select_dtypes(["datetime", "datetimetz"])
    is_levels = (numbers[:trained].nunique() <= _FEW_VALUES).to_numpy()
    levels = rows.drop(columns=[*numbers.columns[~is_levels], *dates])
    for name, values in dates.items():
        numbers = numbers.assign(**{name: (values - values.min()).dt.total_seconds()})
        parts = ("hour", "day_of_week", "month")
        levels = levels.assign(**{f"{name} {part}": getattr(values.dt, part) for part in parts})
    if numbers.shape[1]:
        ranks = QuantileTransformer(n_quantiles=min(trained, 200))
        scaler = make_pipeline(
            SimpleImputer(strategy="median", add_indicator=True),
            make_union("passthrough", ranks),
            StandardScaler(),
        )
        # A number then varies about as much as a one-hot column does.
        yield scaler.fit(numbers[:trained]).transform(numbers).clip(-5, 5) / 2
    if levels.shape[1]:
        levels = levels.map(str)
        encoder = OneHotEncoder(min_frequency=2, handle_unknown="infrequent_if_exist")
        yield encoder.fit(levels[:trained]).transform(levels)


def designs(encoded: Encoded, others: Sequence[Matrix]) -> Iterator[tuple[str, Matrix]]:
    """Encoded columns side by side, or added up. Each pair of them also gives its cosine."""
    pairs = combinations(encoded["unit"], 2)
    cosines = [sparse.csr_array(a).multiply(b).sum(axis=1).reshape(-1, 1) for a, b in pairs]
    for scaling, blocks in encoded.items():
        layouts = {"apart": blocks}
        if len(blocks) > 1:
            layouts["added"] = [sum(blocks) / len(blocks) ** 0.5]
        for layout, own in layouts.items():
            parts = [sparse.csr_array(part) for part in (*own, *cosines, *others)]
            whole = sparse.hstack(parts, "csr", np.float32)
            is_dense = whole.nnz > 0.2 * np.prod(whole.shape)
            yield f"{scaling}, {layout}", whole.toarray() if is_dense else whole


class Tuned(NamedTuple):
    validated: float  # the out-of-fold loss
    power: int


def tune(X: Matrix, y: np.ndarray, problem: str) -> Tuned:
    """Move the penalty by factors of four, and then of two, while the out-of-fold loss falls."""
    classes = 0 if problem == "regression" else y.max() + 1
    splitter = StratifiedKFold if classes else KFold
    folds = list(
        splitter(3 if classes > _MANY_CLASSES else 5, shuffle=True, random_state=0).split(X, y)
    )
    models = [_model(problem) for _ in folds]

    @cache
    def loss(power: int) -> float:
        predicted = np.zeros((len(y), classes) if classes else len(y))
        for model, (fitted, held) in zip(models, folds, strict=True):
            predicted[held] = _predictions(model, power, X[fitted], y[fitted], X[held], classes)
        if problem == "binary":
            return 1 - roc_auc_score(y, predicted[:, 1])
        return (log_loss if classes else root_mean_squared_error)(y, predicted)

    best = _FIRST_POWER
    for step in (2, -2, 1, -1):
        while best + step in _POWERS and loss(best) > loss(best + step):
            best += step
    return Tuned(float(loss(best)), best)


def _model(problem: str) -> Any:
    is_regression = problem == "regression"
    return Ridge() if is_regression else LogisticRegression(solver="newton-cg", warm_start=True)


def _predictions(
    model: Any, power: int, X: Matrix, y: np.ndarray, new: Matrix, classes: int
) -> np.ndarray:
    if not classes:
        return model.set_params(alpha=2.0**-power).fit(X, y).predict(new).clip(y.min(), y.max())
    # Under a weak penalty all gradients are small, and the default tolerance stops far too early.
    model.set_params(C=2.0**power, tol=2e-4 / max(2, 2.0**power)).fit(X, y)
    probabilities = np.zeros((new.shape[0], classes))
    probabilities[:, model.classes_] = model.predict_proba(new)
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def predict(
    train: pd.DataFrame, test: pd.DataFrame, problem: str, encoder: str
) -> tuple[np.ndarray, dict[str, Any]]:
    """The predictions for `test`, and what cross-validation on `train` chose."""
    y, trained = train[TARGET].to_numpy(), len(train)
    rows = pd.concat([train.drop(columns=TARGET), test], ignore_index=True)
    names = [PICTURES] if encoder == "resnet" else text_columns(rows[:trained])
    encoded = ENCODERS[encoder](rows[names].fillna(""), trained)
    candidates = dict(designs(encoded, list(other_columns(rows.drop(columns=names), trained))))
    tuned = {name: tune(X[:trained], y, problem) for name, X in candidates.items()}
    design = min(tuned, key=tuned.__getitem__)
    X, (validated, power) = candidates[design], tuned[design]
    classes = 0 if problem == "regression" else y.max() + 1
    predicted = _predictions(_model(problem), power, X[:trained], y, X[trained:], classes)
    return predicted, {"design": design, "C": 2.0**power, "estimate": float(f"{validated:.6g}")}


def main(folder: str, problem: str, encoder: str) -> None:
    train, test = (pd.read_parquet(Path(folder, f"{part}.parquet")) for part in ("train", "test"))
    predicted, choice = predict(train, test, problem, encoder)
    np.save(Path(folder, "predicted.npy"), predicted)
    print(json.dumps(choice))


if __name__ == "__main__":
    main(*sys.argv[1:])
