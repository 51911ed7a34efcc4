"""How often the metric that is read from a competition's description is its grader's.

The folder has a description for each row of `metrics.csv`, which names the graders.
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

from pipelore.descriptions.files import description_text
from pipelore.descriptions.reading import read_description

# Our metric for each grader, or None where we have none that puts models in the same order.
GRADERS = {
    "accuracy": "accuracy",
    "multi-class-classification-accuracy": "accuracy",
    "top-1-classification-error": "accuracy",
    "auc-roc": "roc_auc",
    "column-wise ROC AUC": "roc_auc",
    "mean-column-wise-roc-auc": "roc_auc",
    "multi-class-log-loss": "log_loss",
    "macro-f1-score": "f1",
    "micro-f1-score": "f1_micro",
    "matthews-correlation-coefficient": "mcc",
    "quadratic-weighted-kappa": "quadratic_kappa",
    "root_mean_squared_error": "rmse",
    "mean-column-wise-rmsle": "rmsle",
    "column-wise-spearman": "spearman",
    "average-haversine-distance": None,
    "dice-hausdorff-combo": None,
    "f0.5-score": None,
    "global-dice": None,
    "kendall-tau": None,
    "levenhstein-distance": None,
    "MAP@5": None,
    "mean-average-precision": None,
}
VERDICTS = RIGHT, HONEST, WRONG, NEEDLESS = "right", "honest none", "wrong", "needless none"


def verdict(read: str | None, expected: str | None) -> str:
    if read is None:
        return HONEST if expected is None else NEEDLESS
    return RIGHT if read == expected else WRONG


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with metrics.csv and the descriptions")
    folder = parser.parse_args().folder
    with (folder / "metrics.csv").open(newline="") as file:
        graders = {row["competition"]: row["metric"] for row in csv.DictReader(file)}
    counts: Counter[str] = Counter()
    for name, grader in graders.items():
        read = read_description(description_text(folder / f"{name}.md"))
        counts[found := verdict(read.metric, GRADERS[grader])] += 1
        if found != RIGHT:
            print(f"{found}: {name}, graded by {grader}. {read.reasons['metric']}")
    print(", ".join(f"{each}: {counts[each]}" for each in VERDICTS))
    good = counts[RIGHT] + counts[HONEST]
    print(f"Right or an honest none: {good} of {len(graders)} ({good / len(graders):.0%})")


if __name__ == "__main__":
    main()
