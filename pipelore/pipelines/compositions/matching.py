"""Find a composition's columns in a table: by name, and then by kind and concept."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from msgspec import structs

from pipelore.errors import PipeloreError
from pipelore.features.concepts import concepts_of
from pipelore.features.feature import Feature
from pipelore.features.registry import is_known, recipes
from pipelore.pipelines.compositions.classes import final_model
from pipelore.pipelines.compositions.needs import read_as_codes
from pipelore.pipelines.compositions.routes import (
    OTHERS,
    Names,
    Path,
    Route,
    picked_later,
    routed,
    selects,
    without_columns,
)
from pipelore.pipelines.compositions.tree import (
    Composition,
    Dtype,
    Input,
    Node,
    Selection,
    Selector,
)
from pipelore.tables.columns import Column
from pipelore.tables.inference.roles import words_of
from pipelore.tables.names import clean_names, locate

# What a selector may call a column, where the frame that it was written for was never seen.
NUMBER_DTYPES = ("number", "integer", "floating", "int", "float", "int64", "float64")
LABEL_DTYPES = ("object", "str", "string", "category")
_ANSWERS_TO = {"number": NUMBER_DTYPES, "bool": ("bool",), "date": ("datetime", "datetimetz")}

# For each kind of a composition's column, those that may take its place, the best first.
_STAND_INS = {
    "numeric": ("numeric", "boolean"),
    "categorical": ("categorical", "boolean"),
    "boolean": ("boolean",),
    "date": ("date",),
    "text": ("text",),
    None: ("numeric", "boolean", "categorical"),
}
# A name alone tells nothing of the values, so they are taken to be unremarkable.
_PLAIN_SHAPE = defaultdict(float, distinct=2.0, unique=0.5)
_PLAIN_CONCEPTS = {"measurement", "category", "time", "text"}


@dataclass
class Match:
    """Which of a table's columns a composition is given."""

    columns: dict[str, Column] = field(default_factory=dict)  # by their names in its frame
    dtypes: dict[str, Dtype] = field(default_factory=dict)
    # By the name of one of its own columns, further ones that go wherever that one does.
    followers: dict[str, list[str]] = field(default_factory=dict)
    derived: dict[Column, Feature] = field(default_factory=dict)  # which the table lacks
    is_as_written: bool = False  # whether each of its own was found by name

    @property
    def read(self) -> set[str]:
        """The names of the table's columns that it reads, directly or through derived ones."""
        own = {column.name for column in self.columns.values() if column not in self.derived}
        return own.union(*(feature.columns for feature in self.derived.values()))

    def selected(self, selection: Selection, offered: Names) -> str | Names:
        """Those of the `offered` columns that a branch gets on this table."""
        if isinstance(selection, str):
            return selection if selection in offered else ()
        if isinstance(selection, Selector):
            dtypes = ((name, _ANSWERS_TO.get(self.dtypes[name], LABEL_DTYPES)) for name in offered)
            return tuple(name for name, words in dtypes if selects(selection, name, words))
        named = map(str, selection if isinstance(selection, tuple) else ())
        present = set(offered)
        names = (each for name in named for each in (name, *self.followers.get(name, ())))
        return tuple(name for name in names if name in present)


