import pytest
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.source_text import imports_of, source_of
from tests.pipelines.compositions.samples import orders, spec_for
from tests.pipelines.compositions.test_building import AS_WRITTEN
from tests.samples import task_of

TASKS = {
    False: task_of(orders("regression")),
    True: task_of(orders().assign(y=lambda t: t.y == "returned")),
}


def evaluated(spec):
    names = {}
    exec("\n".join(imports_of(spec)), names)
    return eval(source_of(spec), names)


@pytest.mark.parametrize("name", [name for name in AS_WRITTEN if "weighted" not in name])
def test_the_text_makes_the_estimator_that_it_was_written_from(name):
    estimator, frame = AS_WRITTEN[name]
    task = TASKS[estimator.__sklearn_tags__().estimator_type == "classifier"]
    spec = spec_for(estimator, task, frame)
    assert spec_for(evaluated(spec), task, frame) == spec


def test_a_users_text_stays_a_literal():
    name = "'), print('x\n\\"
    spec = spec_for(make_pipeline(make_column_transformer(("passthrough", [name])), SVC()))
    assert evaluated(spec)[0].transformers[0][2] == [name]


def test_a_library_step_is_written_alone_and_our_own_is_not():
    spec = spec_for(MLPClassifier((8,), alpha=2))
    assert source_of(spec) == "MLPClassifier(alpha=2.0, hidden_layer_sizes=(8,))"
    assert source_of(REFERENCE) is None
