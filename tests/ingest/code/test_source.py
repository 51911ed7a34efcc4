"""From the command line to the graph, and on to the next run."""

import gzip
from pathlib import Path

import pytest

from pipelore.features.feature import Feature
from pipelore.kg.location import open_store
from pipelore.metalearn.features.recommender import FeatureRecommender
from tests.ingest.code.samples import IMPORTS, loans, notebook

WORK = """
df["burden"] = df.debt / (df.wages + df.rent + df.tips)
df["idle"] = df.noise * df.tips
df["peek"] = df.groupby("client").bad.transform("mean")
X = StandardScaler().fit_transform(df.drop(columns="bad"))
LogisticRegression(C=0.5).fit(X, y)
SVC(C=chosen()).fit(X, y)
"""
BURDEN = "debt / (total of wages, rent and tips)"
GRAPH = "--graph g.db --no-starter"


@pytest.fixture
def work(pipelore):
    Path("work.ipynb").write_text(notebook(IMPORTS, WORK), "utf-8")
    loans().to_csv("loans.csv", index=False)


def test_without_a_table_pipelines_are_suggested_and_can_be_forgotten(pipelore, work):
    reply = pipelore(f"ingest code work.ipynb --source mine {GRAPH}")
    assert reply.status == 0
    assert "work.ipynb: target bad" in reply.out
    assert f"cell 2, line 1      burden, as {BURDEN}" in reply.out
    assert "cell 2, line 6      SVC. The setting C of SVC is only known" in reply.out
    assert "1 pipeline, of which 1 can run here" in reply.out
    assert pipelore(f"ingest code work.ipynb --json {GRAPH}").json["pipelines"] == 0
    with open_store("g.db") as store:
        assert [each.is_suggested for each in store.pipelines() if each.source == "mine"] == [True]
    assert pipelore("forget --source mine --graph g.db").status == 0
    with open_store("g.db") as store:
        assert not [each for each in store.pipelines() if each.source == "mine"]


def test_a_dry_run_writes_nothing(pipelore, work):
    report = pipelore(f"ingest code . --table loans.csv --dry-run --json {GRAPH}").json
    assert (report["runnable"], report["cannot_run"][0]["count"]) == (1, 1)
    assert not Path("g.db").exists()


@pytest.mark.slow
def test_what_helped_is_where_the_next_run_starts(pipelore, work, monkeypatch):
    report = pipelore(f"ingest code work.ipynb --table loans.csv --source mine --json {GRAPH}").json
    helped = {each["column"]: each["helped"] for each in report["code"][0]["features"]}
    assert helped == {"burden": True, "idle": False, "peek": False}
    [comparison] = report["comparisons"]
    assert comparison["reference"] > 0.8
    assert comparison["pipelines"][0]["pipeline"] == report["code"][0]["pipelines"][0]["pipeline"]
    assert comparison["pipelines"][0]["score"] > 0.8

    loans(seed=1).rename(columns=str.upper).to_csv("later.csv", index=False)
    advice = pipelore(f"recommend later.csv --target BAD --json {GRAPH}").json
    assert advice["features"][0]["name"].lower() == BURDEN
    assert advice["features"][0]["evidence"][0]["same_columns"]
    run = pipelore(f"run later.csv --target BAD --trials 6 --only linear --json {GRAPH}").json
    assert BURDEN in [each["name"].lower() for each in run["features"]]

    # On the same rows, what the ingestion measured must not choose.
    asked = []
    written = FeatureRecommender.written
    monkeypatch.setattr(FeatureRecommender, "written", lambda own: asked.append(written(own)) or ())
    for table in ("loans.csv", "later.csv"):
        pipelore(f"recommend {table} --target bad {GRAPH}")
    assert Feature("product", ("noise", "tips")) in asked[0]
    assert Feature("product", ("NOISE", "TIPS")) not in asked[1]

    pipelore("forget --source mine --graph g.db")
    with open_store("g.db") as store:
        assert [each.source for each in store.screenings()] == ["run"]


def test_no_literal_and_no_output_reaches_the_graph_or_the_report(pipelore):
    output = {"output_type": "stream", "text": "SVC(C=123)  hunter2"}
    code = """
        token = "hunter2"
        df["r"] = (df.city == "hunter2") * df.debt
        df["s"] = df.debt.fillna(777123) / df.wages
        make_pipeline(SimpleImputer(strategy="constant", fill_value=token), SVC())
        make_pipeline(OneHotEncoder(categories=[[token]]), SVC())
        make_pipeline(TfidfVectorizer(stop_words=[token]), SVC())
        make_pipeline(TfidfVectorizer(vocabulary={token: 0}), SVC())
        LogisticRegression(class_weight={token: 2})
        LGBMClassifier(machines=token)
        make_pipeline(StandardScaler(), Ridge(), memory=token)
        MyClassifier(key=token).fit(X, y)
    """
    cell = {"cell_type": "code", "source": "1", "outputs": [output]}
    Path("work.ipynb").write_text(notebook(IMPORTS, code, cell), "utf-8")
    reply = pipelore(f"ingest code work.ipynb --json {GRAPH}")
    assert reply.json["runnable"] == 1
    assert pipelore("export all.jsonl.gz --graph g.db").status == 0
    stored = gzip.decompress(Path("all.jsonl.gz").read_bytes()).decode()
    assert "Ridge" in stored
    for secret in ("hunter2", "777123", "C=123"):
        assert secret not in stored + reply.out + reply.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target bad", "--target is for --table"),
        ("--group client", "--group is for --table"),
        ("--table loans.csv --target bda", "Did you mean 'bad'?"),
        ("--table loans.csv --budget -1", "The budget must be"),
    ],
)
def test_a_mistake_writes_nothing(pipelore, work, options, message):
    reply = pipelore(f"ingest code work.ipynb {options} {GRAPH}")
    assert (reply.status, message in reply.err) == (2, True)
    assert not Path("g.db").exists()
