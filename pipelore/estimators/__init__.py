"""scikit-learn estimators whose `fit` is a Pipelore run.

base           the parameters, the run, saving and pickling
inputs         reads `y` and `test`, and joins `X` and `y` into the table of a task
label_scorers  scikit-learn's macro and micro averages, for several labels
classifier     `PipeloreClassifier`
regressor      `PipeloreRegressor`

Pickles of earlier releases name the two classes in this module.
"""

from pipelore.executor.workers.openmp import explaining_openmp

# Unpickling imports this module directly, and so skips the same check in `pipelore.__getattr__`.
with explaining_openmp():
    import lightgbm  # noqa: F401

from pipelore.estimators.classifier import PipeloreClassifier
from pipelore.estimators.regressor import PipeloreRegressor

__all__ = ["PipeloreClassifier", "PipeloreRegressor"]
