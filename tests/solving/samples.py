"""Made-up competitions, with the answers that their folders lack."""

import io
import zipfile

import pandas as pd

from tests.samples import customers

DESCRIPTION = "# Renewals\n\n## Evaluation\n\nSubmissions are evaluated on {}.\n"


def competition(folder, metric="area under the ROC curve", *, is_several=False):
    """Writes the folder, and returns the answers in the sample's order."""
    rows = customers("regression" if is_several else "binary", 260).drop(columns="joined")
    rows.insert(0, "id", [f"c{number:04}" for number in range(len(rows))])
    targets = ["y", "cost"] if is_several else ["y"]
    if is_several:
        rows["cost"] = 20 - 3 * rows["spend"] - 3 * (rows["plan"] == "plus")
    else:
        rows["y"] = (rows["y"] == "yes").astype(int)
    train, test = rows[:200], rows[200:]
    folder.mkdir()
    train.to_csv(folder / "train.csv", index=False)
    test.drop(columns=targets).to_csv(folder / "test.csv", index=False)
    answers = test[["id", *targets]].sample(frac=1, random_state=0).reset_index(drop=True)
    answers.assign(**dict.fromkeys(targets, 0.5)).to_csv(
        folder / "sample_submission.csv", index=False
    )
    (folder / "description.md").write_text(DESCRIPTION.format(metric))
    return answers


def agreement(submission, answers):
    """The lowest correlation of a target with its answers, in a file with the right ids."""
    made = pd.read_csv(submission)
    assert (list(made), made["id"].tolist()) == (list(answers), answers["id"].tolist())
    return min(made[name].corr(answers[name]) for name in answers.columns[1:])


def zipped(folder):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder))
    return packed.getvalue()
