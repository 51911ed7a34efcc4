"""Fitted transformers as plain functions. scikit-learn's checks take longer than one row's work."""

from collections.abc import Callable
from functools import partial, reduce, singledispatch
from typing import Any

import numpy as np
from scipy.special import boxcox1p, ndtri
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PowerTransformer

from pipelore.pipelines.parts.encoding import Frequencies, TargetMeans
from pipelore.pipelines.parts.frames import default_config
from pipelore.pipelines.parts.scaling import NormalScores, Ramps

OnMatrices = Callable[[np.ndarray], np.ndarray]


@singledispatch
def as_function(transformer: Any) -> OnMatrices:
    """What `transformer.transform` does to a matrix of floats."""
    return default_config(transformer.transform)


@as_function.register
def _(transformer: Pipeline) -> OnMatrices:
    return in_turn([as_function(step) for _, step in transformer.steps])


@as_function.register
def _(transformer: FunctionTransformer) -> OnMatrices:
    return partial(transformer.func, **transformer.kw_args or {})


@as_function.register
def _(transformer: SimpleImputer) -> OnMatrices:
    if transformer.missing_values == transformer.missing_values:  # it is not NaN
        return transformer.transform
    medians = transformer.statistics_.astype(float)
    if np.isnan(medians).any():  # it drops those columns
        return transformer.transform
    marked = transformer.indicator_.features_ if transformer.add_indicator else []

    def imputed(X: np.ndarray) -> np.ndarray:
        gaps = np.isnan(X)
        return np.concatenate([np.where(gaps, medians, X), gaps[:, marked]], axis=1)

    return imputed


@as_function.register
def _(transformer: OneHotEncoder) -> OnMatrices:
    # It is asked once for the column of every level, which spares knowing how it pools rare ones.
    levels = transformer.categories_
    names = transformer.get_feature_names_out([str(place) for place in range(len(levels))])
    pairs = [name.split("_", 1) for name in names]
    places = {(int(column), level): at for at, (column, level) in enumerate(pairs)}
    tables = [
        [places.get((at, str(e)), places.get((at, "infrequent_sklearn"))) for e in own]
        for at, own in enumerate(levels)
    ]
    look_up = _looking_up(levels, [np.array(each) for each in tables], len(names))

    def one_hot(X: np.ndarray) -> np.ndarray:
        made = np.zeros((len(X), len(names) + 1))  # the last column takes the unknown levels
        made[np.arange(len(X))[:, None], look_up(X)] = 1.0
        return made[:, :-1]

    return one_hot


@as_function.register
def _(transformer: TargetMeans) -> OnMatrices:
    encoder = transformer.encoder_
    means, levels = np.atleast_1d(encoder.target_mean_), encoder.categories_
    starts = range(0, len(encoder.encodings_), len(means))
    tables = [np.column_stack(encoder.encodings_[at : at + len(means)]) for at in starts]
    look_up = _looking_up(levels, tables, means)
    return lambda X: look_up(X).reshape(len(X), -1)


@as_function.register
def _(transformer: Frequencies) -> OnMatrices:
    levels = [each.index.to_numpy(dtype=float) for each in transformer.counts_]
    if not all(_are_codes(each) for each in levels):  # it also counts repeated numbers
        return transformer.transform
    return _looking_up(levels, [np.log(each.to_numpy()) for each in transformer.counts_], 0.0)


@as_function.register
def _(transformer: PowerTransformer) -> OnMatrices:
    if transformer.standardize or transformer.method != "yeo-johnson":
        return default_config(transformer.transform)
    powers = transformer.lambdas_
    return lambda X: np.where(X >= 0, boxcox1p(X, powers), -boxcox1p(-X, 2 - powers))


@as_function.register
def _(transformer: NormalScores) -> OnMatrices:
    quantiles, levels = transformer.ranks_.quantiles_.T, transformer.ranks_.references_
    mirrored, mirrored_levels = -quantiles[:, ::-1], -levels[::-1]

    def normal_scores(X: np.ndarray) -> np.ndarray:
        # Where quantiles repeat, the mean of the two directions gives their middle.
        columns = zip(X.T, -X.T, quantiles, mirrored, strict=True)
        ranks = (
            np.array(
                [
                    np.interp(x, up, levels) - np.interp(y, down, mirrored_levels)
                    for x, y, up, down in columns
                ]
            ).T
            / 2
        )
        ranks[quantiles[:, -1] == X], ranks[quantiles[:, 0] == X] = 1.0, 0.0
        return ndtri(0.02 + 0.96 * ranks)

    return normal_scores


@as_function.register
def _(transformer: Ramps) -> OnMatrices:
    knots = transformer.knots_
    columns = np.repeat(np.arange(len(knots)), [len(each) - 1 for each in knots])
    starts = np.concatenate([each[:-1] for each in knots])
    widths = np.concatenate([np.diff(each) for each in knots])
    return lambda X: np.clip((X[:, columns] - starts) / widths, 0, 1) - 0.5


def in_turn(functions: list[OnMatrices]) -> OnMatrices:
    return lambda X: reduce(lambda made, function: function(made), functions, X)


def _are_codes(levels: np.ndarray) -> bool:
    return bool(((levels >= -1) & (levels <= len(levels)) & (levels % 1 == 0)).all())


def _looking_up(levels: list[np.ndarray], values: list[np.ndarray], unknown: Any) -> OnMatrices:
    """For a matrix of category codes from -1, each cell's value, from one table for all columns."""
    sizes = np.array([int(each.max()) + 3 for each in levels])  # with room for -1 and for unknown
    starts = np.cumsum(sizes) - sizes + 1
    table = np.empty((sizes.sum(), *values[0].shape[1:]), dtype=values[0].dtype)
    table[:] = unknown
    for start, own, of_own in zip(starts, levels, values, strict=True):
        table[start + own.astype(int)] = of_own

    def looked_up(X: np.ndarray) -> np.ndarray:
        is_code = (X >= -1) & (sizes - 2 > X) & (np.floor(X) == X)
        return table[np.where(is_code, X, sizes - 2).astype(int) + starts]

    return looked_up
