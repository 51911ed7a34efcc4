"""The manual's links, options and examples, read from its pages. The examples get a small table."""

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
    for page in [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
OPTION = r"(?<![\w-])--[a-z][a-z-]*"


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / "docs" / name], re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.fixture
def loans(pipelore):
    Path("data").mkdir()
    table = pd.read_csv(ROOT / "data" / "lending_club.csv").sample(600, random_state=0)
    table.to_csv("data/lending_club.csv", index=False)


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


def test_the_manual_has_every_option_and_no_other():
    text = "\n".join(text for page, text in PAGES.items() if page.name != "benchmarks.md")
    real = {o for line in current() if line.startswith("command") for o in re.findall(OPTION, line)}
    assert set(re.findall(OPTION, re.sub(r"pip install [^`\n]*", "", text))) == real


@pytest.mark.usefixtures("loans")
def test_the_guide_can_be_followed(pipelore):
    commands = re.findall(r"^pipelore (.*)", "".join(blocks("guide.md", "sh")), re.MULTILINE)
    for command in commands:
        reply = pipelore(command.replace("--budget 30", "--trials 2"))
        assert reply.status == 0, (command, reply.err)
    assert reply.out.startswith("Confirmed")
    assert pd.read_csv("predictions.csv").columns.tolist() == ["Class", "bad", "good"]

    exported = blocks("models.md", "sh")[0].replace("python", sys.executable, 1)
    subprocess.run(exported, shell=True, check=True)
    assert pd.read_csv("predictions.csv")["prediction"].isin(["bad", "good"]).sum() == 600


@pytest.mark.usefixtures("loans")
@pytest.mark.filterwarnings("ignore:Only .* of the rows are of the class")
def test_the_python_examples_run(pipelore, pool, monkeypatch):
    monkeypatch.setattr("pipelore.executor.workers.pool.WorkerPool", lambda _: nullcontext(pool))
    exec("".join(blocks("python.md", "python")).replace("budget=10", "trials=2"), {})
    pipelore("predict pipelore-model data/lending_club.csv --out predictions.csv")
    assert len(pd.read_csv("predictions.csv")) == 600
