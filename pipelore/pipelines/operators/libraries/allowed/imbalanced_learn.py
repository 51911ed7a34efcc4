"""imbalanced-learn, which is optional. Its `Pipeline` resamples only the rows that it fits."""

from functools import partial

from pipelore.pipelines.operators.libraries.entry import Library
from pipelore.pipelines.operators.operator import CLASSIFICATION

_IMBLEARN = Library("imblearn", "imbalanced-learn")
_resamplers = partial(
    _IMBLEARN.listing, stage="resample", role="resampler", problems=CLASSIFICATION, seconds=0.03
)
_ensembles = partial(_IMBLEARN.models, "ensemble", problems=CLASSIFICATION)

CLASSES = (
    *_resamplers("over_sampling", "RandomOverSampler SMOTENC", reads="any"),
    *_resamplers("over_sampling", "SMOTEN", reads="categories"),
    *_resamplers("over_sampling", "SMOTE ADASYN BorderlineSMOTE KMeansSMOTE"),
    *_resamplers("over_sampling", "SVMSMOTE", quadratic=True),
    *_resamplers("under_sampling", "RandomUnderSampler", reads="any"),
    *_resamplers(
        "under_sampling",
        "NearMiss TomekLinks EditedNearestNeighbours RepeatedEditedNearestNeighbours AllKNN "
        "NeighbourhoodCleaningRule OneSidedSelection",
        quadratic=True,
    ),
    *_resamplers(
        "under_sampling",
        "CondensedNearestNeighbour ClusterCentroids InstanceHardnessThreshold",
        seconds=1.0,
    ),
    *_resamplers("combine", "SMOTEENN SMOTETomek", quadratic=True),
    *_ensembles("BalancedRandomForestClassifier BalancedBaggingClassifier", "random_forest", 0.4),
    *_ensembles("RUSBoostClassifier", "adaboost", 0.3),
    *_ensembles("EasyEnsembleClassifier", "adaboost", 1.5),
    *_IMBLEARN.listing("pipeline", "Pipeline", "transform", role="container", wraps=True),
)