def match(
    composition: Composition, columns: Sequence[Column], spare: Sequence[Column] = ()
) -> Match:
    """Match a checked composition to a table, or raise with the reason why it does not fit.

    The `spare` columns, such as ids, are given only to a composition that names them.
    """
    inputs, routes = composition.columns, _routes(composition)
    derived = _derived(inputs, (*columns, *spare))
    replaced = {each.name for each in derived}
    features = [each for each in columns if each.kind != "image" and each.name not in replaced]
    read = {name for route in routes for name in route.columns}
    texts = {route.columns[0] for route in routes if route.reads_text}
    found = _by_position(inputs, features, composition.is_open) | _by_name(
        inputs, [*features, *(column for column in spare if column.kind != "image")], texts
    )
    found |= {each.name: column for each, (column, _) in derived.items()}
    lacking = [each for each in inputs if each.name in read and each.name not in found]
    is_another_table = 2 * len(lacking) > len(read - {OTHERS})
    # The kind of column that may stand in for each. A code is no model for another table's numbers.
    kinds = {each.name: each.kind for each in inputs} | dict.fromkeys(texts, "text")
    if is_another_table:
        codes = (name for route in routes for name in read_as_codes(route))
        kinds |= {name: "categorical" for name in codes if kinds.get(name) == "numeric"}

    picks = picked_later(routes)
    is_by_position = any(isinstance(pick, int) for pick in picks)
    needed = {route.columns[0] for route in routes if route.is_series} | picks.keys()
    taken = set(found.values())
    free = [column for column in features if column not in taken]
    for each in sorted(lacking, key=lambda each: each.name not in needed):
        is_needed = is_by_position or each.name in needed
        if is_another_table and not is_needed:
            continue
        if stand_in := _stand_in(each, kinds[each.name], free, must_be_alike=not is_needed):
            found[each.name] = free.pop(free.index(stand_in))
        elif is_needed:
            raise PipeloreError(_lack_of(each, kinds[each.name]))

    result = Match(derived=dict(derived.values()), is_as_written=not lacking)
    for each in inputs:
        if each.name in found:
            result.columns[each.name] = found[each.name]
            result.dtypes[each.name] = _dtype(each, found[each.name])
    if (is_another_table or composition.is_open) and not is_by_position:
        groups = _groups(inputs, kinds, routes) if is_another_table else []
        _add_others(result, free, inputs, groups, takes_any=OTHERS in read)
    if composition.is_open:
        places = {
            column: place for place, column in enumerate((*features, *spare, *result.derived))
        }
        result.columns = dict(sorted(result.columns.items(), key=lambda item: places[item[1]]))
    if result.columns.keys() <= {each.name for each in inputs} - read:
        raise PipeloreError("None of the table's columns is like those that it reads.")
    _require_columns_for_all(composition.estimator, result)
    return result


def _require_columns_for_all(root: Node, matched: Match) -> None:
    def select(selection: Selection, offered: Names) -> str | Names:
        # A pattern from a shared graph could take forever, so listing candidates runs none.
        if isinstance(selection, Selector):
            selection = structs.replace(selection, pattern=None)
        return matched.selected(selection, offered)

    if idle := without_columns(root, routed(root, tuple(matched.columns), select)[1]):
        raise PipeloreError(
            f"None of the table's columns is like those that its {final_model(idle).name} reads."
        )


def usual_dtype(column: Column, kind: str | None = None) -> Dtype:
    """How a frame usually holds a column. An id or a constant may be held as another `kind` is."""
    match kind if column.kind in ("identifier", "constant") else column.kind:
        case "numeric":
            return "number"
        case "boolean":
            return "text" if column.notation == "words" else "number"
        case "date":
            return "date"
    return "text"


def _routes(composition: Composition) -> list[Route]:
    def select(selection: Selection, names: Names) -> str | Names | Selector:
        if isinstance(selection, str | Selector):
            return selection
        return tuple(map(str, selection)) if isinstance(selection, tuple) else ()

    names = (*(each.name for each in composition.columns), OTHERS)
    return routed(composition.estimator, names, select)[1]


def _derived(
    inputs: Sequence[Input], offered: Sequence[Column]
) -> dict[Input, tuple[Column, Feature]]:
    """The derived inputs whose sources the table has, each as a new column and how it is made."""
    names = [column.name for column in offered]
    made: dict[Input, tuple[Column, Feature]] = {}

    def renamed(feature: Feature, to: Mapping[str, str]) -> Feature:
        own = (to[each] if isinstance(each, str) else renamed(each, to) for each in feature.inputs)
        return replace(feature, inputs=tuple(own))

    for each in inputs:
        if each.feature and is_known(each.feature):
            places = locate(clean_names(each.feature.columns), names)
            found = zip(each.feature.columns, places, strict=True)
            if None not in places:
                feature = renamed(each.feature, {name: names[at or 0] for name, at in found})
                name = clean_names(
                    [*names, *(column.name for column, _ in made.values()), each.name]
                )
                made[each] = Column(name[-1], recipes()[feature.recipe].kind), feature
    return made


