"""How code is followed: imports, variables, branches, loops and functions."""

import random
import sys

import pytest

from pipelore.tables.io.files import Upload
from tests.ingest.code.samples import IMPORTS, contents_of, read, reason, runnable

TWO = ["SVC(C=2.0)"]


@pytest.mark.parametrize(
    "code",
    [
        "from sklearn.svm import SVC as S\nS(C=2).fit(X, y)",
        "import sklearn.svm as s\ns.SVC(C=2).fit(X, y)",
        "import sklearn\nsklearn.svm.classes.SVC(C=2).fit(X, y)",
        "from sklearn import *\nsvm.SVC(C=2).fit(X, y)",
        "from sklearn.svm import *\nSVC(C=2).fit(X, y)",
        "try:\n  from sklearn.svm import SVC\nexcept ImportError:\n  SVC = None\nSVC(C=2)",
        "from sklearn.cross_validation import cross_val_score\ncross_val_score(SVC(C=2), X, y)",
    ],
)
def test_imports_are_followed(code):
    [contents] = contents_of(Upload("a.py", code.encode()))
    assert [each.description for each in contents.pipelines] == TWO


@pytest.mark.parametrize(
    "code",
    [
        "a = 4\nc = a / 2\nm = SVC(C=c)\nc = 9\nm.fit(X, y)",
        "p = dict(C=1)\np.update(C=3)\np['C'] -= 1\nSVC(**p).fit(X, y)",
        "base = {'C': 1}\nSVC(**{**base, 'C': 2}).fit(X, y)",
        "m = SVC(C=1)\nm.set_params(C=2)\nm.fit(X, y)",
        "m = SVC()\nm.C = 2\nm.fit(X, y)",
        "m = SVC()\nsetattr(m, 'C', 2)\nm.fit(X, y)",
        "from sklearn.base import clone\nm = SVC()\nclone(m).set_params(C=2).fit(X, y)",
        "def make(c=1, **more):\n  return SVC(C=c, **more)\nmake(2).fit(X, y)",
        "def make(c=2):\n  return SVC(C=c)",
        "def run(kind, settings):\n  kind(**settings).fit(X, y)\nrun(SVC, {'C': 2})",
        "class Config:\n  C = 2\nSVC(C=Config.C).fit(X, y)",
        "class T:\n  def __init__(self, c):\n    self.m = SVC(C=c)\n  def go(self):\n"
        "    self.m.fit(X, y)\nT(2).go()",
        "quick = False\nif quick:\n  c = 1\nelse:\n  c = 2\nSVC(C=c).fit(X, y)",
        "def main():\n  SVC(C=2).fit(X, y)\nif __name__ == '__main__':\n  main()",
        "c = 1\ndef tune():\n  global c\n  c = 2\ntune()\nSVC(C=c).fit(X, y)",
        "SVC(C=2, random_state=seed(), verbose=args.loud).fit(X, y)",
        "%%time\nprint 'fitting'\n!ls\nSVC(C=2).fit(X, y)",
    ],
)
def test_a_setting_is_followed_to_its_value(code):
    assert runnable(code) == TWO


@pytest.mark.parametrize(
    "code",
    [
        "for c in [2, 3]:\n  SVC(C=c).fit(X, y)",
        "for c in np.arange(2, 4):\n  m = SVC(C=c)\n  for a, b in folds.split(X):\n"
        "    m.fit(X[a], y[a])",
        "models = {f'c{c}': SVC(C=c) for c in range(2, 4)}\nfor n, m in models.items():\n"
        "  m.fit(X, y)",
        "models = []\nmodels.append(('a', SVC(C=2)))\nmodels += [('b', SVC(C=3))]\n"
        "for _, m in models:\n  m.fit(X, y)",
        "m = SVC(C=2)\nm.fit(X, y)\nm.set_params(C=3).fit(X, y)",
        "if args.small:\n  m = SVC(C=2)\nelse:\n  m = SVC(C=3)\nm.fit(X, y)",
        "def make(name):\n  if name == 'a':\n    return SVC(C=2)\n  return SVC(C=3)",
        "GridSearchCV(SVC(C=9), {'C': [2, 3]}).fit(X, y)",
        "GridSearchCV(make_pipeline(SVC()), [{'svc__C': [2]}, {'svc': [SVC(C=3)]}]).fit(X, y)",
    ],
)
def test_loops_branches_and_grids_give_each_model(code):
    assert runnable(code) == ["SVC(C=2.0)", "SVC(C=3.0)"]


