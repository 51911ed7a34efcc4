import pytest

from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.operators import preparation as p
from pipelore.pipelines.operators.embeddings import image_embeddings
from pipelore.pipelines.operators.models import catboost, lightgbm, linear
from pipelore.pipelines.spec import PipelineSpec
from pipelore.pipelines.summaries import summary_of


@pytest.mark.parametrize(
    ("steps", "problem", "summary"),
    [
        (REFERENCE.steps, "binary", "LightGBM"),
        (REFERENCE.enriched.steps, "binary", "LightGBM, with derived features"),
        (
            (p.target_means(fewest_levels=64), lightgbm(leaves=6, linear_leaves=True)),
            "binary",
            "LightGBM, shallow, with linear leaves after target encoding",
        ),
        ((catboost(depth=8, symmetric=False),), "binary", "CatBoost, deep, with asymmetric trees"),
        ((p.impute(), linear()), "regression", "ridge regression after imputation"),
        (
            (image_embeddings(encoder="dinov2_224"), linear()),
            "multiclass",
            "logistic regression after image embeddings (encoder dinov2_224)",
        ),
    ],
)
def test_a_summary_has_words_in_place_of_numbers(steps, problem, summary):
    assert summary_of(PipelineSpec(steps), problem, {"categorical", "image"}) == summary
