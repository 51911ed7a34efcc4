"""Small competitions, as folders or zips, and submissions to them without a fitted model."""

import io
import zipfile

import numpy as np
import pandas as pd

from pipelore.competitions.competition import CompetitionOptions
from pipelore.competitions.reading import read_competition
from pipelore.competitions.submission import Predicted, write_submission
from pipelore.tables.table import read_cells
from pipelore.tasks.task_set import read_tasks

TRAINING_ROWS = 24


def shop(**columns):
    """24 training rows and 4 test rows. Each of `columns` repeats its values over the first."""
    rows = pd.DataFrame({"id": range(1, 29), "size": np.arange(28) * 7 % 11 + 0.5})
    rows["town"] = np.resize(["Bree", "Dale", "Esgaroth"], 28)
    train = rows[:TRAINING_ROWS].assign(
        **{name: np.resize(np.array(own, dtype=object), 24) for name, own in columns.items()}
    )
    return train, rows[TRAINING_ROWS:].reset_index(drop=True)


def usual(labels=(0, 1, 0), shown=0, says=None, **others):
    """The files of a competition for `sold`. `others` are more columns of the training table."""
    train, test = shop(sold=labels, **others)
    files = {"train.csv": train, "test.csv": test}
    files["sample_submission.csv"] = test[["id"]].assign(sold=shown)
    return files | ({"description.md": scored_by(says)} if says else {})


def scored_by(metric):
    return f"# Shops\n\n## Evaluation\n\nSubmissions are evaluated on {metric}.\n"


def as_bytes(content):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    return content.encode() if isinstance(content, str) else content


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return stream.getvalue()


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def read(tmp_path, files, **given):
    folder = written(tmp_path / "shops", files)
    return read_competition(folder, tmp_path / "workspace", CompetitionOptions(**given))


def tables_of(competition):
    prepared = competition.require_prepared()
    return read_cells(prepared.train), read_cells(prepared.test)


def tasks_of(competition):
    prepared = competition.require_prepared()
    return read_tasks(prepared.train, prepared.options).tasks


def reason(competition, point):
    [found] = [each for each in competition.reasons if each.point == point]
    return found


def submitted(competition, tmp_path):
    """The lines of a submission that gives test row n class n with 0.7, or the value n + 0.25."""
    rows, predictions = np.arange(len(tables_of(competition)[1])), {}
    for task in tasks_of(competition):
        if count := len(task.classes):
            chances = np.where(np.eye(count)[rows % count], 0.7, 0.3 / (count - 1))
            labels = [task.classes[row % count] for row in rows]
            predictions[task.target] = Predicted(labels, task.classes, chances)
        else:
            predictions[task.target] = Predicted(rows + 0.25)
    write_submission(competition.prepared.submission, predictions, tmp_path / "submission.csv")
    return (tmp_path / "submission.csv").read_text().splitlines()


def numbers_in(line):
    return [float(cell) for cell in line.split(",")[1:]]
