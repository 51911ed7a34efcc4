from typing import get_args

import pytest

from pipelore.pipelines.catalog import REFERENCE, catalog
from pipelore.pipelines.mutations import Diagnosis, corrections
from pipelore.pipelines.operators.libraries.lookup import library_classes
from pipelore.pipelines.registry import can_run, describe, operators
from pipelore.pipelines.spec import PipelineSpec

PLAIN = {name: each for name, each in library_classes().items() if each.is_step}


@pytest.mark.parametrize("diagnosis", get_args(Diagnosis))
@pytest.mark.parametrize("problem", ["binary", "regression"])
def test_a_corrected_pipeline_is_another_that_can_run(problem, diagnosis):
    plain = [PipelineSpec((operators()[name](),)) for name in PLAIN]
    pipelines = [*catalog(problem), *(each for each in plain if can_run(each, problem))]
    pairs = [(each, fixed) for each in pipelines for _, fixed in corrections(each, diagnosis)]
    assert len(pairs) > len(pipelines) / 2
    assert all(can_run(fixed, problem) and fixed.id != each.id for each, fixed in pairs)


def test_a_plain_model_is_given_only_settings_that_its_class_has():
    for name, plain in PLAIN.items():
        for diagnosis in get_args(Diagnosis) if plain.stage == "model" else ():
            for _, fixed in corrections(PipelineSpec((operators()[name](),)), diagnosis):
                assert fixed.steps[-1].parameters.keys() <= plain.defaults().keys(), name


def test_the_corrections_of_an_overfit():
    found = {name: describe(each, ["numeric"]) for name, each in corrections(REFERENCE, "overfit")}
    assert found == {
        "overfit: a smaller model": "LightGBM (rate 0.1, leaves 11, leaf 40)",
        "overfit: a stronger penalty": "LightGBM (rate 0.1, penalty 6)",
        "overfit: fewer columns": "LightGBM (rate 0.1) after the most relevant columns",
    }
