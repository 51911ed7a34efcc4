"""Check and score a competition's submission, with none of Pipelore's code."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_log_error

AUC, LOG_LOSS, ACCURACY = "ROC AUC", "multiclass log loss", "accuracy"
MEDALS = "gold", "silver", "bronze"
LINES = *MEDALS, "median"

_LEAST_PROBABILITY = 1e-15  # Kaggle clips at this
_SUM_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Listed:
    """A competition as `index.csv` lists it."""

    folder: Path
    targets: list[str]
    metric: str
    lines: dict[str, float]  # none where there are no answers

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def sample(self) -> pd.DataFrame:
        [file] = self.folder.glob("*submission.csv")
        return _as_text(file)

    def faults(self, file: Path) -> Iterator[str]:
        """What a grader would refuse in the submission."""
        if not file.exists():
            yield "there is no file"
            return
        with file.open(newline="", encoding="utf-8") as opened:
            header, *rows = list(csv.reader(opened)) or [[]]
        if header != list(self.sample) or any(len(row) != len(header) for row in rows):
            yield "its columns are not the sample's"
            return
        if [row[0] for row in rows] != self.sample.iloc[:, 0].tolist():
            yield "its ids are not the sample's"
        cells = pd.DataFrame(rows, columns=header).iloc[:, 1:]
        if self.metric == ACCURACY:
            train = _as_text(self.folder / "train.csv")
            if not all(cells[name].isin(train[name]).all() for name in cells):
                yield "a label is not one of the training table's"
            return
        numbers = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)
        if not np.isfinite(numbers).all():
            yield "a cell is not a finite number"
        elif (numbers < 0).any():  # the other metrics are of probabilities or of logarithms
            yield "a number is negative"
        elif self.metric in (AUC, LOG_LOSS) and (numbers > 1).any():
            yield "a probability is above 1"
        elif self.metric == LOG_LOSS and (abs(numbers.sum(axis=1) - 1) > _SUM_TOLERANCE).any():
            yield "a row's probabilities do not add up to 1"

    def score(self, file: Path) -> float:
        """Read the answers, which nothing else may do, and score a valid submission."""
        id, *columns = self.sample
        given = _as_text(file).set_index(id).astype(float)
        answers = _as_text(self._answers_file()).set_index(id).loc[given.index]
        if self.metric == AUC:
            return float(roc_auc_score(answers[columns[0]].astype(float), given[columns[0]]))
        if self.metric == LOG_LOSS:
            [target] = self.targets
            is_named = target in answers  # or else each class has a column of ones and zeros
            labels = answers[target] if is_named else answers[columns].astype(float).idxmax(axis=1)
            clipped = given[sorted(columns)].clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
            shares = clipped.div(clipped.sum(axis=1), axis=0)
            return float(log_loss(labels, shares, labels=sorted(columns)))
        if "RMSLE" not in self.metric:
            raise ValueError(f"There is no grader for {self.metric}.")
        errors = [root_mean_squared_log_error(answers[c].astype(float), given[c]) for c in columns]
        return float(np.mean(errors))

    def reaches(self, score: float, line: str) -> bool:
        """As in MLE-bench, a tie wins a medal, but is not above the median."""
        lead = (score - self.lines[line]) * (1 if self.metric == AUC else -1)
        return lead >= 0 if line in MEDALS else lead > 0

    def _answers_file(self) -> Path:
        root = self.folder.with_name("answers")
        [file] = [*root.glob(f"{self.name}*.csv"), *root.glob(f"{self.name}/*.csv")]
        return file


def listed_in(root: Path) -> list[Listed]:
    """Those with answers come first."""
    index = pd.read_csv(root / "index.csv").to_dict("records")
    listed = [
        Listed(
            root / row["name"],
            row["target"].split("|"),
            row["metric"],
            {line: row[line] for line in LINES if pd.notna(row[line])},
        )
        for row in index
    ]
    return sorted(listed, key=lambda each: not each.lines)


def _as_text(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype=object, keep_default_na=False)
