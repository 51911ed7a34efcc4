"""Write notebooks, and read them without a graph."""

import json
import textwrap

import numpy as np
import pandas as pd

from pipelore.ingest.code.contents import CodeContents
from pipelore.ingest.code.source import CodeOptions, code_source
from pipelore.tables.io.files import Upload

IMPORTS = """
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
df = pd.read_csv("loans.csv")
X, y = df.drop(columns="bad"), df["bad"]
"""


def notebook(*cells, **more):
    stored = [
        {"cell_type": "code", "source": textwrap.dedent(cell).strip("\n").splitlines(keepends=True)}
        if isinstance(cell, str)
        else cell
        for cell in cells
    ]
    return json.dumps({"cells": stored, "metadata": {}, "nbformat": 4, **more}, ensure_ascii=False)


def items_of(files, **options):
    return [
        item for part in code_source(files, CodeOptions(**options)).parts for item in part.read()
    ]


def contents_of(*files, **options):
    return [each for each in items_of(files, **options) if isinstance(each, CodeContents)]


def read(*cells, **options):
    """What a notebook holds whose first cell has the usual imports."""
    [contents] = contents_of(Upload("n.ipynb", notebook(IMPORTS, *cells).encode()), **options)
    return contents


def runnable(*cells, **options):
    contents = read(*cells, **options)
    assert [each.reason for each in contents.pipelines if each.reason] == []
    return [each.description for each in contents.pipelines]


def reason(*cells, **options):
    [pipeline] = read(*cells, **options).pipelines
    assert pipeline.pipeline is None
    return pipeline.reason


def loans(rows=600, seed=0):
    """A loan goes bad where the debt is large beside the total of three incomes."""
    random = np.random.default_rng(seed)
    names = "wages", "rent", "tips", "debt", "noise"
    table = pd.DataFrame({name: np.exp(random.normal(size=rows)).round(3) for name in names})
    burden = np.log(table.debt / (table.wages + table.rent + table.tips))
    return table.assign(
        city=random.choice(["Oslo", "Lima", "Pune", "Cork"], rows),
        client=random.choice([f"c{n}" for n in range(60)], rows),
        opened=pd.Timestamp("2023") + pd.to_timedelta(random.integers(0, 9_000, rows), "h"),
        closed=pd.Timestamp("2025") + pd.to_timedelta(random.integers(0, 9_000, rows), "h"),
        bad=(burden + random.normal(0, 0.1, rows) > burden.median()).astype(int),
    )
