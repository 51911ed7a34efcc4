"""scikit-learn's transformers, and the containers, splitters and kernels that go with them."""

from functools import partial

from pipelore.pipelines.operators.libraries.allowed.sklearn_models import SKLEARN

_listing = SKLEARN.listing
_encoder = partial(
    _listing, "preprocessing", stage="encode", reads="categories", handles_missing=True
)
_KEEP_EMPTY = {"keep_empty_features": True}
_NEW_AS_MINUS_ONE = {"handle_unknown": "use_encoded_value", "unknown_value": -1}

_IMPUTERS = (
    *_listing(
        "impute", "SimpleImputer", "clean", handles_missing=True, fixed_in_a_step=_KEEP_EMPTY
    ),
    *_listing(
        "impute",
        "KNNImputer",
        "clean",
        handles_missing=True,
        quadratic=True,
        fixed_in_a_step=_KEEP_EMPTY,
    ),
    *_listing(
        "impute",
        "IterativeImputer",
        "clean",
        seconds=0.2,
        handles_missing=True,
        fixed_in_a_step=_KEEP_EMPTY,
        enabled_by="sklearn.experimental.enable_iterative_imputer",
    ),
    *_listing("impute", "MissingIndicator", "generate", reads="any", handles_missing=True),
)

_ENCODERS = (
    *_encoder("OrdinalEncoder", fixed_in_a_step=_NEW_AS_MINUS_ONE),
    *_encoder("OneHotEncoder", is_dense=False),
    *_encoder("TargetEncoder"),
    *_listing(
        "feature_extraction.text",
        "CountVectorizer TfidfVectorizer HashingVectorizer",
        "expand",
        seconds=0.1,
        reads="text",
        shape="column",
        is_dense=False,
    ),
    *_listing(
        "feature_extraction.text", "TfidfTransformer", "transform", reads="counts", is_dense=False
    ),
)

_SCALERS = (
    *_listing(
        "preprocessing",
        "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler QuantileTransformer "
        "PowerTransformer",
        "transform",
        handles_missing=True,
    ),
    *_listing("preprocessing", "Normalizer SplineTransformer Binarizer", "transform"),
    *_listing("preprocessing", "KBinsDiscretizer", "transform", is_dense=False),
    *_listing(
        "preprocessing", "FunctionTransformer", "transform", reads="any", handles_missing=True
    ),
)

_PROJECTIONS = (
    *_listing("decomposition", "PCA TruncatedSVD IncrementalPCA", "transform"),
    *_listing("decomposition", "FastICA FactorAnalysis", "transform", seconds=0.05),
    *_listing(
        "decomposition",
        "SparsePCA MiniBatchSparsePCA DictionaryLearning MiniBatchDictionaryLearning",
        "transform",
        seconds=1.0,
    ),
    *_listing("decomposition", "KernelPCA", "transform", seconds=0.2, quadratic=True),
    *_listing(
        "decomposition",
        "NMF MiniBatchNMF LatentDirichletAllocation",
        "transform",
        seconds=0.3,
        reads="counts",
    ),
    *_listing("random_projection", "GaussianRandomProjection SparseRandomProjection", "transform"),
    *_listing(
        "manifold", "Isomap LocallyLinearEmbedding", "transform", seconds=0.4, quadratic=True
    ),
    *_listing(
        "neighbors", "NeighborhoodComponentsAnalysis", "transform", seconds=1.0, quadratic=True
    ),
    *_listing("cluster", "FeatureAgglomeration", "transform"),
    *_listing("neural_network", "BernoulliRBM", "transform", seconds=0.2),
)

_GENERATORS = (
    *_listing("preprocessing", "PolynomialFeatures", "generate", seconds=0.1),
    *_listing("cluster", "KMeans MiniBatchKMeans BisectingKMeans Birch", "generate", seconds=0.05),
    *_listing("kernel_approximation", "Nystroem RBFSampler PolynomialCountSketch", "generate"),
    *_listing(
        "kernel_approximation", "AdditiveChi2Sampler SkewedChi2Sampler", "generate", reads="counts"
    ),
    *_listing("ensemble", "RandomTreesEmbedding", "generate", seconds=0.15, is_dense=False),
    *_listing(
        "neighbors",
        "KNeighborsTransformer RadiusNeighborsTransformer",
        "generate",
        quadratic=True,
        is_dense=False,
    ),
)

_SELECTORS = (
    *_listing(
        "feature_selection",
        "SelectKBest SelectFpr SelectFdr SelectFwe GenericUnivariateSelect",
        "select",
    ),
    *_listing("feature_selection", "VarianceThreshold", "select", handles_missing=True),
    *_listing("feature_selection", "SelectPercentile", "select", ranges={"percentile": (75, 60)}),
    *_listing(
        "feature_selection",
        "SelectFromModel RFE RFECV SequentialFeatureSelector",
        "select",
        seconds=0.3,
        wraps=True,
    ),
)

_CONTAINERS = (
    *_listing("pipeline", "Pipeline FeatureUnion", "transform", role="container", wraps=True),
    *_listing("compose", "ColumnTransformer", "transform", role="container", wraps=True),
)

_ARGUMENTS = (
    *_listing(
        "model_selection",
        "KFold StratifiedKFold RepeatedKFold RepeatedStratifiedKFold ShuffleSplit "
        "StratifiedShuffleSplit TimeSeriesSplit",
        "transform",
        role="argument",
    ),
    *_listing(
        "gaussian_process.kernels",
        "RBF Matern RationalQuadratic ExpSineSquared DotProduct ConstantKernel WhiteKernel "
        "Sum Product Exponentiation",
        "transform",
        role="argument",
    ),
)

CLASSES = (
    *_IMPUTERS,
    *_ENCODERS,
    *_SCALERS,
    *_PROJECTIONS,
    *_GENERATORS,
    *_SELECTORS,
    *_CONTAINERS,
    *_ARGUMENTS,
)
