"""Results in the form that `--json` and the API both return. Fields are only ever added.

`tasks` describes a task, `recommendations` the advice for it, and `runs` a finished run.
"""

from pipelore.documents.recommendations import (
    Recommendations,
    of_recommendations,
    of_recommendations_for,
)
from pipelore.documents.runs import RunResult, Score, of_run, of_scores
from pipelore.documents.tasks import Profile, of_profile

# Pickled estimators of version 0.1.0 look for `Score` here.
__all__ = [
    "Profile",
    "Recommendations",
    "RunResult",
    "Score",
    "of_profile",
    "of_recommendations",
    "of_recommendations_for",
    "of_run",
    "of_scores",
]
