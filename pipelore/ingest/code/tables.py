"""pandas' operations on a table: which columns it has, how they were made, and its order."""

from collections.abc import Sequence
from typing import Any

from pipelore.ingest.code import columns
from pipelore.ingest.code.state import Derived, State
from pipelore.ingest.code.values import (
    AT_RUN_TIME,
    ByType,
    Estimator,
    Function,
    Grouped,
    Imported,
    Selection,
    Term,
    Unknown,
    column,
    is_scalar,
    term,
)

SIDE_BY_SIDE = "side by side"  # the name of a step that joins tables which were treated apart

_ITSELF = {"values", "loc", "iloc", "ix", "at", "A"}
_NO_COLUMNS = {"shape", "index", "dtypes", "size", "empty", "T", "ndim"}
# These keep the columns, though they may drop rows or clean cells.
_KEEPING = {
    *("copy", "dropna", "fillna", "reset_index", "drop_duplicates", "astype", "sample", "head"),
    *("tail", "query", "replace", "to_numpy", "as_matrix", "toarray", "todense", "tocsr"),
    *("reshape", "ravel", "clip", "round", "ffill", "bfill", "interpolate", "reindex", "take"),
    *("sort_index", "rename", "to_dict", "set_axis", "squeeze", "flatten"),
}
_BY_ROW = {"sum", "mean", "min", "max", "std", "prod"}
_BY_CELL = {"isnull", "isna", "notnull", "notna", "gt", "ne", "abs"}
_STACKING = ("concat", "hstack", "concatenate", "column_stack")
_CONVERTING = ("DataFrame", "array", "asarray", "csr_matrix", "Series", "nan_to_num")


class Names(Unknown):
    """The names of a table's columns, where they are not all known."""


def is_table(value: Any) -> bool:
    return type(value) is Unknown and value.why == AT_RUN_TIME


def selection_in(key: Any) -> Selection:
    if isinstance(key, list) and key and all(isinstance(each, str) for each in key):
        return tuple(key)
    return key if isinstance(key, ByType) else None


def attribute(state: State, table: Unknown, name: str) -> Any:
    if name == "columns":
        return _names(table)
    if name in _ITSELF:
        return table
    return Unknown() if name in _NO_COLUMNS or name.endswith("_") else item(state, table, name)


def item(state: State, table: Unknown, key: Any) -> Any:
    if isinstance(key, str):
        if key not in table.columns:
            state.found.columns_read.add(key)
        return table.columns.get(key) or column(key)
    if isinstance(key, tuple) and len(key) == 2:  # rows and columns
        if isinstance(key[1], str) or selection_in(key[1]) or key[1] == slice(None):
            return item(state, table, key[1])
        return table.copy(selected=table.selected if table.steps else None)
    if (selection := selection_in(key)) and not table.steps:
        return table.copy(selected=selection)
    if isinstance(key, list | Names) and not table.steps:
        return table.copy(selected=None)
    return table.copy()


def assign(state: State, table: Unknown, key: Any, value: Any) -> None:
    """Follow `table[key] = value`."""
    rows = None
    if isinstance(key, tuple) and len(key) == 2:
        rows, key = key
    selection = (key,) if isinstance(key, str) else selection_in(key)
    if isinstance(value, Unknown) and value.steps and _is_written_back(selection, value):
        # The same columns of the test rows go through the same transformers.
        steps = (*table.treated.get(selection, ()), *value.steps[len(table.steps) :])
        table.treated[selection] = tuple(dict.fromkeys(steps))
        return
    if not isinstance(selection, tuple):
        return
    for place, name in enumerate(selection):
        if isinstance(value, Term):
            made = value if isinstance(key, str) else term("item", value, place)
        elif isinstance(value, Unknown) and isinstance(value.selected, tuple):
            sources = value.selected
            made = item(state, value, sources[min(place, len(sources) - 1)])
            made = term("map", made) if value.steps else made
        else:
            made = term("constant" if is_scalar(value) else "other")
        if isinstance(rows, Term):
            made = term("patched", table.columns.get(name) or column(name), rows, made)
        _add(state, table, name, made)


def method(
    state: State, table: Unknown, name: str, arguments: list[Any], named: dict[str, Any]
) -> Any:
    first = arguments[0] if arguments else None
    result = table if named.get("inplace") is True else table.copy()
    is_by_row = named.get("axis", arguments[-1] if arguments else None) in (1, "columns")
    match name:
        case "pop" | "get" if isinstance(first, str):
            if name == "pop":
                _drop(table, [first])
            return item(state, table, first)
        case "drop":
            gone = named.get("columns", named.get("labels", first) if is_by_row else [])
            _drop(result, gone if isinstance(gone, list) else [gone])
        case "assign":
            for key, value in named.items():
                is_lazy = isinstance(value, Function)
                assign(state, result, key, state.call(value, [result], {}) if is_lazy else value)
        case "insert" if len(arguments) == 3:
            assign(state, table, *arguments[1:])
        case "sort_values" | "sort" | "set_index":
            by = named.get("by", first)
            names = selection_in([by] if isinstance(by, str) else by)
            is_rising = named.get("ascending", True) is True
            result.order = names if isinstance(names, tuple) and is_rising else ()
        case "select_dtypes":
            result.selected = by_type(named.get("include", first), named.get("exclude"))
        case "groupby":
            by = named.get("by", first)
            keys = [item(state, table, k) if isinstance(k, str) else k for k in _listed(by)]
            return (
                Grouped(table, tuple(keys)) if all(isinstance(k, Term) for k in keys) else Unknown()
            )
        case "merge" | "join" | "append" if isinstance(other := named.get("right", first), Unknown):
            return _merged(state, table, other)
        case "pipe" | "apply" if isinstance(first, Function) and (is_by_row or name == "pipe"):
            return state.call(first, [table, *arguments[1:]], {} if is_by_row else named)
        case _ if name in _BY_ROW and is_by_row and isinstance(table.selected, tuple):
            return term(f"row {name}", *(item(state, table, each) for each in table.selected))
        case _ if name in _BY_CELL and isinstance(table.selected, tuple):
            for each in table.selected:
                result.columns[each] = term(name, item(state, table, each), *arguments)
        case _ if name not in _KEEPING:
            return Unknown()
    return result


