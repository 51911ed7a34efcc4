"""The manual's links, options and examples, read from its pages. The examples get a small table."""

import logging
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest

from tests.released.surface import current

ROOT = Path(__file__).parents[2]
PAGES = {
    page: page.read_text("utf-8")
    for pattern in ("README.md", "CONTRIBUTING.md", "CHANGELOG.md", "data/*.md", "docs/**/*.md")
    for page in sorted(ROOT.glob(pattern))
}
MANUAL = "\n".join(
    text for page, text in PAGES.items() if page.name not in ("benchmarks.md", "CHANGELOG.md")
)
OPTION = r"(?<![\w-])--[a-z][a-z-]*"


def examples(name, language):
    """A page's code in one language, with two trials in place of each time budget."""
    code = "".join(re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / "docs" / name], re.DOTALL))
    return re.sub(r"budget([ =])\d+", r"trials\g<1>2", code)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.fixture
def loans(pipelore):
    Path("data").mkdir()
    table = pd.read_csv(ROOT / "data" / "lending_club.csv").sample(600, random_state=0)
    table.to_csv("data/lending_club.csv", index=False)


@pytest.fixture
def follow(pipelore, loans):
    """Runs the `pipelore` commands of a page, and returns their replies."""

    def commands_of(name):
        replies = []
        for command in re.findall(r"^pipelore (.*)", examples(name, "sh"), re.MULTILINE):
            replies.append(pipelore(command))
            assert replies[-1].status == 0, (command, replies[-1].err)
        return replies

    return commands_of


def test_every_link_leads_somewhere():
    links = [
        (page, *link)
        for page, text in PAGES.items()
        for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text)
    ]
    assert len(links) > 50
    for page, file, anchor in links:
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), (page.name, file)
        assert not anchor or anchor in anchors(target), (page.name, file, anchor)


def test_every_path_in_the_repository_that_the_manual_names_exists():
    paths = re.findall(r"`((?:pipelore|tests|scripts|docs)/[\w./-]*)", MANUAL)
    assert "pipelore/service.py" in paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_manual_has_every_option_and_no_other():
    real = {o for line in current() if line.startswith("command") for o in re.findall(OPTION, line)}
    assert set(re.findall(OPTION, re.sub(r"pip install [^`\n]*", "", MANUAL))) == real


@pytest.mark.slow
def test_the_tutorial_can_be_followed(follow):
    assert follow("tutorial.md")[-1].out.startswith("Confirmed")
    assert pd.read_csv("predictions.csv").columns.tolist() == ["Class", "bad", "good"]


@pytest.mark.slow
def test_a_model_can_be_used_and_exported_as_described(follow):
    follow("how-to/use-a-model.md")
    assert pd.read_parquet("predictions.parquet").columns.tolist() == ["funded_amnt", "prediction"]
    [exported] = re.findall(r"^python .*", examples("how-to/use-a-model.md", "sh"), re.MULTILINE)
    subprocess.run(exported.replace("python", sys.executable, 1), shell=True, check=True)
    assert pd.read_csv("predictions.csv")["prediction"].isin(["bad", "good"]).sum() == 600


@pytest.mark.slow
def test_several_targets_can_be_predicted_as_described(follow, pipelore, capsys):
    pipelore("stats --no-starter")  # which leaves the graph empty, as filling it is slow
    run, _ = follow("how-to/predict-several-targets.md")
    assert "the mean over 2 targets" in run.out
    assert pd.read_csv("predictions.csv").columns.tolist() == ["int_rate", "funded_amnt"]
    exec(examples("how-to/predict-several-targets.md", "python"), {})
    assert "'long': 0." in capsys.readouterr().out


@pytest.mark.slow
def test_guesses_can_be_corrected_as_described(follow):
    guessed, corrected = follow("how-to/correct-a-guess.md")
    assert "ROC AUC" in guessed.out
    assert "average precision" in corrected.out
    assert "dropped: addr_state" in corrected.out


@pytest.mark.slow
def test_past_work_can_be_brought_in_and_removed_as_described(follow, pipelore):
    Path("results.csv").write_text(examples("how-to/bring-in-past-work.md", "csv"))
    *_, stats, _ = follow("how-to/bring-in-past-work.md")
    assert "spring-tuning" in stats.out
    assert "spring-tuning" not in pipelore("stats").out


@pytest.mark.usefixtures("loans")
@pytest.mark.filterwarnings("ignore:Only .* of the rows are of the class")
@pytest.mark.slow
def test_the_python_examples_run(pipelore, pool, monkeypatch, capsys, caplog):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))
    caplog.set_level(logging.NOTSET, "pipelore")  # restores the level that an example sets
    exec(examples("tutorial.md", "python"), {})
    assert "On the test rows: 0." in capsys.readouterr().out
    exec(examples("how-to/use-your-own-parts.md", "python"), {})
    assert "LogisticRegression" in capsys.readouterr().out
    exec(examples("reference/python.md", "python"), {})
    pipelore("predict pipelore-model data/lending_club.csv --out predictions.csv")
    assert len(pd.read_csv("predictions.csv")) == 600
