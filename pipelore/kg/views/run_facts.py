"""A run's record as flat name-value pairs, to show one run and to compare two."""

from collections.abc import Iterator

from pipelore.errors import PipeloreError
from pipelore.kg.records import RunRecord
from pipelore.kg.run_details import Recipe, Setup
from pipelore.kg.store import Store
from pipelore.pipelines.registry import describe, is_registered
from pipelore.pipelines.spec import PipelineSpec

Fact = tuple[str, object]


def find_run(store: Store, given: str) -> RunRecord:
    """The run whose id is `given`, or begins so."""
    found = [run for run in store.runs() if run.id.startswith(given.strip().lower())]
    if len(found) != 1:
        count = f"{len(found)} runs whose ids begin with" if found else "no run"
        raise PipeloreError(f"The graph has {count} {given!r}. `pipelore runs` lists them.")
    return found[0]


def facts_of(run: RunRecord) -> dict[str, str]:
    facts = [
        ("run", run.id),
        ("started", run.started),
        ("task", run.task),
        *(_of_the_setup(run.setup) if run.setup else ()),
        ("metric", run.metric),
        ("seed", run.seed),
        ("budget", run.budget),
        ("trials", run.trials),
        ("folds", run.recipe and run.recipe.parts[0].folds[0].protocol.in_words),
        ("network", run.model_version),
        ("score", run.score),
        ("interval", run.interval and "{:.5g} to {:.5g}".format(*run.interval)),
        *((f"score, {each.case.replace('_', ' ')}", each.score) for each in run.scores),
        ("status", None if run.status == "complete" else run.status.replace("_", " ")),
        ("latency", run.latency and f"{run.latency:.3g} ms"),
        ("pipelines tried", len(run.picks)),
        *(_of_the_recipe(run.recipe, run.setup) if run.recipe and run.setup else ()),
        *(
            (f"finding: {kind.replace('_', ' ')}", ", ".join(columns) or "in some rows")
            for kind, columns in _columns_by_finding(run).items()
        ),
        *((f"library {name}", version) for name, version in run.libraries.items()),
    ]
    return {
        name: f"{value:.5g}" if isinstance(value, float) else str(value)
        for name, value in facts
        if value not in (None, "")
    }


def differences(first: RunRecord, second: RunRecord) -> dict[str, tuple[str | None, str | None]]:
    """The facts on which two runs differ. None stands for a fact that one of them lacks."""
    ours, theirs = facts_of(first), facts_of(second)
    pairs = {name: (ours.get(name), theirs.get(name)) for name in ours | theirs}
    own, other = ({id for id, _ in run.picks} for run in (first, second))
    pairs["tried only here"] = " ".join(sorted(own - other)), " ".join(sorted(other - own))
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _columns_by_finding(run: RunRecord) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for finding in run.findings:
        columns.setdefault(finding.kind, []).extend(finding.columns)
    return columns


def _of_the_setup(setup: Setup) -> Iterator[Fact]:
    yield "file", setup.path
    yield "fingerprint", setup.table
    for name in ("rows", "target", "problem", "group", "time", "weight", "sheet", "validation"):
        yield name, getattr(setup, name)
    if setup.problem == "binary":  # the graph holds no label
        yield "positive class", f"the label that sorts {'last' if setup.positive else 'first'}"
    yield "drop", ", ".join(setup.drop)
    yield from ((name.replace("_", " "), value) for name, value in setup.options.items())
    for name, kind in setup.columns.items():
        yield f"column {name}", f"{setup.kinds.get(name, kind)}, fingerprint {setup.digests[name]}"


def _of_the_recipe(recipe: Recipe, setup: Setup) -> Iterator[Fact]:
    yield "best single", PipelineSpec(recipe.single).id
    for part in recipe.parts:
        pipeline = PipelineSpec(part.steps)
        words = describe(pipeline, set(setup.columns.values())) if is_registered(pipeline) else ""
        yield f"blend {pipeline.id}", f"{part.weight:.0%} {words.partition(' after ')[0]}"
