"""Functions that a short script copies to derive features. Each is a brief form of a recipe."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder


def days(dates: pd.Series) -> pd.Series:
    return (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)


def moments(stamps: pd.Series) -> pd.Series:
    """From seconds since 1970, or from milliseconds."""
    return pd.to_datetime(stamps.mask(stamps > 1e11, stamps / 1000), unit="s", errors="coerce")


def shape(labels: pd.Series) -> pd.Series:
    """Each run of letters becomes `a`, and each digit `9`."""
    return labels.str[:40].replace([r"[^\x00-@\[-`{-\x7f]+", "[0-9]"], ["a", "9"], regex=True)


def duration(labels: pd.Series) -> pd.Series:
    """Reads 1:20.5 or 1h 20 as 80.5 or 80."""
    fields = labels.str.extract(r"(\d{1,4}) ?[:h] ?(\d+\.?\d*)(?::(\d+\.?\d*))?").astype(float)
    return 60 * fields[0] + fields[1] + fields[2].fillna(0) / 60


def bearing(*degrees: pd.Series) -> pd.Series:
    lat, lon, other_lat, other_lon = map(np.radians, degrees)
    east = np.sin(other_lon - lon) * np.cos(other_lat)
    south = np.sin(lat) * np.cos(other_lat) * np.cos(other_lon - lon)
    return np.degrees(np.arctan2(east, np.cos(lat) * np.sin(other_lat) - south))


def kilometres(*degrees: pd.Series) -> pd.Series:
    """The haversine distance, from the latitude and longitude of each of two points."""
    lat, lon, other_lat, other_lon = map(np.radians, degrees)
    across = np.cos(lat) * np.cos(other_lat) * np.sin((other_lon - lon) / 2) ** 2
    return 2 * 6371 * np.arcsin(np.sqrt(np.sin((other_lat - lat) / 2) ** 2 + across))


def by(X: pd.DataFrame, seen: pd.DataFrame, keys: list[str], values: Any, how: str) -> pd.Series:
    """For each row, a statistic of `values` over the `seen` rows with the same `keys`."""
    found = seen[keys].assign(found_=values).groupby(keys, dropna=False, as_index=False).agg(how)
    return X[keys].merge(found, how="left")["found_"].set_axis(X.index).astype(float)


def share(X: pd.DataFrame, seen: pd.DataFrame, keys: list[str]) -> pd.Series:
    return by(X, seen, keys, 1 / len(seen), "sum").fillna(0)


def target_mean(X: pd.DataFrame, seen: pd.DataFrame, keys: list[str], y: pd.Series) -> pd.Series:
    """The smoothed mean of `y`, less its overall mean."""
    return (by(X, seen, keys, y - y.mean(), "sum") / (by(X, seen, keys, y, "count") + 8)).fillna(0)


def effects(X: pd.DataFrame, seen: pd.DataFrame, keys: list[str], y: pd.Series) -> np.ndarray:
    """The joint effect of `keys` on `y`, by ridge regression."""
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge(8, fit_intercept=False))
    return model.fit(seen[keys], y - y.mean()).predict(X[keys])


def word_effects(texts: pd.Series, seen: pd.Series, y: pd.Series) -> np.ndarray:
    """The effect of a text's words on `y`, by ridge regression."""
    words = TfidfVectorizer(use_idf=False, token_pattern=r"[^\W_]+")
    return (
        make_pipeline(words, Ridge(2, fit_intercept=False)).fit(seen, y - y.mean()).predict(texts)
    )


def strength(X: pd.DataFrame, seen: pd.DataFrame, sides: list[str], y: pd.Series) -> np.ndarray:
    """The effect on `y` of one side against the other, as in a Bradley-Terry model."""
    codes = OneHotEncoder(handle_unknown="ignore").fit(seen[sides].to_numpy().reshape(-1, 1))
    old, new = ([codes.transform(rows[[s]].to_numpy()) for s in sides] for rows in (seen, X))
    return Ridge(2, fit_intercept=False).fit(old[0] - old[1], y - y.mean()).predict(new[0] - new[1])


def sparseness(X: pd.DataFrame, seen: pd.DataFrame, place: list[str], count: int) -> np.ndarray:
    """The mean distance from the nearest `seen` rows."""
    index = NearestNeighbors().fit(points := seen[place].dropna())
    distances, _ = index.kneighbors(X[place].fillna(0), min(count, len(points)))
    return np.where(X[place].notna().all(axis=1), distances.mean(axis=1), np.nan)


def nearby(X: pd.DataFrame, seen: pd.DataFrame, place: list[str], values: Any, count: int) -> Any:
    """The mean of `values` over the nearest `seen` rows."""
    usable = seen[place].notna().all(axis=1) & values.notna()
    model = KNeighborsRegressor(min(count, usable.sum())).fit(seen[place][usable], values[usable])
    return np.where(X[place].notna().all(axis=1), model.predict(X[place].fillna(0)), np.nan)
