"""pandas' operations on one column. A function of each cell gives the same terms."""

from typing import Any

from pipelore.ingest.code.state import State
from pipelore.ingest.code.values import (
    Function,
    Grouped,
    Imported,
    Term,
    Unknown,
    column,
    is_scalar,
    term,
)

# These give the same cells in another container, or are only the way to further methods.
_UNCHANGED = {
    *("values", "dt", "str", "cat", "loc", "iloc", "array", "T", "copy", "to_numpy", "tolist"),
    *("to_list", "to_dict", "ravel", "flatten", "reshape", "squeeze", "as_matrix", "asarray"),
    *("reset_index", "sort_index", "dropna", "to_frame", "Series", "list", "rename", "isocalendar"),
}
_APPLYING = ("apply", "map", "transform", "agg", "aggregate", "progress_apply", "pipe")
_OPERATORS = {
    **dict.fromkeys(("div", "divide", "truediv", "true_divide"), "/"),
    **dict.fromkeys(("mul", "multiply"), "*"),
    **dict.fromkeys(("sub", "subtract"), "-"),
    "add": "+",
    "pow": "**",
    "power": "**",
    "eq": "==",
    "ne": "!=",
}
_FIRST_ARGUMENTS = ("pat", "sep", "periods", "window", "func", "arg", "other", "dtype")


def attribute(owner: Term, name: str) -> Any:
    return owner if name in _UNCHANGED else term(name, owner)


def item(owner: Term, key: Any) -> Any:
    if isinstance(key, str):
        # What looked like a column was a table in a dict, or a table of statistics.
        return column(key) if owner.operation == "column" else term(key, owner)
    if isinstance(key, int):
        return term("item", owner, key)
    if isinstance(key, slice) and key.step is None and (key.start, key.stop) != (None, None):
        ends = [end for end in (key.start, key.stop) if end is not None]
        # A long slice takes rows, and a short one characters.
        if all(isinstance(end, int) and abs(end) <= 10 for end in ends):
            return term("slice", owner, key.start or None, key.stop)
    return owner  # some of its rows


def method(
    state: State, owner: Term, name: str, arguments: list[Any], named: dict[str, Any]
) -> Any:
    arguments = arguments or [named[key] for key in _FIRST_ARGUMENTS if key in named][:1]
    first = arguments[0] if arguments else None
    if name in ("reset_index", "to_frame", "rename") and isinstance(
        label := named.get("name", first), str
    ):
        return Unknown(columns={label: owner}, selected=(label,))
    if name in _UNCHANGED:
        return owner
    if name in _APPLYING:
        if isinstance(first, Function | Imported):
            result = state.call(first, [owner], {})
            return result if isinstance(result, Term) else term("other", owner)
        if isinstance(first, str):
            return term(first, owner)
        if isinstance(first, Term) and name == "map":  # a statistic for each of its values
            return first
    if name == "groupby" and isinstance(first, Term):
        return in_groups(owner, Grouped(Unknown(), (first,)))
    if name == "value_counts":
        return term("size", in_groups(owner, Grouped(Unknown(), (owner,))))
    if name == "get" and isinstance(first, int):
        return item(owner, first)
    if name == "slice":
        return item(owner, slice(*[*arguments, None, None][:2]))
    return term(_OPERATORS.get(name, name), owner, *arguments)


def function(name: str, arguments: list[Any]) -> Term:
    """A function such as `np.log` or `len`, of which an argument is a column."""
    if name in _UNCHANGED and isinstance(arguments[0], Term):
        return arguments[0]
    flat = (e for each in arguments for e in (each if isinstance(each, list) else [each]))
    return term(
        _OPERATORS.get(name, name), *(e for e in flat if isinstance(e, Term) or is_scalar(e))
    )


def in_groups(value: Term, groups: Grouped) -> Term:
    """Its arguments are the value, the column that orders a group's rows or None, and the keys."""
    order = [name for name in groups.table.order if column(name) not in groups.keys]
    return term("group", value, column(order[0]) if order else None, *groups.keys)
