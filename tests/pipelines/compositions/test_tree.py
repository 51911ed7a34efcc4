"""Compositions in a graph, and in a snapshot that someone has edited."""

import gzip
import subprocess
import sys

import msgspec
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pipelore.errors import PipeloreError
from pipelore.kg.location import open_store
from pipelore.kg.pipeline_records import operator_records, pipeline_record
from pipelore.kg.records import Batch
from pipelore.kg.snapshot import export_graph, read_snapshot, write_snapshot
from pipelore.pipelines.build import build
from pipelore.pipelines.registry import can_run, is_registered
from pipelore.pipelines.source_text import source_of
from pipelore.pipelines.spec import PipelineSpec
from tests.pipelines.compositions.samples import orders, spec_for
from tests.samples import task_of

TASK = task_of(orders())
BRANCHES = (TfidfVectorizer(ngram_range=(1, 2)), "review"), (FunctionTransformer(), ["price"])
SPEC = spec_for(
    make_pipeline(
        make_column_transformer(*BRANCHES), LogisticRegression(class_weight={"returned": 3})
    ),
    TASK,
)
RECORDS = [pipeline_record(SPEC)]
BATCH = Batch(operators=operator_records(RECORDS), pipelines=RECORDS)


def edited(tmp_path, old, new):
    write_snapshot(BATCH, path := tmp_path / "shared.jsonl.gz")
    text = gzip.decompress(path.read_bytes()).decode()
    assert old in text
    path.write_bytes(gzip.compress(text.replace(old, new).encode()))
    return PipelineSpec(read_snapshot(path).pipelines[0].steps)


def test_it_comes_back_from_a_graph_and_its_snapshot_with_no_label(graph_location, tmp_path):
    with open_store(graph_location) as store:
        store.write(BATCH)
        export_graph(store, path := tmp_path / "graph.jsonl.gz")
    [record] = read_snapshot(path).pipelines
    assert PipelineSpec(record.steps) == SPEC
    assert PipelineSpec(record.steps).id == SPEC.id == "6083497045fcba84"
    assert b"returned" not in gzip.decompress(path.read_bytes())


def test_weights_for_two_classes_suit_no_other_problem():
    assert [can_run(SPEC, each) for each in ("binary", "multiclass", "regression")] == [1, 0, 0]


FUNCTION, RANGE = '"name":"FunctionTransformer"', '"ngram_range":[1,2]'


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (FUNCTION, '"name":"subprocess.Popen"'),
        (FUNCTION, '"name":"sklearn.preprocessing.FunctionTransformer"'),
        (FUNCTION, FUNCTION + ',"settings":{"func":"eval"}'),
        (FUNCTION, FUNCTION + ',"settings":{"func":"numpy.load"}'),
        (FUNCTION, FUNCTION + ',"settings":{"func":"log","kw_args":{"out":"a.txt"}}'),
        (FUNCTION, FUNCTION + ',"parts":[{"setting":"func","estimator":{"name":"SVC"}}]'),
        (RANGE, '"input":"filename"'),
        (RANGE, '"tokenizer":"os.system"'),
        (RANGE, '"x=print(1),y":1'),
        ('"name":"Pipeline"', '"name":"Pipeline","settings":{"memory":"cache"}'),
        ('"name":"Pipeline"', '"name":"Pipeline","settings":{"steps":[["a","b"]]}'),
        ('"columns":["price"]', '"columns":{"type":"selector","include":["os.sep"]}'),
        ('"name":"LogisticRegression"', '"name":"KFold"'),
        ('"revision":1', '"revision":2'),
    ],
)
def test_an_edited_snapshot_can_name_only_allowed_classes_and_settings(tmp_path, old, new):
    spec = edited(tmp_path, old, new)
    assert not is_registered(spec)
    assert source_of(spec) is None
    assert pipeline_record(spec).description
    with pytest.raises(PipeloreError, match="cannot run"):
        build(spec, TASK.columns, "binary", 0)


def test_an_edit_within_the_rules_runs(tmp_path):
    spec = edited(tmp_path, RANGE, '"min_df":3')
    assert build(spec, TASK.columns, "binary", 0)[-1].learner[0].transformers[0][1].min_df == 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (RANGE, '"ngram_range":' + "[" * 50 + "]" * 50),
        (
            FUNCTION,
            '"name":"RFE","parts":[{"setting":"estimator","estimator":{' * 20
            + FUNCTION
            + "}}]" * 20,
        ),
    ],
    ids=["setting", "estimator"],
)
def test_an_endless_tree_is_refused_as_it_is_read(tmp_path, old, new):
    with pytest.raises(PipeloreError, match="more than 12 deep"):
        edited(tmp_path, old, new)


def test_checking_describing_and_writing_one_imports_no_library():
    program = """
import sys, msgspec
from pipelore.pipelines import registry, source_text, spec
pipeline = msgspec.json.decode(sys.stdin.read(), type=spec.PipelineSpec)
assert registry.can_run(pipeline, "binary") and source_text.source_of(pipeline)
print(registry.describe(pipeline), {"sklearn", "pandas"} & sys.modules.keys())
"""
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=msgspec.json.encode(SPEC)
    )
    assert printed.strip() == b"LogisticRegression after TfidfVectorizer, FunctionTransformer set()"
