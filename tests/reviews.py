"""A made-up table of reviews, whose target follows from one word of the text and from a number."""

import numpy as np
import pandas as pd

PRAISE, INDIFFERENCE, BLAME = ("superb", "lovely"), ("passable", "ordinary"), ("dreadful", "broken")
_FILLER = "the a parcel came on monday and it was in box with my order of two blue cups"


def reviews(problem="binary", rows=240, seed=0):
    random = np.random.default_rng(seed)
    moods = random.integers(0, 3, rows) if problem != "binary" else 2 * random.integers(0, 2, rows)
    verdicts = [random.choice((BLAME, INDIFFERENCE, PRAISE)[mood]) for mood in moods]
    words = _FILLER.split()
    texts = [" ".join(random.permutation([*random.choice(words, 8), v])) for v in verdicts]
    price = random.normal(size=rows)
    values = 10 + 2 * moods + price + 0.2 * random.normal(size=rows)
    return pd.DataFrame(
        {
            "review": texts,
            "price": np.where(random.random(rows) < 0.05, np.nan, price),
            "shop": random.choice(["north", "south", "web"], rows),
            "y": values if problem == "regression" else np.array(["bad", "fair", "good"])[moods],
        }
    )
