"""Install a wheel, and then the repository's last commit, as a user would, and try each.

Each gets an empty environment outside the checkout, with no extra at first.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from itertools import islice
from pathlib import Path
from urllib.request import urlopen

CHECKOUT = Path(__file__).resolve().parents[1]
PAGES = "", "static/main.js", "static/views/job.js", "lib/plotly.js", "lib/vis-network.js", "docs"


def check(requirement: str, folder: Path) -> None:
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    pip = [str(programs / "pip"), "--disable-pip-version-check"]
    subprocess.check_call([*pip, "install", "-qc", CHECKOUT / "constraints.txt", requirement])
    assert b"torch" not in subprocess.check_output([*pip, "freeze"])
    shutil.copy(CHECKOUT / "data" / "lending_club.csv", folder / "loans.csv")
    os.chdir(folder)
    os.environ.update(PIPELORE_GRAPH="graph.db", PIPELORE_CACHE="cache")

    def pipelore(line: str, status: int = 0) -> str:
        done = subprocess.run(
            [programs / "pipelore", *line.split()], capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    advice = json.loads(pipelore("recommend loans.csv --target Class --json"))
    assert advice["recommendations"][0]["evidence"]
    pipelore("run loans.csv --target Class --trials 1 --only lightgbm --single")
    exported = [str(programs / "python"), "pipelore-model/pipeline.py", "loans.csv", "loans.csv"]
    assert subprocess.check_output(exported, text=True) == pipelore(
        "predict pipelore-model loans.csv"
    )
    for extra, line in (
        ("train", "learn"),
        ("mlflow", "ingest mlflow mlruns"),
        ("dask", "ingest tasks tasks.csv --scheduler 127.0.0.1:1"),
    ):
        Path("tasks.csv").write_text("table,target\nloans.csv,Class\n")
        assert f"pip install 'pipelore[{extra}]'" in pipelore(line, status=2)
    subprocess.check_call(
        [*pip, "install", "-qc", CHECKOUT / "constraints.txt", "pipelore[mlflow]"]
    )
    assert "Logged" in pipelore("log pipelore-model --tracking-uri sqlite:///mlflow.db")
    serve = [str(programs / "pipelore"), "serve", "--port", "0", "--json", "--jobs", "jobs"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url = json.loads(b"".join(islice(server.stdout or (), 3)))["url"]
            assert all(urlopen(f"{url}/{page}").read() for page in PAGES)
        finally:
            server.terminate()
    os.chdir(CHECKOUT)
    print(f"Works: {requirement}")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        build = ["wheel", "-q", "--disable-pip-version-check", "--no-deps", "-w", scratch]
        subprocess.check_call([sys.executable, "-m", "pip", *build, CHECKOUT])
        [wheel] = Path(scratch).glob("*.whl")
        for number, requirement in enumerate((str(wheel), f"git+{CHECKOUT.as_uri()}")):
            check(requirement, Path(scratch, str(number)))


if __name__ == "__main__":
    main()
