"""Small records for the graph's tests, and a graph that uses every field awkwardly."""

from typing import Any

from pipelore.features.results import ColumnProfile, FeatureResult
from pipelore.kg.kinds import KINDS
from pipelore.kg.records import (
    Batch,
    EncodingRecord,
    ModelVersion,
    OperatorRecord,
    Outcome,
    PipelineRecord,
    RunRecord,
    ScreeningRecord,
    TableRecord,
    TaskRecord,
    Weights,
)
from pipelore.kg.store import Store
from pipelore.pipelines.spec import Step
from pipelore.tasks.protocol import Protocol

FOLDS = Protocol(scheme="folds", folds=3, rows=500, seed=0)
HOLDOUT = Protocol(scheme="holdout", folds=1, rows=500, seed=2**70)
AWKWARD = "O'Brien \"x\" `y` $z {0} \\ '}) DETACH DELETE n //; DROP TABLE tasks\n\0 naïve 表 🙂"


def table(id: str = "loans", **changes: Any) -> TableRecord:
    columns = {"zip": "categorical", "age": "numeric", "bad": "boolean"}
    fields: dict[str, Any] = {"name": id, "family": "credit", "rows": 500, "columns": columns}
    return TableRecord(id=id, **fields | changes)


def task(id: str = "default", **changes: Any) -> TaskRecord:
    fields: dict[str, Any] = {
        "table": "loans",
        "name": id,
        "target": "bad",
        "problem": "binary",
        "rows": 500,
        "features": {"zip": "categorical", "age": "numeric"},
    }
    return TaskRecord(id=id, **fields | changes)


def pipeline(id: str = "forest", **parameters: Any) -> PipelineRecord:
    steps = Step("scale", 1, {}), Step("trees", 2, parameters)
    return PipelineRecord(id=id, description=f"A {id}", steps=steps)


def outcome(task: str = "default", pipeline: str = "forest", **changes: Any) -> Outcome:
    fields: dict[str, Any] = {
        "protocol": FOLDS.id,
        "status": "complete",
        "source": "run",
        "scores": {"roc_auc": (0.5, 0.75, 1.0)},
        "fit_seconds": 1.5,
    }
    return Outcome(task=task, pipeline=pipeline, **fields | changes)


def run(id: str = "first", **changes: Any) -> RunRecord:
    fields: dict[str, Any] = {
        "task": "default",
        "protocol": FOLDS.id,
        "metric": "roc_auc",
        "seed": 0,
        "started": "2025-01-01T00:00:00Z",
    }
    return RunRecord(id=id, **fields | changes)


def column(name: str, recipe: str | None = None, **concepts: float) -> ColumnProfile:
    shape = {"missing": 0.25}
    return ColumnProfile(name=name, kind="numeric", shape=shape, concepts=concepts, recipe=recipe)


def feature(recipe: str, *inputs: int, kept: bool = True, **changes: Any) -> FeatureResult:
    fields: dict[str, Any] = {"setting": 0, "label": None, "gain": 0.25, "seconds": 0.5}
    return FeatureResult(recipe, inputs, kept=kept, added_gain=kept / 8, **fields | changes)


def screening(task: str = "default", **changes: Any) -> ScreeningRecord:
    fields: dict[str, Any] = {
        "protocol": FOLDS.id,
        "source": "run",
        "columns": (column("Debt", amount=1.0), column("zip", category=0.5, place=1.0)),
        "features": (
            feature("group_mean", 0, 1),
            feature("frequency", 1, kept=False, gain=-0.5, stands_for=9.0),
        ),
        "screened": 10,
        "gain": 0.125,
    }
    return ScreeningRecord(task=task, **fields | changes)


def groundwork() -> Batch:
    """Two tasks and two pipelines, with nothing tried yet."""
    return Batch(
        tables=[table("cars", family="vehicles"), table()],
        tasks=[task(), task("price", table="cars", problem="regression")],
        operators=[
            OperatorRecord(name="scale", stage="numbers"),
            OperatorRecord(name="trees", stage="model", algorithm="random_forest"),
        ],
        pipelines=[pipeline(), pipeline("stump", depth=1)],
        protocols=sorted([FOLDS, HOLDOUT], key=lambda protocol: protocol.id),
    )


def whole_graph() -> Batch:
    """Every kind of record, in the order in which a store returns them."""
    batch = groundwork()
    batch.tables[1] = table(name=AWKWARD, columns={"z": "text", AWKWARD: "date", "": "numeric"})
    batch.tasks[0] = task(
        group="branch",
        time=AWKWARD,
        weight="exposure",
        profile={"skew": -1e-300, "rows": 500.0, AWKWARD: 0.1 + 0.2},
        patterns=(AWKWARD, "imbalanced", "wide"),
        provenance={"licence": "CC0", "id": AWKWARD},
        encodings=(
            EncodingRecord(encoder="cached"),
            EncodingRecord(encoder="minilm", values=90, seconds=1.5, gain=0.04),
        ),
    )
    batch.pipelines[0] = pipeline(whole=1, real=1.0, flag=True, text="1", none=None, huge=2**70)
    batch.outcomes = [
        outcome(
            scores={"roc_auc": (0.5, None, 1.0), "f1": (None, None, None), "status": (1 / 3,)},
            training_loss=0.25,
            predict_seconds=0.125,
            peak_megabytes=210.5,
            best_iteration=0,
            blend_weight=0.0,
            run="first",
        ),
        outcome(pipeline="stump", status="timeout", scores={}, limit=30.0, error="TimeoutError"),
        outcome("price", protocol=HOLDOUT.id, scores={"rmse": (1e300,)}, blend_weight=1.0),
    ]
    batch.screenings = [
        screening(
            run="first",
            columns=(column(AWKWARD, **{AWKWARD: 0.3}), column(""), column("day", "weekday")),
            features=(
                feature(AWKWARD, 0, 0, 2, setting=2**70, label=1, correlation=1 / 3),
                feature("group_mean", 2),  # too few inputs for its recipe
                feature("frequency", 1, kept=False, gain=-1e300, stands_for=2.5),
            ),
        ),
        screening("price", protocol=HOLDOUT.id, columns=(), features=(), screened=0, gain=None),
    ]
    batch.runs = [
        run(budget=60.0, libraries={"numpy": "2.4"}, decisions=(AWKWARD, ""), score=0.75),
        run("second", task="price", protocol=HOLDOUT.id, trials=3, model_version="v1"),
    ]
    batch.model_versions = [
        ModelVersion(
            id="v1",
            architecture="attention",
            created="2025-01-01T00:00:00Z",
            profile_fields=("skew", "rows"),
            weights={"w": Weights(shape=(2, 2), values=(0.1, -0.0, 5e-324, 1 / 3))},
            tasks=("default",),
            scores={"regret@1": 0.4},
        )
    ]
    batch.settings = {AWKWARD: "", "promoted": "v1"}
    return batch


def contents(store: Store) -> Batch:
    return Batch(**{kind.plural: getattr(store, kind.plural)() for kind in KINDS})


def assert_identical(left: object, right: object) -> None:
    """Stricter than `==`, which ignores the order of keys and takes 1, 1.0 and True for one."""
    assert left == right
    assert repr(left) == repr(right)
