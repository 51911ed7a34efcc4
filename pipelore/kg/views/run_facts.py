"""A run's record as flat name-value pairs, to show one run and to compare two."""

from collections.abc import Iterator
from itertools import groupby

from pipelore.errors import PipeloreError
from pipelore.kg.records import RunRecord
from pipelore.kg.run_details import LaterScore, Recipe, RelatedSetup, Setup
from pipelore.kg.store import Store
from pipelore.kg.views.run_features import features_of
from pipelore.pipelines.foreign import is_foreign
from pipelore.pipelines.registry import describe, is_registered
from pipelore.pipelines.spec import PipelineSpec

Fact = tuple[str, object]

_MOST_FEATURES = 10


def find_run(store: Store, given: str) -> RunRecord:
    """The run whose id is `given`, or begins so."""
    start = given.strip().lower()
    found = [run for run in store.runs() if run.id.startswith(start)]
    found = [run for run in found if run.id == start] or found  # ID-1 also begins ID-10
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
        ("threshold", run.operating_point and run.operating_point.threshold),
        *(
            (f"later score {number}", _in_words(each))
            for number, each in enumerate(run.later_scores, start=1)
        ),
        ("status", None if run.status == "complete" else run.status.replace("_", " ")),
        ("latency", run.latency and f"{run.latency:.3g} ms"),
        ("pipelines tried", len(run.picks)),
        *(_of_the_recipe(run.recipe, run.setup) if run.recipe and run.setup else ()),
        *_of_the_features(run),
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


def _in_words(later: LaterScore) -> str:
    figure = f"{later.metric} {later.score:.5g} on {later.rows:,} rows"
    return f"{figure}, {later.scored[:10]}: {later.standing}"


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
    if setup.related:
        yield from _of_related_tables(setup.related)


def _of_related_tables(related: RelatedSetup) -> Iterator[Fact]:
    for name, fingerprint in related.tables.items():
        place = f"{related.paths[name]}, " if name in related.paths else ""
        yield f"related {name}", f"{place}fingerprint {fingerprint}"
    yield "link", ", ".join(related.link)
    yield "cutoff", ", ".join(related.cutoff)
    yield "drop, related", ", ".join(related.drop)
    yield from ((f"kind of {name}", kind) for name, kind in related.kinds.items())


def _of_the_features(run: RunRecord) -> Iterator[Fact]:
    for case, group in groupby(features_of(run), key=lambda each: each.case):
        features, blend = list(group), f", {case.replace('_', ' ')}" if case else ""
        for number, each in enumerate(features[:_MOST_FEATURES], start=1):
            yield f"feature {number}{blend}", f"{each.gain:z.1%} {each.name}"
        yield f"more features{blend}", len(features[_MOST_FEATURES:]) or None


def _of_the_recipe(recipe: Recipe, setup: Setup) -> Iterator[Fact]:
    yield "best single", PipelineSpec(recipe.single).id
    for part in recipe.parts:
        pipeline = PipelineSpec(part.steps)
        is_known = is_foreign(pipeline) or is_registered(pipeline)
        words = describe(pipeline, set(setup.columns.values())) if is_known else ""
        yield f"blend {pipeline.id}", f"{part.weight:.0%} {words.partition(' after ')[0]}"