@pytest.mark.parametrize(
    "code",
    [
        "SVC(C=load()).fit(X, y)",
        "SVC(**json.load(file)).fit(X, y)",
        "SVC(*settings).fit(X, y)",
        "p = {'C': 2}\np.update(study.best_params)\nSVC(C=p['C']).fit(X, y)",
        "p = {'C': 2}\np.pop(name)\nSVC(**p).fit(X, y)",
        "p = {'C': 2}\np[name] = 3\nSVC(**p).fit(X, y)",
        "p = {}\nif args.strong:\n  p['C'] = 2\nSVC(**p).fit(X, y)",
        "m = SVC()\nif args.strong:\n  m.set_params(C=2)\nm.fit(X, y)",
        "m = SVC()\nm.set_params(**best)\nm.fit(X, y)",
        "best = 1\nfor c in [2, 3]:\n  if score(c) > 0:\n    best = c\nSVC(C=best).fit(X, y)",
        "for c in [2, 3]:\n  if score(c) > 0:\n    break\nSVC(C=c).fit(X, y)",
        "c = 1\nwhile more():\n  c *= 2\nSVC(C=c).fit(X, y)",
        "c = 0\nfor n in range(100):\n  c += 1\nSVC(C=c).fit(X, y)",
        "c = 1\nc = (2 +\nSVC(C=c).fit(X, y)",
        "def make(c=1):\n  return SVC(C=c)\nmake(**loaded).fit(X, y)",
        "def objective(trial):\n  SVC(C=trial.suggest_float('C', 1, 2)).fit(X, y)",
        "from scipy.stats import uniform\n"
        "RandomizedSearchCV(SVC(), {'C': uniform(1, 2)}).fit(X, y)",
    ],
)
def test_an_unknown_setting_is_never_taken_for_the_default(code):
    assert "of SVC" in reason(code)


def test_a_model_of_the_users_own_class_is_reported():
    [skipped] = read("class Mine(SVC):\n  pass\nMine(C=2).fit(X, y)").skipped
    assert skipped.message == "Mine is a model of your own, which is never run or stored."


def test_it_says_where_each_thing_is():
    contents = read({"cell_type": "markdown", "source": "SVC()"}, "a = 1\nb = = 2\nSVC(C=f())")
    assert [each.place for each in contents.pipelines] == ["n.ipynb, cell 3, line 3"]
    assert [each.place for each in contents.skipped] == ["n.ipynb, cell 3, line 2"]


@pytest.mark.parametrize(
    ("code", "count", "remark"),
    [
        (
            "for c in range(1, 1000):\n  SVC(C=c).fit(X, y)",
            12,
            "Followed 12 of this loop's 999 rounds.",
        ),
        (
            "GridSearchCV(SVC(), {k: np.arange(1, 1001) for k in ('C', 'gamma', 'tol')}).fit(X, y)",
            16,
            "Took 16 of this search's 1,000,000,000 candidates.",
        ),
    ],
)
def test_long_loops_and_large_grids_are_sampled(code, count, remark):
    contents = read(code)
    assert len({each.pipeline for each in contents.pipelines}) == count
    assert [each.message for each in contents.skipped] == [remark]