def _by_name(
    inputs: Sequence[Input], offered: Sequence[Column], texts: set[str]
) -> dict[str, Column]:
    named = [
        each.name for each in inputs if each.name and each.position is None and not each.feature
    ]
    places = locate(clean_names(named), [column.name for column in offered])
    return {
        name: offered[place]
        for name, place in zip(named, places, strict=True)
        if place is not None
        and not (name in texts and offered[place].kind in ("numeric", "boolean", "date"))
    }


def _by_position(
    inputs: Sequence[Input], features: Sequence[Column], is_open: bool
) -> dict[str, Column]:
    """The columns at the inputs' positions, if the table could be the one that they counted in."""
    places = {each: each.position for each in inputs if each.position is not None}
    if not places or not all(0 <= place < len(features) for place in places.values()):
        return {}
    suits = (
        # Whole numbers are often codes of categories.
        features[place].kind in _STAND_INS.get(None if e.kind == "categorical" else e.kind, ())
        for e, place in places.items()
    )
    is_whole = is_open or len(places) == len(features)
    return {e.name: features[p] for e, p in places.items()} if is_whole and all(suits) else {}


def _stand_in(
    lacking: Input, kind: str | None, free: Sequence[Column], *, must_be_alike: bool
) -> Column | None:
    kinds, hints = _STAND_INS.get(kind, ()), _hints(lacking.name, lacking.kind)

    def shared(column: Column) -> int:
        return len(hints & _hints(column.name, column.kind))

    offered = [each for each in free if each.kind in kinds and (shared(each) or not must_be_alike)]
    return max(offered, key=lambda each: (-kinds.index(each.kind), shared(each)), default=None)


@dataclass
class _Group:
    """Columns of one kind that take the same routes."""

    first: Input
    kind: str | None
    hints: set[str] = field(default_factory=set)
    size: int = 0


def _groups(
    inputs: Iterable[Input], kinds: Mapping[str, str | None], routes: Sequence[Route]
) -> list[_Group]:
    paths: dict[str, list[Path]] = defaultdict(list)
    for route in routes:
        for name in () if route.is_series else route.columns:
            paths[name].append(route.path)
    groups: dict[tuple[object, ...], _Group] = {}
    for each in (each for each in inputs if each.name in paths):
        group = groups.setdefault(
            (kinds[each.name], *paths[each.name]), _Group(each, kinds[each.name])
        )
        group.hints |= _hints(each.name, each.kind)
        group.size += 1
    return list(groups.values())


def _add_others(
    result: Match,
    others: Sequence[Column],
    inputs: Sequence[Input],
    groups: Sequence[_Group],
    *,
    takes_any: bool,
) -> None:
    """Let each of the `others` follow the group that is most like it, or else go to the rest."""
    names = clean_names([*(each.name for each in inputs), *(column.name for column in others)])
    for name, column in zip(names[len(inputs) :], others, strict=True):
        hints = _hints(column.name, column.kind)
        ranked = [
            ((group.kind == column.kind, len(hints & group.hints), group.size), group.first)
            for group in groups
            if column.kind in _STAND_INS.get(group.kind, ())
            # Where numbers can pass untouched, a branch such as a logarithm takes only its like.
            and (hints & group.hints or column.kind != "numeric" or not takes_any)
        ]
        leader = max(ranked, key=lambda each: each[0])[1] if ranked else None
        if leader or takes_any:
            result.columns[name] = column
            result.dtypes[name] = _dtype(leader, column) if leader else usual_dtype(column)
        if leader:
            result.followers.setdefault(leader.name, []).append(name)


def _dtype(own: Input, column: Column) -> Dtype:
    is_alike = column.kind in (own.kind, "identifier", "constant")
    return own.dtype if own.dtype and is_alike else usual_dtype(column, own.kind)


@lru_cache(maxsize=4096)
def _hints(name: str, kind: str | None) -> frozenset[str]:
    """The words of a column's name, and the concepts that its name and kind suggest."""
    concepts = concepts_of(name, kind or "numeric", _PLAIN_SHAPE).keys() - _PLAIN_CONCEPTS
    return frozenset([*words_of(name), *(f"({each})" for each in concepts)])


def _lack_of(lacking: Input, kind: str | None) -> str:
    wanted = f"a column of the kind {kind!r}" if kind else "a column"
    is_named = lacking.name and lacking.position is None
    place = f" in place of {lacking.name!r}" if is_named else ""
    return f"It needs {wanted}{place}, and the table has none to spare."
