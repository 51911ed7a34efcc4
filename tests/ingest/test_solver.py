import pytest

from pipelore.errors import PipeloreError
from pipelore.ingest.solver import Solver
from pipelore.ingest.sources.manifest import read_manifest
from pipelore.pipelines.catalog import QUICKEST, REFERENCE, catalog
from tests.features.samples import loans
from tests.samples import customers, task_of

TASK = task_of(customers(rows=80))


@pytest.fixture
def solve(store, pool):
    def within(budget=None):
        solver = Solver(store=store, pool=pool, source="manifest:tasks.csv", budget=budget)
        return solver.solve(TASK, solver.splits_for(TASK))

    return within


def test_the_whole_catalog_is_tried_once(solve, store, monkeypatch):
    monkeypatch.setattr(
        "pipelore.ingest.solver.catalog", lambda problem, kinds: catalog(problem)[:2]
    )
    assert len(solve()) == 2
    assert sum(outcome.blend_weight for outcome in store.outcomes()) == pytest.approx(1, abs=1e-3)
    revision = store.revision()
    assert (solve(), store.revision()) == ([], revision)

    monkeypatch.setattr(
        "pipelore.ingest.solver.catalog", lambda problem, kinds: catalog(problem)[:3]
    )
    assert [outcome.pipeline for outcome in solve()] == [catalog("binary")[2].id]


def test_a_budget_runs_the_reference_and_a_part_of_the_catalog(solve):
    outcomes = solve(budget=1.5)
    assert REFERENCE.id in {outcome.pipeline for outcome in outcomes}
    assert len(outcomes) < len(catalog("binary"))


def test_a_task_is_screened_once_and_that_leaves_no_outcome(store, pool, monkeypatch):
    task, solver = task_of(loans(300)), Solver(store=store, pool=pool, source="manifest:tasks.csv")
    screenings = []
    for pipelines in ([QUICKEST], [QUICKEST, REFERENCE]):
        monkeypatch.setattr("pipelore.ingest.solver.catalog", lambda *_, own=pipelines: own)
        solver.solve(task, solver.splits_for(task))
        screenings += store.screenings()
    first, second = screenings
    assert first == second
    assert (first.task, first.source, first.features[0].kept) == (task.id, solver.source, True)
    assert {each.pipeline for each in store.outcomes()} == {QUICKEST.id, REFERENCE.id}


def test_a_manifest_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "tables").mkdir()
    customers().to_csv(tmp_path / "tables" / "a b.csv", index=False)
    manifest = tmp_path / "tasks.csv"
    rows = [
        " Table ;TARGET;Task;Problem;Family",
        "tables\\a b.csv; y ;Mine;Binary;007",
        ";;;;",
        "x.csv;;Other;;",
    ]
    manifest.write_text("\r\n".join(rows), encoding="utf-8-sig")
    good, bad = read_manifest(manifest)
    task = good.task()
    assert (task.id, task.name, task.family) == (task_of(customers()).id, "Mine", "007")
    with pytest.raises(PipeloreError, match="The target is empty"):
        bad.task()


def test_a_manifest_needs_its_two_columns(tmp_path):
    (tmp_path / "tasks.csv").write_text("file,target\na.csv,y\n")
    with pytest.raises(PipeloreError, match="no column 'table'"):
        read_manifest(tmp_path / "tasks.csv")
