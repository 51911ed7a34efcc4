"""Read the feature memory: recipes, concepts, and which of the one help on which of the other."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query
from msgspec import structs

from pipelore.api.paging import Page, Paged
from pipelore.api.services import Served
from pipelore.features.registry import in_words, recipes

router = APIRouter(tags=["Graph"])


@dataclass(frozen=True)
class RecipeRow:
    name: str
    wording: str  # of a feature, with letters for its columns
    tasks: int  # that kept one of its features


@dataclass(frozen=True, kw_only=True)
class HelpRow:
    """How many times as often as other features a recipe's are kept, on a concept's columns."""

    recipe: str
    wording: str
    concept: str
    lift: float
    interval: tuple[float, float]
    tasks: int
    families: int


@dataclass(frozen=True)
class TaskBehindHelp:
    task: str
    name: str
    is_kept: bool  # whether it kept such a feature
    gain: float | None  # of the best feature by that recipe that it kept


class HelpFilter(Paged):
    recipe: str | None = None
    concept: str | None = None


@router.get("/recipes")
def list_recipes(wanted: Annotated[Paged, Query()], served: Served) -> Page[RecipeRow]:
    keepers = served.graph_index.view().features.keepers
    return wanted.page([RecipeRow(n, in_words(n), len(keepers.get(n, ()))) for n in recipes()])


@router.get("/helps")
def list_helps(wanted: Annotated[HelpFilter, Query()], served: Served) -> Page[HelpRow]:
    """Recipes against concepts, with 95% intervals by family. The surest to help come first."""
    return wanted.page(
        [
            HelpRow(**structs.asdict(each), wording=in_words(each.recipe))
            for each in served.graph_index.view().features.helps
            if wanted.recipe in (None, each.recipe) and wanted.concept in (None, each.concept)
        ]
    )


@router.get("/helps/{recipe}/{concept}/tasks")
def list_tasks_behind_a_help(
    recipe: str, concept: str, wanted: Annotated[Paged, Query()], served: Served
) -> Page[TaskBehindHelp]:
    """The tasks that screened the recipe on such columns. Those that gained most come first."""
    view = served.graph_index.view()
    gains = view.features.keepers.get(recipe, {})
    rows = [
        TaskBehindHelp(task, view.tasks[task].name, is_kept, gains.get(task) if is_kept else None)
        for task, is_kept in view.features.screened(recipe, concept).items()
        if task in view.tasks
    ]
    return wanted.page(sorted(rows, key=lambda row: (not row.is_kept, -(row.gain or 0), row.name)))
