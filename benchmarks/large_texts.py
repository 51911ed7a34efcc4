"""Time `pipelore run` on a made-up CSV file of 200,000 short texts, and test its model."""

import argparse
from string import ascii_lowercase

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss

from benchmarks.contest import make_encoders_ready
from benchmarks.large_table import run_and_predict

_TEST_ROWS, _WORDS = 10_000, 100_000


def made_up(rows: int, classes: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Texts of 5 to 20 words with Zipf's frequencies, and the true probability of each class."""
    random = np.random.default_rng(0)
    syllables = [first + vowel for first in ascii_lowercase for vowel in "aeiou"]
    lengths = np.sort(random.integers(2, 6, _WORDS))
    words = np.array(["".join(random.choice(syllables, length)) for length in lengths])
    frequencies, sizes = 1 / np.arange(3, _WORDS + 3), random.integers(5, 21, rows)
    drawn = random.choice(_WORDS, sizes.sum(), p=frequencies / frequencies.sum())
    ends = np.cumsum(sizes)
    effects = random.normal(0, 0.7, (_WORDS, classes))
    odds = np.exp(np.add.reduceat(effects[drawn], ends - sizes))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    texts = [" ".join(each) for each in np.split(words[drawn], ends[:-1])]
    labels = random.multinomial(1, probabilities).argmax(axis=1)
    return pd.DataFrame({"text": texts, "y": labels}), probabilities


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--classes", type=int, default=5)
    parser.add_argument("--budget", type=float, default=120)
    given = parser.parse_args()
    frame, truth = made_up(given.rows + _TEST_ROWS, given.classes)
    train, test = frame.iloc[: given.rows], frame.iloc[given.rows :]
    make_encoders_ready("text")
    usage, predicted = run_and_predict(train, test, given.budget)
    shares = np.tile(np.bincount(train["y"]) / len(train), (len(test), 1))
    ours, best, constant = (
        log_loss(test["y"], p) for p in (predicted, truth[given.rows :], shares)
    )
    print(usage.printed)
    print(
        f"{usage.seconds} s and {usage.megabytes} MB for {train['text'].nunique():,} distinct "
        f"texts; log loss {ours:.4f} on {len(test):,} new rows, against {best:.4f} for the true "
        f"probabilities and {constant:.4f} for the classes' shares"
    )


if __name__ == "__main__":
    main()
