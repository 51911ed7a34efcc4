"""Copy definitions out of this package's source, with all that they need and no more.

So exported code computes exactly what was validated, and there is no second version to keep up.
The copies share one namespace, which a test keeps free of clashes.
"""

import ast
import inspect
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from graphlib import TopologicalSorter
from importlib import import_module
from typing import NamedTuple


class Bundle(NamedTuple):
    imports: list[str]
    source: str


class Definition(NamedTuple):
    line: int
    source: str  # with the comments and the blank lines above it
    uses: frozenset[str]


class Import(NamedTuple):
    module: str
    name: str | None  # None for the module itself
    alias: str | None


def bundle(wanted: Iterable[tuple[str, str]], modules: Iterable[str]) -> Bundle:
    """Collect the source of the `wanted` (module, name) pairs, or for a library's the import.

    `modules` are imported as well.
    """
    imports = {Import(module, None, None) for module in modules}
    copied: dict[str, set[Definition]] = defaultdict(set)
    needs: dict[str, set[str]] = defaultdict(set)
    waiting = sorted(wanted)
    while waiting:
        module, name = waiting.pop()
        if not module.startswith("pipelore."):
            imports.add(Import(module, name, None))
            continue
        match names_in(module).get(name):
            case Import(home, str(original)) if home.startswith("pipelore."):
                needs[module].add(home)
                waiting.append((home, original))
            case Import() as found:
                imports.add(found)
            case Definition() as found if found not in copied[module]:
                copied[module].add(found)
                waiting += [(module, used) for used in found.uses]
    order = TopologicalSorter({module: sorted(needs[module]) for module in sorted(copied)})
    parts = ("".join(each.source for each in sorted(copied[m])) for m in order.static_order())
    return Bundle(_statements(imports), "\n\n\n".join(part.strip() for part in parts))


@cache
def names_in(module: str) -> dict[str, Definition | Import]:
    """What each name at the top of a module stands for."""
    source = inspect.getsource(import_module(module))
    lines, start = source.splitlines(keepends=True), 0
    names: dict[str, Definition | Import] = {}
    for node in ast.parse(source).body:
        text, start = "".join(lines[start : node.end_lineno]), node.end_lineno or 0
        match node:
            case ast.Import(aliases):
                names |= {a.asname or a.name: Import(a.name, None, a.asname) for a in aliases}
            case ast.ImportFrom(str(home), aliases):
                names |= {a.asname or a.name: Import(home, a.name, a.asname) for a in aliases}
            case ast.FunctionDef(name) | ast.ClassDef(name):
                names[name] = Definition(node.lineno, text, _names_under(node))
            case ast.Assign([target]) | ast.AnnAssign(target):
                found = Definition(node.lineno, text, _names_under(node))
                names |= dict.fromkeys(_names_under(target), found)
    return names


def _names_under(node: ast.AST) -> frozenset[str]:
    return frozenset(each.id for each in ast.walk(node) if isinstance(each, ast.Name))


def _statements(imports: set[Import]) -> list[str]:
    """The standard library's come first, and then a blank line."""
    standard = {
        each for each in imports if each.module.partition(".")[0] in sys.stdlib_module_names
    }
    return [*_sorted(standard), "", *_sorted(imports - standard)]


def _sorted(imports: set[Import]) -> Iterator[str]:
    by_module = defaultdict(list)
    for module, name, alias in sorted(imports, key=str):
        renamed = f" as {alias}" if alias else ""
        if name is None:
            yield f"import {module}{renamed}"
        else:
            by_module[module].append(name + renamed)
    yield from (f"from {module} import {', '.join(names)}" for module, names in by_module.items())
