"""scikit-learn's transformers, sized to the rows at hand and fitted on a sample of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn import cluster, decomposition, ensemble, feature_selection, linear_model
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import RBFSampler
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler, scale
from sklearn.random_projection import GaussianRandomProjection

from pipelore.pipelines.parts.learner import as_columns, numbered
from pipelore.pipelines.sklearn_versions import linear_quantiles

_MOST_ROWS = 3_000
_MOST_ROWS_IN_PAIRS = 1_000

Transform = Callable[[np.ndarray], np.ndarray]


class Sample(NamedTuple):
    X: np.ndarray
    y: np.ndarray  # classes numbered from zero, or values
    classify: bool
    seed: int

    @property
    def targets(self) -> np.ndarray:
        return scale(as_columns(self.y, self.classify))

    def at_most(self, components: int) -> int:
        """Limit `components` to the rank of the centred rows."""
        return max(1, min(components, int(np.linalg.matrix_rank(self.X - self.X.mean(axis=0)))))

    def columns(self, percent: int) -> int:
        return max(1, self.X.shape[1] * percent // 100)


@dataclass(repr=False, eq=False)
class Sampled(TransformerMixin, BaseEstimator):
    """Transforms by the function that `make` fits on a sample. What `size` counts is up to it."""

    make: Callable[[Sample, int], Transform]
    size: int
    classify: bool
    seed: int = 0

    def fit(self, X: np.ndarray, y: Any) -> Self:
        rows = np.random.RandomState(self.seed).permutation(len(X))[:_MOST_ROWS]
        y = np.asarray(y)[rows]
        y = numbered(y, self.classify)
        self.function_ = self.make(Sample(X[rows], y, self.classify, self.seed), self.size)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.function_(X).reshape(len(X), -1)


def regression_imputer(sample: Sample, _: int) -> Transform:
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer

    imputer = IterativeImputer(
        linear_model.Ridge(),
        max_iter=3,
        n_nearest_features=10,
        initial_strategy="median",
        skip_complete=True,
        add_indicator=True,
        keep_empty_features=True,
        random_state=sample.seed,
    )
    return imputer.fit(sample.X).transform


def agglomeration(sample: Sample, columns: int) -> Transform:
    if sample.X.shape[1] < 2:
        return np.asarray
    merged = min(columns, sample.columns(75))
    return cluster.FeatureAgglomeration(merged).fit(sample.X).transform


def neighbourhood_analysis(sample: Sample, components: int) -> Transform:
    X, y = sample.X[:_MOST_ROWS_IN_PAIRS], sample.y[:_MOST_ROWS_IN_PAIRS]
    analysis = NeighborhoodComponentsAnalysis(
        min(sample.at_most(components), len(X)), init="pca", max_iter=15, random_state=sample.seed
    )
    return make_pipeline(analysis, StandardScaler()).fit(X, y).transform


def quantile_bins(sample: Sample, count: int) -> Transform:
    binner = KBinsDiscretizer(count, encode="onehot-dense", **linear_quantiles())
    return binner.fit(sample.X).transform


def independent_analysis(sample: Sample, components: int) -> Transform:
    analysis = decomposition.FastICA(sample.at_most(components), tol=0.01, random_state=sample.seed)
    return analysis.fit(sample.X).transform


def partial_least_squares(sample: Sample, components: int) -> Transform:
    return PLSRegression(sample.at_most(components)).fit(sample.X, sample.targets).transform


def discriminant_analysis(sample: Sample, components: int) -> Transform:
    count = min(components, sample.X.shape[1], sample.y.max())
    return LinearDiscriminantAnalysis(n_components=count).fit(sample.X, sample.y).transform


def random_projection(sample: Sample, components: int) -> Transform:
    return GaussianRandomProjection(components, random_state=sample.seed).fit(sample.X).transform


def fourier_map(sample: Sample, components: int) -> Transform:
    sampler = RBFSampler(gamma="scale", n_components=components, random_state=sample.seed)
    return sampler.fit(sample.X).transform


def k_means(sample: Sample, clusters: int) -> Transform:
    means = cluster.KMeans(min(clusters, len(sample.X)), random_state=sample.seed)
    return make_pipeline(means, StandardScaler()).fit(sample.X).transform


def gaussian_mixture(sample: Sample, clusters: int) -> Transform:
    mixture = GaussianMixture(
        min(clusters, len(sample.X)),
        covariance_type="diag",
        reg_covar=0.05,
        random_state=sample.seed,
    )
    return mixture.fit(sample.X).predict_proba


def random_trees(sample: Sample, trees: int) -> Transform:
    embedding = ensemble.RandomTreesEmbedding(
        trees, max_depth=3, min_samples_leaf=5, sparse_output=False, random_state=sample.seed
    )
    return embedding.fit(sample.X).transform


def isolation_forest(sample: Sample, trees: int) -> Transform:
    forest = ensemble.IsolationForest(n_estimators=trees, random_state=sample.seed)
    return forest.fit(sample.X).decision_function


def by_mutual_information(sample: Sample, percent: int) -> Transform:
    information = (
        feature_selection.mutual_info_classif
        if sample.classify
        else feature_selection.mutual_info_regression
    )
    selector = feature_selection.SelectKBest(
        partial(information, random_state=sample.seed), k=sample.columns(percent)
    )
    return selector.fit(sample.X, sample.y).transform


def by_lasso(sample: Sample, percent: int) -> Transform:
    selector = feature_selection.SelectFromModel(
        linear_model.Lasso(alpha=0.01, tol=0.01),
        threshold=-np.inf,
        max_features=sample.columns(percent),
    )
    return selector.fit(sample.X, sample.targets).transform


def by_elimination(sample: Sample, percent: int) -> Transform:
    if sample.X.shape[1] < 2:
        return np.asarray
    selector = feature_selection.RFE(
        linear_model.Ridge(alpha=10.0), n_features_to_select=sample.columns(percent), step=0.1
    )
    return selector.fit(sample.X, sample.targets).transform
