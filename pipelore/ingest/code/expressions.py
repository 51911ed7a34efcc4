"""The value of an expression, as far as its syntax and the earlier statements show it."""

import ast
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import Any

from pipelore.ingest.code import calls, literals, tables
from pipelore.ingest.code.state import State, one_of
from pipelore.ingest.code.values import (
    REST,
    ByType,
    Estimator,
    Function,
    Imported,
    Own,
    Place,
    Scope,
    Term,
    Unknown,
    is_scalar,
    term,
)

SYMBOLS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.BitOr: "|",
    ast.BitAnd: "&",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


def truth_of(value: Any) -> bool | None:
    if isinstance(value, Estimator | Function):
        return True
    return bool(value) if is_scalar(value) or isinstance(value, list | tuple | dict) else None


class Expressions(ABC):
    def __init__(self, place: Place) -> None:
        self.state = State(place, self.call)

    @abstractmethod
    def call(self, callee: Any, arguments: list[Any], named: dict[str, Any]) -> Any: ...

    @abstractmethod
    def attribute(self, owner: Any, name: str) -> Any: ...

    @abstractmethod
    def lookup(self, name: str, scope: Scope) -> Any: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None: ...

    def value(self, node: ast.expr | None, scope: Scope) -> Any:
        self.state.spend()
        try:
            return self._value(node, scope)
        except calls.WRONG:
            return Unknown()

    def function(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, scope: Scope
    ) -> Function:
        spec = node.args
        given = [
            *zip([*spec.posonlyargs, *spec.args][::-1], spec.defaults[::-1], strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        defaults = {name.arg: self.value(default, scope) for name, default in given if default}
        return Function(node, scope, defaults, self.state.place)

    def _value(self, node: ast.expr | None, scope: Scope) -> Any:
        match node:
            case None:
                return None
            case ast.Constant(value):
                return literals.bounded(value) if is_scalar(value) else Unknown()
            case ast.Name(name):
                return self.lookup(name, scope)
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner, scope), name)
            case ast.Subscript(owner, key):
                return calls.item(self.state, self.value(owner, scope), self.value(key, scope))
            case ast.Call():
                return self._call(node, scope)
            case ast.List(items) | ast.Set(items):
                return literals.bounded(self._items(items, scope))
            case ast.Tuple(items):
                return literals.bounded(tuple(self._items(items, scope)))
            case ast.Dict(keys, values):
                entries = (
                    [(self.value(k, scope), self.value(v, scope))] if k else self.value(v, scope)
                    for k, v in zip(keys, values, strict=True)
                )
                return literals.merged(*entries)
            case ast.Slice(lower, upper, step):
                return slice(*(self.value(each, scope) for each in (lower, upper, step)))
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                sides = self.value(left, scope), self.value(right, scope)
                return calls.operate(SYMBOLS.get(type(operator), "other"), *sides)
            case ast.UnaryOp(ast.Not(), operand):
                truth = truth_of(value := self.value(operand, scope))
                return calls.operate("other", value, ...) if truth is None else not truth
            case ast.UnaryOp(operator, operand):
                symbol = "other" if isinstance(operator, ast.Invert) else "*"
                sign = -1 if isinstance(operator, ast.USub) else 1
                return calls.operate(symbol, self.value(operand, scope), sign)
            case ast.BoolOp(operator, operands):
                return self._first_deciding(operands, isinstance(operator, ast.Or), scope)
            case ast.IfExp(test, body, other):
                if (truth := truth_of(condition := self.value(test, scope))) is not None:
                    return self.value(body if truth else other, scope)
                options = [self.value(body, scope), self.value(other, scope)]
                is_of_cells = isinstance(condition, Term) and not any(
                    isinstance(e, Estimator) for e in options
                )
                return term("where", condition, *options) if is_of_cells else one_of(options)
            case ast.JoinedStr(parts):
                pieces = [self._piece(part, scope) for part in parts]
                if all(map(is_scalar, pieces)):
                    return literals.bounded("".join(map(str, pieces)))
            case ast.NamedExpr(target, source):
                self.assign(target, value := self.value(source, scope), scope)
                return value
            case ast.Lambda():
                return self.function(node, scope)
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
                return self._comprehension(node, scope)
            case ast.Await(inner) | ast.Yield(inner):
                self.value(inner, scope)
        return Unknown()

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        is_method = isinstance(node.func, ast.Attribute)
        owner = self.value(
            node.func.value if isinstance(node.func, ast.Attribute) else node.func, scope
        )
        arguments = self._items(node.args, scope)
        named: dict[str, Any] = {}
        for keyword in node.keywords:
            value = self.value(keyword.value, scope)
            # A keyword cannot be given twice, so the unknown ones replace none of the others.
            entries = {keyword.arg: value} if keyword.arg else literals.merged(value)
            named |= {str(key): each for key, each in entries.items()}
        self.state.place = self.state.place._replace(line=node.lineno)
        if not is_method:
            return self.call(owner, arguments, named)
        name = node.func.attr  # type: ignore[attr-defined]
        if isinstance(owner, Imported | Own):
            return self.call(self.attribute(owner, name), arguments, named)
        return calls.method(self.state, owner, name, arguments, named)

    def _items(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
        items = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                items.append(self.value(node, scope))
            elif (more := literals.items_of(self.value(node.value, scope))) is None:
                items.append(Unknown())
            else:
                self.state.spend(len(more))
                items += more
        return items

    def _first_deciding(self, operands: Sequence[ast.expr], deciding: bool, scope: Scope) -> Any:
        undecided = []
        for operand in operands:
            if (truth := truth_of(value := self.value(operand, scope))) is None:
                undecided.append(value)
            elif truth == deciding:
                break
        if not undecided:
            return value
        return (
            term("other", *undecided)
            if isinstance(undecided[0], Term)
            else one_of([*undecided, value])
        )

    def _piece(self, part: ast.expr, scope: Scope) -> Any:
        if not isinstance(part, ast.FormattedValue):
            return self.value(part, scope)
        value = self.value(part.value, scope)
        return value if part.format_spec is None and part.conversion == -1 else Unknown()

    def _comprehension(
        self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp, scope: Scope
    ) -> Any:
        inner, doubts = ChainMap({}, *scope.maps), list[Any]()
        made = [
            (self.value(node.key, inner), self.value(node.value, inner))
            if isinstance(node, ast.DictComp)
            else self.value(node.elt, inner)
            for _ in self._rounds(node.generators, inner, doubts)
        ]
        if not doubts:
            return literals.bounded(
                literals.merged(made) if isinstance(node, ast.DictComp) else made
            )
        if isinstance(node, ast.DictComp):
            return {REST: Unknown()}
        if isinstance(doubts[0], Term) and made and isinstance(made[0], Term):
            return made[0]  # the same function of each cell
        return _by_type(node.generators[0], doubts[0]) or Unknown()

    def _rounds(
        self, loops: Sequence[ast.comprehension], scope: Scope, doubts: list[Any]
    ) -> Iterator[None]:
        """Assign the loops' variables for each item. What is unknown is added to `doubts`."""
        if not loops:
            yield None
            return
        source = self.value(loops[0].iter, scope)
        if (items := literals.items_of(source)) is None:
            doubts.append(source)
            items = [source if isinstance(source, Term) else Unknown()]
        for each in items:
            self.state.spend()
            self.assign(loops[0].target, each, scope)
            truths = [truth_of(self.value(test, scope)) for test in loops[0].ifs]
            if False not in truths:
                doubts += [Unknown()] * (None in truths)
                yield from self._rounds(loops[1:], scope, doubts)


def _by_type(loop: ast.comprehension, source: Any) -> ByType | None:
    """Recognise `[c for c in X.columns if X[c].dtype == "object"]` and its kin."""
    match loop.ifs:
        case [ast.Compare(ast.Name(), [ast.NotEq() | ast.NotIn()])] if isinstance(source, ByType):
            return source  # less the target or an id, which are no features here either
        case [ast.Compare(left, [operator], [right])] if "dtype" in ast.unparse(left):
            names = [
                ast.unparse(e).strip("'").rpartition(".")[2]
                for e in getattr(right, "elts", [right])
            ]
            is_wanted = isinstance(operator, ast.Eq | ast.In)
            return tables.by_type(names) if is_wanted else tables.by_type(None, names)
    return None
