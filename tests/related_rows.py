"""Made-up tables whose rows are not independent."""

import numpy as np
import pandas as pd


def visits(problem="binary", entities=70, effect=2.0, first=0, seed=0):
    """Eight visits of each person. Much of `y` is the person's own, which no feature explains."""
    people, random = np.random.default_rng(99), np.random.default_rng(seed)
    person = np.repeat(np.arange(first, first + entities), 8)
    own, heights = people.normal(size=1_000), people.normal(170, 10, 1_000).round(2)
    dose = random.normal(size=len(person))
    signal = dose + effect * own[person] + 0.5 * random.normal(size=len(person))
    targets = {
        "binary": signal > 0,
        "multiclass": np.digitize(signal, [-1, 1]),
        "regression": signal,
    }
    who = [f"p{each}" for each in person]
    return pd.DataFrame(
        {"who": who, "height": heights[person], "dose": dose, "y": targets[problem]}
    )


def daily_sales(days=400, trend=0.0, walk=3.0, seed=0):
    random = np.random.default_rng(seed)
    price, level = random.uniform(5, 15, days), np.cumsum(random.normal(trend, walk, days))
    return pd.DataFrame(
        {
            "when": pd.date_range("2021-01-01", periods=days),
            "price": price,
            "y": 500 + level - 2 * price + random.normal(size=days),
        }
    )
