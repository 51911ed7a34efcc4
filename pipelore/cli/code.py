"""The command that reads notebooks and scripts."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipelore.cli.ingest import batch_options, ingest_and_report, table_options
from pipelore.cli.options import PATH, options_from, reading_options
from pipelore.cli.terminal import progress_bar
from pipelore.errors import counted

if TYPE_CHECKING:
    from pipelore.ingest.code.contents import CodeContents, FeatureInCode

_MOST_FILES_SHOWN, _MOST_LINES_OF_A_KIND = 20, 8


@click.command()
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@table_options
@reading_options
@batch_options
def code(paths: tuple[Path, ...], **given: Any) -> None:
    """Read notebooks, scripts and folders of them, without running any.

    It finds their pipelines and derived columns. With --table it measures them, and the target is
    by default the one in the code.
    """
    from pipelore.ingest.code.source import CodeOptions, code_source

    with progress_bar("Reading") as on_progress:
        source = code_source(paths, options_from(CodeOptions, given), on_progress)
    ingest_and_report(source, given, preface=lambda report: _of_files(report.code))


def _of_files(files: Sequence["CodeContents"]) -> Iterator[str]:
    telling = [each for each in files if each.pipelines or each.features or each.skipped]
    for file in telling[:_MOST_FILES_SHOWN]:
        yield from _of_file(file)
        yield ""
    if (more := len(telling) - _MOST_FILES_SHOWN) > 0:
        yield f"And {counted(more, 'more file')}, which --json lists."
    if empty := len(files) - len(telling):
        yield f"Found no pipeline and no derived column in {counted(empty, 'file')}."


def _of_file(file: "CodeContents") -> Iterator[str]:
    splitter = file.splitter and " by ".join(filter(None, [file.splitter, file.group or file.time]))
    facts = {"target": file.target, "metric": file.metric, "split with": splitter}
    told = ", ".join(f"{name} {value}" for name, value in facts.items() if value)
    yield f"{file.file}: {told}" if told else file.file
    kinds = {
        "Pipeline": [(e.place, e.description) for e in file.pipelines if e.pipeline],
        "Feature": [(e.place, _feature(e)) for e in file.features],
        "Skipped": [
            *((e.place, f"{e.description}. {e.reason}") for e in file.pipelines if e.reason),
            *((e.place, e.message) for e in file.skipped),
        ],
    }
    for kind, lines in kinds.items():
        for place, text in lines[:_MOST_LINES_OF_A_KIND]:
            yield f"  {kind:<10}{place.removeprefix(f'{file.file}, '):<18}  {text}"
        if (more := len(lines) - _MOST_LINES_OF_A_KIND) > 0:
            yield f"  {'':<10}and {more:,} more, which --json lists"


def _feature(feature: "FeatureInCode") -> str:
    told = f"{feature.column}, as {feature.name}"
    if feature.gain is None:
        return told
    return (
        f"{told}: {f'helps, gain {feature.gain:.1%}' if feature.helped else 'adds nothing clear'}"
    )
