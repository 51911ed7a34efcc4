"""feature-engine, which is optional. Its `DatetimeOrdinal` is left out, as it cannot be cloned."""

from functools import partial

from pipelore.pipelines.operators.libraries.entry import Library

_listing = partial(Library("feature_engine", "feature-engine").listing, shape="frame")

CLASSES = (
    *_listing(
        "imputation",
        "MeanMedianImputer ArbitraryNumberImputer EndTailImputer",
        "clean",
        handles_missing=True,
    ),
    *_listing(
        "imputation", "CategoricalImputer", "clean", reads="categories", handles_missing=True
    ),
    *_listing("imputation", "RandomSampleImputer", "clean", reads="any", handles_missing=True),
    *_listing("imputation", "AddMissingIndicator", "generate", reads="any", handles_missing=True),
    *_listing("outliers", "Winsorizer ArbitraryOutlierCapper", "clean"),
    *_listing("preprocessing", "MatchCategories MatchVariables", "clean", reads="any"),
    *_listing(
        "encoding",
        "OneHotEncoder OrdinalEncoder CountFrequencyEncoder MeanEncoder DecisionTreeEncoder "
        "RareLabelEncoder StringSimilarityEncoder",
        "encode",
        reads="categories",
    ),
    *_listing("encoding", "WoEEncoder", "encode", reads="categories", problems=("binary",)),
    *_listing(
        "discretisation",
        "EqualFrequencyDiscretiser EqualWidthDiscretiser GeometricWidthDiscretiser "
        "ArbitraryDiscretiser DecisionTreeDiscretiser",
        "transform",
    ),
    *_listing(
        "transformation", "LogCpTransformer YeoJohnsonTransformer ArcSinhTransformer", "transform"
    ),
    *_listing(
        "transformation",
        "LogTransformer BoxCoxTransformer PowerTransformer ReciprocalTransformer ArcsinTransformer",
        "transform",
        reads="counts",
    ),
    *_listing("scaling", "MeanNormalizationScaler", "transform"),
    *_listing("wrappers", "SklearnTransformerWrapper", "transform", reads="any", wraps=True),
    *_listing("creation", "CyclicalFeatures GeoDistanceFeatures", "generate"),
    *_listing("creation", "DecisionTreeFeatures", "generate", seconds=2.0),
    # pandas calls the method that `func` names, whichever it is.
    *_listing(
        "creation",
        "MathFeatures",
        "generate",
        words={"func": "sum|prod|mean|median|min|max|std|var|sem|skew|kurt|count"},
    ),
    *_listing(
        "creation",
        "RelativeFeatures",
        "generate",
        words={"func": "add|sub|mul|div|truediv|floordiv|mod|pow"},
    ),
    *_listing("datetime", "DatetimeFeatures DatetimeSubtraction", "expand", reads="dates"),
    *_listing("text", "TextFeatures", "expand", seconds=0.1, reads="text"),
    *_listing(
        "selection",
        "DropFeatures DropConstantFeatures DropDuplicateFeatures",
        "select",
        reads="any",
    ),
    *_listing(
        "selection",
        "DropCorrelatedFeatures SmartCorrelatedSelection DropHighPSIFeatures MRMR "
        "SelectByTargetMeanPerformance",
        "select",
        seconds=0.2,
    ),
    *_listing("selection", "SelectByInformationValue", "select", problems=("binary",)),
    *_listing(
        "selection",
        "SelectByShuffling SelectBySingleFeaturePerformance RecursiveFeatureAddition "
        "RecursiveFeatureElimination ProbeFeatureSelection",
        "select",
        seconds=0.5,
        wraps=True,
    ),
)
