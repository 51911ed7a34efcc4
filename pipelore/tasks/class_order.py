"""Find the order of a target's classes, for a metric that counts how far apart two are."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

# Each from the lowest up. Words that are joined by a slash have the same rank.
_SCALES = (
    "none, very low, low, medium/mid/middle/moderate/normal, high, very high, critical/extreme",
    "none, minimal, mild/minor, moderate, severe/major, very severe, critical",
    "very poor/very bad, poor/bad, fair/average, good, very good, excellent",
    "very small, small, medium, large, very large",
    "very negative, negative, neutral, positive, very positive",
    "never, rarely, sometimes, often, always",
    "strongly disagree, disagree, neutral, agree, strongly agree",
    "very dissatisfied, dissatisfied, neutral, satisfied, very satisfied",
)
_NUMBER = r"(^-)?\d+(\.\d+)?"
_NUMBERED = re.compile(r"(-?\d+(?:\.\d+)?)\s*[^\w\s]+\s*[^\W\d]\D*")  # as in "1 - poor"


def ranks_of(labels: pd.Series) -> np.ndarray | None:
    """A number for each of these distinct labels that rises with it, or None if none is known."""
    if isinstance(labels.dtype, pd.CategoricalDtype) and labels.dtype.ordered:
        return labels.cat.codes.to_numpy()
    texts = [" ".join(str(each).lower().replace("_", " ").split()) for each in labels]
    numbers = pd.to_numeric(labels.astype(object), errors="coerce").dropna().tolist()
    for ranks in (numbers, _numbers_in(texts), *(_places_on(each, texts) for each in _SCALES)):
        if len(set(ranks)) == len(labels):
            return np.array(ranks)
    return None


def _numbers_in(texts: Sequence[str]) -> list[float]:
    """The numbers of labels such as "stage 2" or "1 - poor", but not "6 days" beside "2 weeks"."""
    is_alike = len({re.sub(_NUMBER, "0", each, count=1).removesuffix("s") for each in texts}) == 1
    if not (is_alike or all(_NUMBERED.fullmatch(each) for each in texts)):
        return []
    return [float(found[0]) for each in texts if (found := re.search(_NUMBER, each))]


def _places_on(scale: str, texts: Sequence[str]) -> list[int]:
    steps = enumerate(scale.split(", "))
    places = {word: place for place, words in steps for word in words.split("/")}
    return [places[each] for each in texts if each in places]
