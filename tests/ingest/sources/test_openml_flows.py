import json

from sklearn.compose import ColumnTransformer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pipelore.ingest.sources.openml.client import Flow
from pipelore.ingest.sources.openml.flows import outline_of_flow
from pipelore.ingest.translate.estimators import translate
from pipelore.ingest.translate.from_objects import outline_of


def serialised(sort, value):
    return {"oml-python:serialized_object": sort, "value": value}


def reference(key, **more):
    return serialised("component_reference", {"key": key, "step_name": key, **more})


def flow(number, name, components=None, **defaults):
    texts = {setting: json.dumps(value) for setting, value in defaults.items()}
    return Flow(number, f"sklearn.old.module.{name}", texts, components or {})


def test_a_flow_with_branches_and_members_is_the_pipeline_that_it_was_made_from():
    encoder = flow(3, "OneHotEncoder", dtype=serialised("type", "np.float64"), sparse=False)
    branches = flow(
        2,
        "ColumnTransformer",
        {"labels": encoder, "numbers": flow(4, "StandardScaler")},
        transformers=[reference("numbers", argument_1=[]), reference("labels", argument_1=[])],
    )
    tree = {"base_estimator": flow(6, "DecisionTreeClassifier", max_depth=None)}
    model = flow(5, "AdaBoostClassifier", tree, base_estimator=reference("base_estimator"))
    whole = flow(1, "Pipeline", {"b": model, "a": branches}, steps=[reference("a"), reference("b")])
    chosen = [reference("numbers", argument_1=[False, True]), reference("labels", argument_1=[0])]
    setup = {2: {"transformers": json.dumps(chosen)}, 6: {"max_depth": "2"}}

    columns = [
        ("numbers", StandardScaler(), [1]),
        ("labels", OneHotEncoder(sparse_output=False), [0]),
    ]
    boosted = AdaBoostClassifier(DecisionTreeClassifier(max_depth=2))
    original = Pipeline([("a", ColumnTransformer(columns)), ("b", boosted)])
    record = translate(outline_of_flow(whole, setup))
    assert record.reason is None
    assert record == translate(outline_of(original))
