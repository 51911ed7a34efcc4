import pytest

from pipelore.errors import PipeloreError
from pipelore.pipelines import operators as operator_package
from pipelore.pipelines.catalog import REFERENCE, catalog
from pipelore.pipelines.operators import preparation
from pipelore.pipelines.operators.models import huber, lightgbm, linear
from pipelore.pipelines.operators.operator import operator
from pipelore.pipelines.registry import algorithms, built_in, can_run, describe
from pipelore.pipelines.spec import PipelineSpec, Step


def spec(*steps):
    return PipelineSpec(steps)


def test_an_id_follows_from_resolved_parameters():
    assert spec(lightgbm()).id == spec(lightgbm(leaves=31)).id != spec(lightgbm(leaves=32)).id
    assert spec(lightgbm(penalty=2)).id == spec(lightgbm(penalty=2.0)).id
    assert spec(Step("linear", 2, {})).id != spec(linear()).id


def test_the_references_id_is_the_one_that_stored_graphs_hold():
    assert REFERENCE.id == "2b9ebb07dbda17d0"


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"leafs": 3}, "Did you mean 'leaf'"),
        ({"leaves": "3"}, "must be a int"),
        ({"rate": float("nan")}, "must be a float"),
    ],
)
def test_a_wrong_parameter_is_refused(parameters, message):
    with pytest.raises(PipeloreError, match=message):
        lightgbm(**parameters)


@pytest.mark.parametrize(
    "pipeline",
    [
        spec(),
        spec(Step("os.system", 1, {})),
        spec(Step("linear", 2, {})),
        spec(Step("lightgbm", 1, {"leaves": 3})),
        spec(preparation.impute()),
        spec(linear(), lightgbm()),
        spec(huber()),
    ],
)
def test_only_registered_steps_that_suit_the_problem_can_run(pipeline):
    assert not can_run(pipeline, "binary")


def test_a_description_leaves_out_idle_steps():
    pipeline = spec(preparation.date_parts(), preparation.one_hot(), lightgbm(leaves=4))
    assert describe(pipeline, {"numeric"}) == "LightGBM (leaves 4)"
    assert describe(pipeline, {"date"}) == "LightGBM (leaves 4) after date parts"


def test_a_plug_in_joins_the_catalog_for_its_problems(unruly):
    assert "unruly" in algorithms()
    assert catalog("binary")[-1].steps[-1] == unruly()
    assert all(pipeline.steps[-1] != unruly() for pipeline in catalog("regression"))


@pytest.mark.parametrize("make", [lambda _, *, layers=(8, 8): None, lambda _, *, layers: None])
def test_a_parameter_needs_a_default_that_can_be_stored(make):
    with pytest.raises(PipeloreError, match=r"layers .* needs a default"):
        operator("model", "a network")(make)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"sise": (1, 2)}, "Did you mean 'size'"),
        ({"size": (1, "2")}, "not '2'"),
        ({"size": ()}, "is empty"),
    ],
)
def test_a_range_must_fit_its_parameter(ranges, message):
    with pytest.raises(PipeloreError, match=message):
        operator("model", "a network", ranges=ranges)(lambda _, *, size=1: None)


def test_a_new_module_of_operators_is_found(tmp_path, monkeypatch):
    (tmp_path / "novelties.py").write_text(
        "from pipelore.pipelines.operators.operator import operator\n"
        "@operator('generate', 'new features')\n"
        "def novel(context): ...\n"
    )
    monkeypatch.setattr(operator_package, "__path__", [*operator_package.__path__, str(tmp_path)])
    assert built_in.__wrapped__().keys() == {*built_in(), "novel"}
