"""The commands that list, compare and repeat runs."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelore.cli.options import PATH, as_path, common_options, graph_from
from pipelore.cli.outputs import graph_files, protect_folder, tables_given, tables_of
from pipelore.cli.saved_runs import differences, facts_of, files_of, record_of, runs_of
from pipelore.cli.terminal import note, show, show_json
from pipelore.errors import PipeloreError

if TYPE_CHECKING:
    from pipelore.cli.saved_runs import Record
    from pipelore.kg.records import RunRecord

DIFFERS = 1
_NAME_WIDTH, _VALUES_WIDTH = 24, 76


@click.command()
@click.argument("names", metavar="[RUN [OTHER]]", nargs=-1)
@common_options
def runs(names: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """List the runs, show one, or compare two. Each is an id, its start, or a model folder."""
    match [record_of(name, given) for name in names]:
        case []:
            _list(given, as_json)
        case [run] if as_json:
            show_json(_document(run, given))
        case [run]:
            show(line for name, fact in facts_of(run).items() for line in _row(name, [fact]))
            reasons = [("verdict", each) for each in getattr(run, "verdicts", ())]
            reasons += [("decision", each) for each in run.decisions]
            reasons += [(f"tried {id}", why) for id, why in getattr(run, "picks", ())]
            show(line for name, text in reasons for line in _row(name, [text]))
        case [first, second] if as_json:
            pairs = differences(first, second).items()
            show_json(
                {"differences": [{"fact": f, "first": a, "second": b} for f, (a, b) in pairs]}
            )
        case [first, second]:
            found = differences(first, second)
            show(line for name, pair in found.items() for line in _row(name, pair))
            show([] if found else ["They are the same run."])
        case _:
            raise PipeloreError("Name one run to show it, or two to compare them.")


@click.command()
@click.argument("name", metavar="RUN")
@click.option("--table", metavar="FILE", type=PATH, help="Default: the file that the run read.")
@click.option("--validation", metavar="FILE", type=PATH, help="Likewise.")
@click.option("--related", metavar="FILE", type=PATH, multiple=True, help="Likewise. Repeatable.")
@click.option(
    "--out", metavar="FOLDER", type=PATH, default="pipelore-rerun", help="Default: pipelore-rerun."
)
@common_options
def rerun(name: str, out: Path, as_json: bool, **given: Any) -> int:
    """Rebuild the model of RUN, an id or a model folder, and check its recorded scores."""
    from pipelore.executor.workers.pool import WorkerPool

    with WorkerPool() as pool:
        from pipelore.executor.rerun import rerun as rerun_one
        from pipelore.executor.targets.rerun import rerun_targets
        from pipelore.explaining.artifacts import artifacts_of_record, artifacts_of_set
        from pipelore.kg.records import RunRecord
        from pipelore.predictor.storage import (
            OUT_OF_FOLD_FILE,
            PREDICTIONS_FILE,
            REPORT_FILE,
            check_destination,
            fitted_files,
        )

        run = record_of(name, given)
        inputs = tables_of(runs_of(run)) | tables_given(given) | graph_files(given["graph"])
        protect_folder(inputs, out)
        destination = check_destination(out)
        again: Any = rerun_one if isinstance(run, RunRecord) else rerun_targets
        result = again(
            run,
            pool,
            given["table"],
            given["validation"],
            lambda trial: note(f"Fitted {trial.pipeline.id} in {trial.outcome.seconds:.1f} s."),
            given["related"],
            fitted_files(as_path(name)),
        )
    if rebuilt := result.rebuilt:
        had_test_rows = any(each.setup and each.setup.arrangement for each in runs_of(run))
        predictions = [OUT_OF_FOLD_FILE] + [PREDICTIONS_FILE] * had_test_rows
        names = [REPORT_FILE, *([] if result.differences else predictions)]
        artifacts: dict[str, str | bytes] = {}
        for folder in (as_path(name), out):  # a rerun cannot rebuild these
            artifacts |= files_of(run.id, folder, names)
        if isinstance(run, RunRecord):
            artifacts |= artifacts_of_record(rebuilt.record, rebuilt.task)
        else:
            artifacts |= artifacts_of_set(rebuilt.record, rebuilt.tasks, rebuilt.model)
        if moved := destination.save(rebuilt.model, artifacts, replaces=not result.differences):
            note(moved)
    if as_json:
        facts = {"run": run.id, "differences": result.differences, "libraries": result.libraries}
        show_json(facts | {"model": str(out) if rebuilt else None})
    else:
        if rebuilt and not result.differences:
            count = rebuilt.scores_checked
            show([f"Confirmed: all {count} scores of the folds and the blend are as recorded."])
            show(["The run's corrected score rests on all of its trials, and is carried over."])
        show(f"Differs   {each}" for each in result.differences)
        show(f"Library   {each}" for each in result.libraries)
        show([f"Model     {out}" if rebuilt else "No model was rebuilt."])
    return DIFFERS if result.differences else 0


def _document(record: "Record", given: dict[str, Any]) -> dict[str, Any]:
    from pipelore.kg.records import RunRecord
    from pipelore.kg.views.run_document import run_document

    runs = [run_document(each, _task_name(each, given)) for each in runs_of(record)]
    if isinstance(record, RunRecord):
        return runs[0]
    return {name: getattr(record, name) for name in record.__struct_fields__} | {"runs": runs}


def _task_name(run: "RunRecord", given: dict[str, Any]) -> str:
    """The name of the run's task, or its id if there is no graph here that knows it."""
    from pipelore.kg.location import open_store

    with suppress(PipeloreError), open_store(given["graph"], writes=False, waits=False) as store:
        for task in store.tasks([run.task]):
            return task.name
    return run.task


def _list(given: dict[str, Any], as_json: bool) -> None:
    """The JSON has a run for each target, as the graph does. The lines show whole runs."""
    from pipelore.executor.targets.record import whole_runs
    from pipelore.kg.views.run_document import run_document
    from pipelore.tasks.task_set import name_with_targets

    with graph_from(given) as store:
        found = sorted(store.runs(), key=lambda run: run.started, reverse=True)
        names = {task.id: task.name for task in store.tasks({run.task for run in found})}
    if as_json:
        show_json({"runs": [run_document(run, names[run.task]) for run in found]})
        return
    show([f"{'Run':<17} {'Started (UTC)':<17} {'Score':<29} Task" if found else "No runs yet."])
    for record in sorted(whole_runs(found), key=lambda e: runs_of(e)[0].started, reverse=True):
        first = runs_of(record)[0]
        started, name = first.started[:16].replace("T", " "), names[first.task]
        if first.setup and first.setup.targets:
            name = name_with_targets(name, first.setup.target, first.setup.targets)
        show([f"{record.id:<17} {started:<17} {_score(record):<29} {name}"])


def _score(record: "Record") -> str:
    if record.score is not None:
        return f"{record.metric} {record.score:.5g}"
    runs = runs_of(record)
    if runs[0].recipe is None:
        return "no model"
    return "undefined" if all(each.score is None for each in runs) else "one for each target"


def _row(name: str, values: Sequence[str | None]) -> Iterator[str]:
    width = _VALUES_WIDTH // len(values)
    columns = [textwrap.wrap(value or "-", width - 2) for value in values]
    for heading, *cells in zip_longest(
        textwrap.wrap(name, _NAME_WIDTH - 1), *columns, fillvalue=""
    ):
        yield (f"{heading:<{_NAME_WIDTH}}" + "".join(f"{cell:<{width}}" for cell in cells)).rstrip()
