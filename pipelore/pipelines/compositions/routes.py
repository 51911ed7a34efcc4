"""Follow a frame's columns through a composition, as far as they keep their names."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

from msgspec import structs

from pipelore.pipelines.compositions.classes import BRANCHES, PIPELINES, entry_for, steps_of
from pipelore.pipelines.compositions.tree import Idle, Node, Part, Selection, Selector, Span
from pipelore.pipelines.operators.libraries.rules import holds

Names = tuple[str, ...]
Path = tuple[int, ...]  # the place of each part on the way from the root
# Gives a selection's columns by name, out of those that its `ColumnTransformer` gets.
# A selector that it gives back may take any of them.
Select = Callable[[Selection, Names], str | Names | Selector]
OTHERS = "\0"  # stands for the columns that a composition does not name

# Those that hand their frame to their members as it is, and the setting that holds these.
_FRAME_HOLDERS = {
    "FeatureUnion": "transformer_list",
    **dict.fromkeys(("VotingClassifier", "VotingRegressor"), "estimators"),
    **dict.fromkeys(("StackingClassifier", "StackingRegressor"), "estimators"),
    **dict.fromkeys(("CalibratedClassifierCV", "OneVsRestClassifier"), "estimator"),
    "TransformedTargetRegressor": "regressor",
}
_NO_COLUMNS = (None, "from_dtype", "auto")
# These hold a value for each column in turn, or the columns' positions.
_BY_POSITION = {"monotonic_cst", "monotone_constraints", "interaction_cst"}


@dataclass(frozen=True)
class Route:
    """Some of the frame's columns, and the steps that they then pass through together."""

    path: Path  # to the estimator that gets them
    columns: Names
    steps: tuple[Node, ...]
    is_series: bool  # whether its one column comes alone, and not in a frame

    @property
    def reads_text(self) -> bool:
        return self.is_series and any(entry_for(each).reads == "text" for each in self.steps[:1])


def routed(root: Node, columns: Names, select: Select) -> tuple[Node, list[Route]]:
    """The tree with each selection from the frame rewritten by `select`, and then its routes."""
    routes: list[Route] = []

    def follow(
        node: Node | Idle, given: str | Names, path: Path, after: tuple[Node, ...]
    ) -> Node | Idle:
        names = (given,) if isinstance(given, str) else given
        if not (isinstance(node, Node) and _hands_on(node)):
            if node != "drop":
                own = steps_of(node) if isinstance(node, Node) else []
                routes.append(Route(path, names, (*own, *after), isinstance(given, str)))
            return node
        parts = list(node.parts)

        def into(place: int, columns: str | Names, later: tuple[Node, ...] = after) -> None:
            inner = follow(parts[place].estimator, columns, (*path, place), later)
            parts[place] = structs.replace(parts[place], estimator=inner)

        if node.name in PIPELINES:
            first = next(n for n, part in enumerate(parts) if isinstance(part.estimator, Node))
            into(first, given, (*(s for e in node.inner()[1:] for s in steps_of(e)), *after))
        elif node.name == BRANCHES:
            taken: set[str] = set()
            for place, part in enumerate(node.parts):
                if part.columns is not None:
                    chosen = select(part.columns, names)
                    parts[place] = structs.replace(part, columns=chosen)
                    if isinstance(chosen, Selector):
                        into(place, names)
                    else:
                        taken.update([chosen] if isinstance(chosen, str) else chosen)
                        into(place, chosen)
            for place in _places(node, "remainder"):
                into(place, tuple(name for name in names if name not in taken))
        else:
            for place in _places(node, _FRAME_HOLDERS[node.name]):
                into(place, given)
            if node.settings.get("passthrough"):  # to a stack's final estimator
                routes.append(Route(path, names, (), is_series=False))
        return structs.replace(node, parts=tuple(parts))

    rewritten = follow(root, columns[0] if reads_a_series(root) and columns else columns, (), ())
    assert isinstance(rewritten, Node)
    return rewritten, routes


def _places(node: Node, setting: str) -> list[int]:
    return [place for place, part in enumerate(node.parts) if part.setting == setting]


def _hands_on(node: Node) -> bool:
    """Whether several estimators within it may get the frame, or parts of it."""
    if node.name in PIPELINES:
        return any(map(_hands_on, node.inner()[:1]))
    if node.settings.get("passthrough"):  # a stack, which can then be prepared for only as a whole
        return any(map(_hands_on, node.inner("estimators")))
    return node.name == BRANCHES or bool(_places(node, _FRAME_HOLDERS.get(node.name, "")))


def reads_a_series(node: Node) -> bool:
    """Whether it is fitted on one column, as a pipeline that starts with a vectoriser is."""
    first = [*steps_of(node), node][0]
    if first.name in _FRAME_HOLDERS:
        members = first.inner(_FRAME_HOLDERS[first.name])
        return bool(members) and all(map(reads_a_series, members))
    return entry_for(first).shape == "column"


def selects(selector: Selector, name: str, dtypes: Collection[str]) -> bool:
    """Whether a `make_column_selector` takes a column that answers to these names of dtypes."""
    is_included = not selector.include or any(each in dtypes for each in selector.include)
    is_excluded = any(each in dtypes for each in selector.exclude)
    return is_included and not is_excluded and bool(re.search(selector.pattern or "", name))


def picked_by(node: Node) -> Iterator[str | int]:
    """The columns that an estimator's own settings and branches pick, by name or by position."""
    entry = entry_for(node)
    for setting, value in node.settings.items():
        if holds(entry, setting) == "columns" and value not in _NO_COLUMNS:
            yield from value if isinstance(value, list | dict) else [value]
    for part in node.parts:
        yield from _picked_in(part)


def _picked_in(part: Part) -> Iterable[str | int]:
    match part.columns:
        case None | Selector():
            return ()
        case Span():
            return (0,)  # even a slice of names depends on the columns' order
        case tuple(columns):
            return columns
        case column:
            return (column,)


def picked_later(routes: Iterable[Route]) -> dict[str | int, Node]:
    """What steps along the routes pick, and which step does. These picks cannot be rewritten."""
    steps = {id(step): step for route in routes for step in route.steps}.values()
    nodes = [node for step in steps for node in step.walk()]
    in_order = (n for n in nodes if any(isinstance(n.settings.get(e), list) for e in _BY_POSITION))
    picks = {pick: node for node in nodes for pick in picked_by(node)}
    return picks | {0: first} if (first := next(in_order, None)) else picks


def without_columns(root: Node, routes: Collection[Route]) -> Node | None:
    """An estimator that would be fitted on no column. A `ColumnTransformer` skips such a branch."""
    fed = {e.path[:depth] for e in routes if e.columns for depth in range(len(e.path) + 1)}
    for route in routes:
        node = root
        for depth, place in enumerate(route.path, start=1):
            inner = node.parts[place].estimator
            if not isinstance(inner, Node) or (
                node.name == BRANCHES and route.path[:depth] not in fed
            ):
                break
            if route.path[:depth] not in fed:
                return inner
            node = inner
    return None
