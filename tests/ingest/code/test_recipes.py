import pytest

from tests.ingest.code.samples import loans, read

FIT = "SVC().fit(X, df.bad)"
SORTED = "df = df.sort_values(['k', 'when'])\n"
HAVERSINE = """
def km(a, b, c, d):
    a, b, c, d = map(np.radians, (a, b, c, d))
    h = np.sin((c - a) / 2) ** 2 + np.cos(a) * np.cos(c) * np.sin((d - b) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(h))
df['r'] = km(df.from_lat, df.from_lon, df.to_lat, df.to_lon)
"""


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("df['r'] = df.a / df.b", "a / b"),
        ("df.loc[:, 'r'] = 100 * df['a'].div(df['b'].fillna(0) + 1e-6)", "a / b"),
        ("df['r'] = np.log1p(df.a / (df.b + 1))", "a / b"),
        ("df = df.assign(r=lambda d: d.a - d.b)", "a - b"),
        ("df['r'] = df.apply(lambda row: abs(row['a'] - row['b']), axis=1)", "|a - b|"),
        ("for d in [df, test]:\n  d['r'] = d.a + d.b + 1", "a + b"),
        ("def add(d):\n  d['r'] = d.a * d.b * d.c\n  return d", "a * b * c"),
        ("df['r'] = df[['a', 'b', 'c']].sum(axis=1)", "total of a, b and c"),
        ("df['r'] = df[['a', 'b']].max(axis=1)", "greatest of a and b"),
        ("df['r'] = df[['a', 'b']].isna().sum(axis=1)", "number missing of a and b"),
        ("df['r'] = df.a / (df.b + df.c)", "a / (b + c)"),
        ("df['r'] = pd.to_datetime(df.d).dt.dayofweek", "weekday of d"),
        ("df['r'] = df.d.apply(lambda v: v.hour)", "hour of d"),
        ("df['r'] = (pd.to_datetime(df.e) - pd.to_datetime(df.s)).dt.days", "days from s to e"),
        ("df['r'] = df.groupby('k')['a'].transform('mean')", "mean a by k"),
        ("df['r'] = df.a / df.groupby('k').a.transform(np.mean)", "a over its mean by k"),
        ("df['r'] = df.groupby('k').a.transform(lambda v: v - v.mean())", "a less its mean by k"),
        ("df['r'] = df.k.map(df.k.value_counts())", "rows with the same k"),
        ("df['r'] = df.groupby(['k', 'j']).a.transform('count')", "rows with the same k and j"),
        (
            "df = df.merge(df.groupby('k').agg(r=('a', 'std')), on='k')",
            "standard deviation of a by k",
        ),
        ("df['r'] = df.k + '_' + df.j.astype(str)", "mean bad by k and j"),
        ("df['r'] = df.t.str.split('/').str[1]", "second part of t"),
        ("df['r'] = df.t.str.split(',', expand=True)[0]", "first item of t"),
        (r"df['r'] = df.t.str.extract(r' ([A-Za-z]+)\.', expand=False)", "abbreviation in t"),
        (
            "df['r'] = df.t.map(lambda v: v.split(',')[1].split('.')[0].strip())",
            "abbreviation in t",
        ),
        (r"df['r'] = df.t.str.extract(r'(\d+)').astype(float)", "first number in t"),
        ("df['r'] = df.t.apply(len)", "length of t"),
        ("df['r'] = [len(v.split()) for v in df.t]", "number of words in t"),
        (SORTED + "df['r'] = df.groupby('k').a.shift(1)", "previous a of k by when"),
        (
            SORTED + "df['r'] = df.groupby('k').a.diff()",
            "change in a since the last row of k by when",
        ),
        (SORTED + "df['r'] = df.groupby('k').cumcount()", "earlier rows of k by when"),
        (
            SORTED + "df['r'] = df.groupby('k').a.transform(lambda v: v.shift().rolling(7).mean())",
            "mean a in the last 7 rows of k by when",
        ),
        (HAVERSINE, "km from (from_lat, from_lon) to (to_lat, to_lon)"),
    ],
)
def test_a_derived_column_gets_its_recipe(code, name):
    contents = read(code, FIT)
    assert [(each.column, each.name) for each in contents.features] == [("r", name)]
    assert contents.skipped == []


@pytest.mark.parametrize(
    ("code", "recipe"),
    [
        ("df['r'] = df.groupby('k').bad.transform('mean')", "target_mean"),
        ("df['r'] = df.k.map(df.groupby('k')['bad'].mean().to_dict())", "target_mean"),
        (SORTED + "df['r'] = df.groupby('k').bad.rolling(3).mean()", "entity_target"),
    ],
)
def test_a_mean_of_the_target_gets_a_recipe_that_leaves_each_row_out(code, recipe):
    [feature] = read(code, FIT).features
    assert feature.recipe == recipe
    assert "bad" not in feature.columns


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("df['r'] = df.bad / df.a", "would leak"),
        ("t = np.log(df.bad)\ndf['r'] = df.a * t", "would leak"),
        ("df['r'] = df.groupby('bad').a.transform('mean')", "would leak"),
        ("df['r'] = df.bad - df.groupby('k').bad.transform('mean')", "would leak"),
        ("df['r'] = 0\ndf.loc[df.bad == 1, 'r'] = 1", "would leak"),
        ("df['r'] = np.log(df.a)", "only recodes"),
        ("df['r'] = df.a + 2 * df.b", "matches no recipe"),
        ("df['r'] = df.d.dt.day", "matches no recipe"),
        ("df['r'] = df.groupby('k').a.shift(1)", "matches no recipe"),
        (SORTED + "df['r'] = df.groupby('k').a.shift(-1)", "matches no recipe"),
    ],
)
def test_any_other_column_is_skipped_with_its_reason(code, words):
    contents = read(code, FIT)
    assert contents.features == []
    assert [words in each.message for each in contents.skipped] == [True]


def test_the_tables_kinds_decide_what_an_operation_is():
    code = (
        "df['a'] = df.closed - df.opened\ndf['b'] = df.city / df.debt\ndf['c'] = df.debt / df.age"
    )
    contents = read(code, FIT, table=loans(), budget=0)
    assert [each.name for each in contents.features] == ["days from opened to closed"]
    assert [each.message for each in contents.skipped] == [
        "The column 'b' matches no recipe.",
        "The column 'c' reads 'age', which the task lacks.",
    ]