@pytest.mark.parametrize(
    "start", ["from settings import *", "%run settings.py", "from .settings import make"]
)
def test_the_users_own_modules_are_read_and_not_imported(tmp_path, start):
    (tmp_path / "settings.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w')\nimport train\n"
        "C = 2\ndef make(kind):\n  return kind(C=C)"
    )
    (tmp_path / "train.py").write_text(f"{start}\n{IMPORTS}\nmake(SVC).fit(X, y)")
    _, train = contents_of(tmp_path)
    assert [each.description for each in train.pipelines] == TWO
    assert not (tmp_path / "ran").exists()
    assert not {"settings", "train"} & set(sys.modules)


@pytest.mark.parametrize(
    "code",
    [
        "from pyspark.ml.classification import LogisticRegression\nLogisticRegression().fit(df)",
        "from pyspark.ml.classification import *\nRandomForestClassifier().fit(df)",
        "class StandardScaler:\n  pass\nmake_pipeline(StandardScaler(), SVC()).fit(X, y)",
    ],
)
def test_a_namesake_is_not_taken_for_the_librarys_class(code):
    assert reason(code)


@pytest.mark.parametrize(
    "code",
    [
        "a = 9 ** 9 ** 9 ** 9",
        "a = [0] * 10**12 + list(range(10**12)) + list(np.arange(10**12)) + 'x' * 10**12",
        "a = '%999999999d' % 1 + '{:999999999}'.format(1) + f'{1:999999999}' + round(1, -10**9)",
        "a = 'x'\nfor c in 'abcdefghijklmnopqrstuvwxyz'.replace('', ' ').split() * 7:\n  a = a + a",
        "a = df.x\nfor c in ['a'] * 190:\n  a = a + a\ndf['z'] = a",
        "a = [1]\nfor c in ['a'] * 190:\n  a = [a, a]\nRidge(alpha=a).fit(X, y)",
        "a = []\na.append(a)\nPipeline(a).fit(X, y)\nRidge(alpha=a)",
        "def f(n):\n  return f(n) + f(n)\nf(1)",
        "r = ['a'] * 190\nfor a in r:\n for b in r:\n  for c in r:\n   d = 1",
        "a = " + "1 + " * 2_000 + "1",
    ],
    ids=range(10),
)
def test_code_that_would_take_forever_does_not(code):
    assert [e.description for e in read(code, "SVC(C=2)").pipelines if e.pipeline] == TWO


FORMS = """
    {0}; {0}[{1}]; {0}.x; [{0}, {1}]; ({0}, {1}); {{'C': {0}}}; {0} + {1}; {0} / {1}; 1; 's'; None
    SVC({0}); SVC(**{0}); Pipeline({0}); make_pipeline({0}, {1}); GridSearchCV({0}, {1})
    ColumnTransformer([('a', {0}, {1})]); StandardScaler(); lgb.train({0}, {1}); {0}.fit({1}, y)
    {0}.fit_transform({1}); {0}.set_params(a__b={1}); {0}.groupby({1}); {0}.transform({1})
    {0}.apply({1}); {0}.shift({1}); {0}.str.split({1}); {0}.rolling(3).mean(); np.log({0})
    np.hstack({0}); len({0}); {0} if {1} else m; lambda v: {0}; [{0} for a in {1}]
    {0}.drop({1}, axis=1); SVC().fit({0}, {1}); df.groupby('k').x; df.x; df[['x', 'w']]
"""


@pytest.mark.parametrize("seed", range(20))
def test_no_mix_of_statements_makes_it_fail(seed):
    draws, names = random.Random(seed), ["a", "b", "df", "X", "y", "m"]
    forms = [form.strip() for line in FORMS.strip().split("\n") for form in line.split(";")]

    def expression(depth):
        if not depth:
            return draws.choice(names)
        return draws.choice(forms).format(
            *(f"({expression(draws.randrange(depth))})" for _ in "ab")
        )

    targets = [*names, "df['z']", "df[a]", "a[b]", "m.C", "df.loc[a, b]"]
    lines = [f"{draws.choice(targets)} = {expression(4)}" for _ in range(80)]
    assert "SVC(C=7.0)" in [each.description for each in read(*lines, "SVC(C=7)").pipelines]
