"""A table as a user's frame holds it, and the steps from their estimator to our fitted copy."""

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of
from pipelore.pipelines.build import build, fit
from pipelore.pipelines.spec import PipelineSpec
from tests.samples import task_of

ROWS, TRAINED = 160, 120
_GOOD, _BAD = "fine great happy quick", "broken late rude slow"
_FILLER = "the parcel came on a monday and we opened it at home with our neighbours"


def orders(problem="binary"):
    """Each sort of column that Pipelore parses into something other than what the frame holds."""
    random = np.random.default_rng(0)
    is_good = random.random(ROWS) < 0.6
    reviews = [
        " ".join(
            [
                *random.choice((_GOOD if good else _BAD).split(), 2),
                *random.choice(_FILLER.split(), 6),
            ]
        )
        for good in is_good ^ (random.random(ROWS) < 0.15)
    ]
    frame = pd.DataFrame(
        {
            "order_id": random.permutation(ROWS) + 1_000,
            "price": np.exp(random.normal(3, 1, ROWS) + is_good),
            "Age": np.where(random.random(ROWS) < 0.1, np.nan, random.integers(18, 80, ROWS)),
            "store": random.choice([2, 10, 31], ROWS),
            "plan": pd.Series(random.choice(["basic", "plus", "pro"], ROWS), dtype=object).where(
                random.random(ROWS) > 0.1, np.nan
            ),
            "size": pd.Categorical(random.choice([1, 2, 10], ROWS)),
            "region": pd.Categorical(random.choice(["east", "north", "west"], ROWS)),
            "is_gift": random.random(ROWS) < 0.3,
            "member": random.choice(["No", "Yes"], ROWS),
            "ordered": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(random.integers(0, 300, ROWS), "D"),
            "shipped": 20240101 + 100 * random.integers(0, 12, ROWS) + random.integers(0, 28, ROWS),
            "currency": 7,
            "sku": [
                f"{'AB'[good ^ (n % 12 == 0)]}{n}X{n * 37 % 101}"
                for n, good in enumerate(is_good.tolist())
            ],
            "review": reviews,
        }
    )
    y = {
        "binary": np.where(is_good, "kept", "returned"),
        "numbered": is_good.astype(int),
        "multiclass": np.where(is_good, 5, random.choice([10, 20], ROWS)),
        "regression": frame["price"] * (1 + random.random(ROWS)),
    }
    return frame.assign(y=y[problem])


def spec_for(estimator, task=None, frame=None):
    record = translate(outline_of(estimator), task, frame)
    assert record.reason is None, record.reason
    return PipelineSpec(record.steps)


def fitted_on(spec, task, rows=slice(None), **given):
    """As a worker fits it: on the parsed columns and the numbered classes."""
    frame = task.with_spare([each.name for each in task.spare])
    built = build(spec, task.columns, task.problem, 0, spare=task.spare)
    return fit(built, frame.iloc[rows], task.truth.y[rows], **given), frame


def estimates(fitted, X):
    return fitted.predict_proba(X) if hasattr(fitted, "predict_proba") else fitted.predict(X)


def assert_runs_as_written(estimator, X, problem=None, *, tells_the_frame=True):
    table = orders(problem or ("binary" if is_classifier(estimator) else "regression"))
    task = task_of(table)
    spec = spec_for(estimator, task, X if tells_the_frame else None)
    assert spec.composition
    theirs = clone(estimator).fit(X.iloc[:TRAINED], table["y"].iloc[:TRAINED])
    ours, frame = fitted_on(spec, task, slice(TRAINED))
    new, parsed = X.iloc[TRAINED:], frame.iloc[TRAINED:]
    if task.classes:
        assert [task.classes[each] for each in ours.predict(parsed)] == list(theirs.predict(new))
    if hasattr(theirs, "predict_proba") or not task.classes:
        expected = estimates(theirs, new)
        assert np.ptp(expected, axis=0).min() > 0
        np.testing.assert_allclose(estimates(ours, parsed), expected, rtol=1e-6, atol=1e-9)
    return spec
