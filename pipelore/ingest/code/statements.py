"""Follow statements: assignments, branches, loops, and the user's own functions and classes."""

import ast
from abc import abstractmethod
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from pipelore.ingest.code import calls, estimators, literals
from pipelore.ingest.code.expressions import SYMBOLS, Expressions, truth_of
from pipelore.ingest.code.state import one_of
from pipelore.ingest.code.values import (
    REST,
    Estimator,
    Function,
    Imported,
    Own,
    Place,
    Scope,
    Term,
    Unknown,
    is_number,
)

MOST_NUMBERS_IN_A_LOOP, MOST_ROUNDS = 12, 200

Exit = Literal["return", "break", "continue", "raise"] | None

_DEEPEST_CALL = 10


class Statements(Expressions):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.defined: dict[ast.AST, tuple[Function, Own | None]] = {}  # each with its class
        self.called: set[ast.AST] = set()
        self._running: list[ast.AST] = []
        self._returned: list[list[Any]] = [[]]
        self._doubtful_exits = 0

    @abstractmethod
    def imports(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None: ...

    def block(self, statements: Sequence[ast.stmt], scope: Scope) -> Exit:
        for statement in statements:
            self.state.spend()
            self.state.place = self.state.place._replace(line=statement.lineno)
            if exit := self._statement(statement, scope):
                return exit
        return None

    def store(self, name: str, value: Any, scope: Scope) -> None:
        owner = scope.maps[-1] if f"global {name}" in scope.maps[0] else scope.maps[0]
        self.state.changing(owner, is_scope=True)[name] = value

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                self.store(name, value, scope)
            case ast.Tuple(parts) | ast.List(parts):
                items = literals.items_of(value)
                if items is None or len(items) != len(parts):
                    items = [Unknown() for _ in parts]
                for part, each in zip(parts, items, strict=True):
                    self.assign(part, each, scope)
            case ast.Starred(inner):
                self.assign(inner, Unknown(), scope)
            case ast.Subscript(owner, key):
                calls.assign_item(
                    self.state, self.value(owner, scope), self.value(key, scope), value
                )
            case ast.Attribute(node, name):
                match self.value(node, scope):
                    case Own() as own:
                        self.state.changing(own.attributes, is_scope=True)[name] = value
                    case Estimator() as estimator:
                        estimators.set_params(self.state, estimator, {name: value})
                    case Unknown() as table if isinstance(value, Term) and name != "index":
                        calls.assign_item(self.state, table, name, value)

    def call(self, callee: Any, arguments: list[Any], named: dict[str, Any]) -> Any:
        match callee:
            case Function():
                return self._run(callee, [*callee.bound, *arguments], named)
            case Imported():
                return calls.function(self.state, callee, arguments, named)
            case Own(is_class=True):
                own = replace(callee, attributes=dict(callee.attributes), is_class=False)
                if (
                    own.base
                    and own.base.library in estimators.libraries()
                    and estimators.is_model(own)
                ):
                    self.state.skip(
                        f"{own.name} is a model of your own, which is never run or stored."
                    )
                if "__init__" in own.attributes:
                    self.call(self.attribute(own, "__init__"), arguments, named)
                else:  # a dataclass
                    own.attributes |= dict(zip(callee.attributes, arguments, strict=False)) | named
                if REST in named:
                    own.attributes |= {
                        k: Unknown()
                        for k, v in own.attributes.items()
                        if not isinstance(v, Function)
                    }
                return own
            case Estimator(name="make_column_selector"):
                return callee
        return Unknown()

    def member(self, own: Own, name: str) -> Any:
        if name == "fit_transform" and name not in own.attributes:
            name = "transform"
        value = own.attributes.get(name)
        if not isinstance(value, Function):
            return own.attributes.setdefault(name, Unknown())
        decorators = {ast.unparse(each) for each in getattr(value.node, "decorator_list", ())}
        if value.node not in self.defined or not self.defined[value.node][1]:
            return value
        if "staticmethod" in decorators or (own.is_class and "classmethod" not in decorators):
            return value
        method = replace(value, bound=(own,))
        return self.call(method, [], {}) if "property" in decorators else method

    def _statement(self, node: ast.stmt, scope: Scope) -> Exit:
        match node:
            case ast.Expr(expression):
                self.value(expression, scope)
            case ast.Assign(targets, source):
                value = self.value(source, scope)
                for target in targets:
                    self.state.place = self.state.place._replace(line=node.lineno)
                    self.assign(target, value, scope)
            case ast.AnnAssign(target, _, source):
                self.assign(target, self.value(source, scope) if source else Unknown(), scope)
            case ast.AugAssign(target, operator, source):
                old, more = self.value(target, scope), self.value(source, scope)
                symbol = SYMBOLS.get(type(operator), "other")
                if (type(old), symbol) in ((list, "+"), (dict, "|")):
                    calls.method(
                        self.state, old, "extend" if symbol == "+" else "update", [more], {}
                    )
                else:
                    self.assign(target, calls.operate(symbol, old, more), scope)
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript):
                        owner, key = (
                            self.value(target.value, scope),
                            self.value(target.slice, scope),
                        )
                        calls.method(self.state, owner, "pop", [key], {})
            case ast.Import() | ast.ImportFrom():
                self.imports(node, scope)
            case ast.If(test, body, other):
                if (truth := truth_of(self.value(test, scope))) is not None:
                    return self.block(body if truth else other, scope)
                return self._either([partial(self.block, each, scope) for each in (body, other)])
            case ast.Match(_, cases):
                return self._either(
                    [*(partial(self.block, c.body, scope) for c in cases), lambda: None]
                )
            case ast.For() | ast.AsyncFor():
                return self._loop(node, scope)
            case ast.While(_, body):
                self._either([partial(self._round, body, scope), lambda: None])
            case ast.With(items, body) | ast.AsyncWith(items, body):
                for each in items:
                    self.value(each.context_expr, scope)
                    if each.optional_vars:
                        self.assign(each.optional_vars, Unknown(), scope)
                return self.block(body, scope)
            case ast.Try(body, _, other, final):
                exit = self.block([*body, *other], scope)
                return self.block(final, scope) or (None if exit == "raise" else exit)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.store(node.name, function := self.function(node, scope), scope)
                self.defined.setdefault(node, (function, None))
            case ast.ClassDef():
                self.store(node.name, self._class(node, scope), scope)
            case ast.Global(names):
                scope.maps[0].update({f"global {name}": None for name in names})
            case ast.Return(source):
                self._returned[-1].append(self.value(source, scope))
                return "return"
            case ast.Raise():
                return "raise"
            case ast.Break():
                return "break"
            case ast.Continue():
                return "continue"
        return None

    def _either(self, branches: Sequence[Callable[[], Exit]]) -> Exit:
        """Follow each of some branches from the same state, as it is unknown which is taken."""
        taken = []
        for follow in branches:
            with self.state.branch() as changes:
                taken.append((follow(), changes))
        exits = {exit for exit, _ in taken} - {"raise"}
        if len(exits) > 1 and exits & {"break", "continue"}:
            self._doubtful_exits += "break" in exits
        # The caller may see what a branch changed before it returned, but not before it raised.
        self.state.join([changes for exit, changes in taken if exit != "raise"])
        return None if None in exits else min(exits, default="raise")  # type: ignore[type-var]

    def _loop(self, node: ast.For | ast.AsyncFor, scope: Scope) -> Exit:
        items, place = literals.items_of(self.value(node.iter, scope)), self.state.place
        if items is None:
            self.assign(node.target, Unknown(), scope)
            return self._either([partial(self._round, node.body, scope), lambda: None])
        are_numbers = all(map(is_number, items))
        most = MOST_NUMBERS_IN_A_LOOP if are_numbers else MOST_ROUNDS
        chosen = items
        if len(items) > most:
            chosen = [items[round(n * (len(items) - 1) / (most - 1))] for n in range(most)]
        exit: Exit = None
        doubts, built = self._doubtful_exits, len(self.state.found.built)
        with self.state.branch() as changes:
            for each in chosen:
                self.assign(node.target, each, scope)
                if (exit := self.block(node.body, scope)) not in (None, "continue"):
                    break
        is_certain = chosen is items and doubts == self._doubtful_exits
        self.state.join([changes] if is_certain else [changes, {}])
        if not is_certain:
            self.assign(node.target, Unknown(), scope)
        if chosen is not items and len(self.state.found.built) > built:
            self.state.skip(f"Followed {most} of this loop's {len(items):,} rounds.", place)
        return exit if exit in ("return", "raise") else None

    def _round(self, body: Sequence[ast.stmt], scope: Scope) -> Exit:
        """The first round of a loop whose length is unknown."""
        exit = self.block(body, scope)
        return exit if exit == "return" else None

    def _class(self, node: ast.ClassDef, scope: Scope) -> Own:
        own = Own(node.name, {}, is_class=True)
        for base in (self.value(each, scope) for each in node.bases[::-1]):
            if isinstance(base, Own):
                own.attributes |= base.attributes
            own.base = base if isinstance(base, Imported) else getattr(base, "base", own.base)
        self.block(node.body, ChainMap(own.attributes, *scope.maps))
        for value in own.attributes.values():
            if isinstance(value, Function) and value.node in node.body:
                value.scope = scope
                self.defined[value.node] = value, own
        return own

    def _run(self, function: Function, arguments: list[Any], named: dict[str, Any]) -> Any:
        node = function.node
        if node in self._running or len(self._running) >= _DEEPEST_CALL:
            return Unknown()
        scope, caller = (
            ChainMap(_bound(function, arguments, named), *function.scope.maps),
            self.state.place,
        )
        self.called.add(node)
        self._running.append(node)
        self._returned.append([])
        self.state.place = function.place
        try:
            if isinstance(node, ast.Lambda):
                return self.value(node.body, scope)
            if self.block(node.body, scope) is None:
                self._returned[-1].append(None)
            returned = self._returned[-1]
            return one_of(returned) if returned and not _yields(node) else Unknown()
        finally:
            self._running.pop()
            self._returned.pop()
            self.state.place = caller


def _bound(function: Function, arguments: list[Any], named: dict[str, Any]) -> dict[str, Any]:
    """A call's variables. A parameter that was not given, and has no default, is unknown."""
    spec = function.node.args
    positional = [each.arg for each in (*spec.posonlyargs, *spec.args)]
    names = [*positional, *(each.arg for each in spec.kwonlyargs)]
    variables = {name: Unknown() for name in names} | ({} if REST in named else function.defaults)
    variables |= dict(zip(positional, arguments, strict=False))
    variables |= {name: value for name, value in named.items() if name in names}
    if spec.vararg:
        variables[spec.vararg.arg] = tuple(arguments[len(positional) :])
    if spec.kwarg:
        variables[spec.kwarg.arg] = {k: value for k, value in named.items() if k not in names}
    return variables


def _yields(node: ast.AST) -> bool:
    return any(
        isinstance(getattr(each, "value", None), ast.Yield) for each in getattr(node, "body", ())
    )
