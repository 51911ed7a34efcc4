from pipelore.kg.starter import starter_model
from pipelore.metalearn.data.meta_dataset import read_meta_dataset
from pipelore.metalearn.evaluation.policies import Policies
from tests.samples import regression_pipelines, solved

A, B, C, D, E = regression_pipelines(5)


def test_the_baselines_on_a_graph_that_can_be_checked_by_eye(store):
    common, odd = [1.0, 1.1, 2.0, 2.0, 2.0], [2.0, 2.0, 1.0, 2.0, 1.5]
    store.write(solved({"a": common, "b": common, "c": odd, "new": [5, 4, 3, 2, None]}))
    [*known, new], pipelines, _ = read_meta_dataset(store)
    policies = Policies(known, pipelines, starter_model())
    assert list(policies.single_best(new)) == [A, B, C, D]
    assert list(policies.portfolio(new)) == [A, C, B, D]
