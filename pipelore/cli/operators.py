"""The command that lists and searches the operators."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from pipelore.cli.terminal import show, show_json
from pipelore.errors import counted

if TYPE_CHECKING:
    from pipelore.pipelines.listing import OperatorDetail, OperatorInfo


@click.command()
@click.argument("words", nargs=-1)
@click.option("--library", metavar="NAME", help="Such as scikit-learn, skrub or pipelore.")
@click.option("--stage", metavar="NAME", help="Such as model, encode, select or recipe.")
@click.option("--problem", metavar="NAME", help="binary, multiclass or regression.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def operators(words: tuple[str, ...], as_json: bool, **filters: str | None) -> None:
    """List the operators and recipes that have all the WORDS.

    An operator's exact name also shows its parameters.
    """
    from pipelore.pipelines.listing import describe_operator, list_operators

    found = list_operators(text := " ".join(words), **filters)
    named = describe_operator(text) if any(each.name == text for each in found) else None
    if as_json:
        show_json(
            {
                "operators": list(map(asdict, found)),
                "total": len(found),
                "installed": sum(each.installed for each in found),
                "operator": named and asdict(named),
            }
        )
        return
    show(_of_the_list(found) if found else ["No operator matches. Give fewer or shorter words."])
    show(_of_the_parameters(named) if named else ())


def _of_the_list(found: "Sequence[OperatorInfo]") -> Iterator[str]:
    yield from _aligned(
        [("Name", "Stage", "Library", "Description")]
        + [
            (e.name, e.stage, e.library, e.description if e.installed else "not installed")
            for e in found
        ]
    )
    recipes = sum(each.stage == "recipe" for each in found)
    among = f", of which {counted(recipes, 'recipe')}" * bool(recipes)
    yield ""
    yield f"{counted(len(found), 'operator')}{among}."
    if missing := Counter(each.library for each in found if not each.installed):
        yield f"Not installed: {missing.total()}. To add them: pip install {' '.join(missing)}"


def _of_the_parameters(named: "OperatorDetail") -> Iterator[str]:
    yield ""
    yield f"{named.name} suits {', '.join(named.problems)}."
    if not named.parameters:
        yield "It has no parameters." if named.installed else "Install it to see its parameters."
        return
    yield from _aligned(
        [("Parameter", "Default", "Note")]
        + [
            (
                each.name,
                each.default or "required",
                each.note or "never stored" * (not each.stored),
            )
            for each in named.parameters
        ]
    )
    yield "A stored pipeline may give them numbers, booleans, None, and what their notes name."


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