def of_groups(
    state: State, groups: Grouped, name: str, arguments: list[Any], named: dict[str, Any]
) -> Any:
    """A method of `table.groupby(keys)`."""
    if name in ("agg", "aggregate") and named:
        pairs = {k: v for k, v in named.items() if isinstance(v, tuple) and len(v) == 2}
        made = {
            label: columns.method(state, in_groups(state, groups, source), "agg", [how], {})
            for label, (source, how) in pairs.items()
            if isinstance(source, str)
        }
        return Unknown(columns=made)
    if name in ("size", "cumcount") or (name == "transform" and arguments == ["size"]):
        return term(name.replace("transform", "size"), columns.in_groups(groups.keys[0], groups))
    return Unknown()


def in_groups(state: State, groups: Grouped, key: Any) -> Any:
    name = key[0] if isinstance(key, list) and len(key) == 1 else key
    if not isinstance(name, str):
        return Unknown()
    return columns.in_groups(item(state, groups.table, name), groups)


def function(state: State, callee: Imported, arguments: list[Any], named: dict[str, Any]) -> Any:
    """A function of pandas, numpy or scipy that takes tables."""
    name, first = callee.name, arguments[0] if arguments else named.get("data")
    if name in _STACKING and isinstance(first, list | tuple):
        is_by_side = name in ("hstack", "column_stack") or named.get("axis") in (1, "columns")
        return side_by_side(state, first) if is_by_side else _merged(state, *first)
    if name == "merge":
        return _merged(state, *arguments[:2])
    if isinstance(first, Unknown) and name in _CONVERTING:
        return first.copy()
    if isinstance(first, Unknown) and name == "get_dummies":
        kept = first.selected if first.steps else None
        return first.copy(selected=kept, has_dummies=True)
    return NotImplemented


def side_by_side(state: State, parts: Sequence[Any]) -> Unknown:
    """Tables that are joined by their rows. Each keeps the transformers that it went through."""
    tables = [each for each in parts if isinstance(each, Unknown)]
    whole = _merged(state, *tables)
    if len(tables) == 1 and tables[0].selected is None:
        return whole  # with the target beside it again, as after resampling
    if any(each.steps for each in tables):
        named = [each for each in tables if each.steps or each.selected]
        branches = [(each.selected, each.steps) for each in named]
        branches += [branch for each in tables if not each.steps for branch in each.treated.items()]
        settings = {"branches": branches, "keeps_the_rest": len(named) < len(parts)}
        step = Estimator("", SIDE_BY_SIDE, settings, state.place)
        return whole.copy(steps=(step,), selected=None, treated={})
    return whole


def by_type(include: Any, exclude: Any = None) -> ByType | None:
    """What `select_dtypes` selects, if that is the numbers or the rest."""
    names = [
        each.name if isinstance(each, Imported) else each for each in _listed(include or exclude)
    ]
    if not all(isinstance(each, str) for each in names):
        return None
    are_numbers = {
        name.lower().startswith(("int", "float", "number")) for name in names if name != "bool"
    }
    return ByType(are_numbers.pop() == bool(include)) if len(are_numbers) == 1 else None


def _is_written_back(selection: Selection, value: Unknown) -> bool:
    """Whether transformed columns replace those from which they came."""
    return not isinstance(value.selected, tuple | str) or selection in (None, value.selected)


def _names(table: Unknown) -> Any:
    if table.steps:
        return Names()
    return list(table.selected) if isinstance(table.selected, tuple) else table.selected or Names()


def _add(state: State, table: Unknown, name: str, made: Term) -> None:
    is_new = name not in state.found.columns_read
    if not made.reads and not is_new:
        return  # a column of the table was cleaned in some way
    table.columns[name] = made
    if isinstance(table.selected, tuple) and name not in table.selected and not table.steps:
        table.selected += (name,)
    if made.reads:
        state.found.derived.setdefault((name, made), Derived(name, made, state.place, is_new))


def _drop(table: Unknown, names: list[Any]) -> None:
    table.dropped |= {name for name in names if isinstance(name, str)}
    if isinstance(table.selected, tuple) and not table.steps:
        kept = tuple(name for name in table.selected if name not in table.dropped)
        table.selected = kept if all(isinstance(name, str) for name in names) else None


def _merged(state: State, *parts: Any) -> Unknown:
    first, *others = [each for each in parts if isinstance(each, Unknown)] or [Unknown()]
    whole = first.copy(why=AT_RUN_TIME)
    if not first.steps and any(each.selected != first.selected for each in others):
        whole.selected = None
    for other in others:
        whole.has_dummies |= other.has_dummies
        for name, made in other.columns.items():
            if name not in whole.columns:
                _add(state, whole, name, made)
    return whole


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def through(table: Unknown, transformer: Estimator) -> Unknown:
    """`table` after a transformer that is called by hand."""
    return table.copy(steps=(*table.steps, transformer))
