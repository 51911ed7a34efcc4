"""category_encoders, which is optional."""

from functools import partial

from pipelore.pipelines.operators.libraries.entry import Library

_encoders = partial(
    Library("category_encoders", "category-encoders").listing,
    stage="encode",
    seconds=0.05,
    reads="categories",
    shape="frame",
    handles_missing=True,
)

CLASSES = (
    *_encoders("", "OneHotEncoder OrdinalEncoder CountEncoder RankHotEncoder MultiHotEncoder"),
    *_encoders("", "BaseNEncoder", presets=("BinaryEncoder",)),
    *_encoders("", "GrayEncoder"),
    *_encoders("", "HashingEncoder", fixed={"max_process": 1}),
    *_encoders("", "SumEncoder HelmertEncoder BackwardDifferenceEncoder PolynomialEncoder"),
    *_encoders(
        "",
        "TargetEncoder CatBoostEncoder LeaveOneOutEncoder MEstimateEncoder JamesSteinEncoder "
        "QuantileEncoder SummaryEncoder CountTargetEncoder",
    ),
    *_encoders("", "GLMMEncoder", seconds=2.0),
    *_encoders("", "WOEEncoder", problems=("binary",)),
    *_encoders("wrapper", "PolynomialWrapper NestedCVWrapper", wraps=True),
)
