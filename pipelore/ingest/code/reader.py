"""Read one file: its cells, the files that it imports, and the functions that it never calls."""

import ast
import builtins
from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from pipelore.errors import PipeloreError
from pipelore.ingest.code import calls, estimators, training
from pipelore.ingest.code.cells import cells_of
from pipelore.ingest.code.files import CodeFile
from pipelore.ingest.code.state import Findings, Model, TooLongError
from pipelore.ingest.code.statements import Statements
from pipelore.ingest.code.syntax import UNREADABLE, Parsed, parse
from pipelore.ingest.code.values import Imported, Own, Place, Scope, Unknown

_STEPS_FOR_A_STATEMENT, _STEPS_FOR_A_FILE = 100_000, 1_000_000
_USUAL_ALIASES = {
    "pd": "pandas",
    "np": "numpy",
    "xgb": "xgboost",
    "lgb": "lightgbm",
    "xrange": "builtins.range",
    **{name: name for name in ("sklearn", "xgboost", "lightgbm", "catboost")},
}
_SKLEARN_MODULES = {
    *("compose", "cross_validation", "decomposition", "discriminant_analysis", "ensemble"),
    *("feature_selection", "grid_search", "impute", "linear_model", "metrics", "model_selection"),
    *("naive_bayes", "neighbors", "neural_network", "pipeline", "preprocessing", "svm", "tree"),
}
# These have classes with the names of scikit-learn's.
_LOOKALIKES = ("pyspark", "cuml", "dask_ml", "h2o", "river", "snowflake")
_STARS = "* imports"


class Project:
    """The files that are read together, of which one may import another."""

    def __init__(self, files: Sequence[CodeFile]) -> None:
        self._by_last_name: dict[str, list[CodeFile]] = {}
        for file in files:
            self._by_last_name.setdefault("".join(file.module[-1:]), []).append(file)
        self._imported: dict[str, list[tuple[int | None, Parsed]]] = {}

    def module(self, path: str, importer: str) -> CodeFile | None:
        """The file that `import path` means: of several, the nearest to the importer."""
        parts = tuple(path.split("."))
        if parts[0] in (*calls.PLAIN_LIBRARIES, "pandas", "scipy", *estimators.libraries()):
            return None
        found = self._by_last_name.get(parts[-1], [])
        found = [e for e in found if e.module[-len(parts) :] == parts and e.name != importer]
        folders = set(PurePosixPath(importer).parents)

        def nearness(file: CodeFile) -> tuple[int, int]:
            return len(folders.intersection(PurePosixPath(file.name).parents)), -len(file.module)

        return max(found, key=nearness, default=None)

    def parsed(self, file: CodeFile, *, keeps: bool = False) -> list[tuple[int | None, Parsed]]:
        cells = self._imported.get(file.name) or [(c.number, parse(c.text)) for c in cells_of(file)]
        if keeps:
            self._imported[file.name] = cells
        return cells

    def read(self, file: CodeFile) -> Findings:
        return _Reader(self, file).read()


class _Reader(Statements):
    def __init__(self, project: Project, file: CodeFile) -> None:
        super().__init__(Place(file.name, None, 1))
        self._project, self._file = project, file
        self._modules: dict[str, dict[str, Any]] = {}
        self._steps_left = _STEPS_FOR_A_FILE

    def read(self) -> Findings:
        found, name = self.state.found, self._file.name
        scope, cells = (
            ChainMap[str, Any]({"__name__": "__main__"}),
            self._project.parsed(self._file),
        )
        self._modules[name] = scope.maps[0]  # type: ignore[assignment]
        for number, parsed in cells:
            for line in parsed.broken:
                self.state.skip("This is not valid Python.", Place(name, number, line))
            for statement in parsed.statements:
                place = Place(name, number, statement.lineno)
                if not self._guarded(partial(self.block, [statement], scope), place):
                    # Its variables must not keep the values that they had half-way.
                    for node in ast.walk(statement):
                        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                            scope[node.id] = Unknown()
        self._call_the_rest([each for _, parsed in cells for each in parsed.statements])
        unused = (each for each in found.built if not each.is_used and estimators.is_model(each))
        found.models += [Model(each, each.place) for each in unused]
        return found

    def lookup(self, name: str, scope: Scope) -> Any:
        if name in scope:
            return scope[name]
        if name == UNREADABLE:
            return Unknown()
        if name in _USUAL_ALIASES or hasattr(builtins, name):
            return Imported(_USUAL_ALIASES.get(name, f"builtins.{name}"))
        stars = scope.get(_STARS, ())
        if name in _SKLEARN_MODULES and "sklearn" in stars:
            return Imported(f"sklearn.{name}")
        is_scorer = "sklearn" in stars and name.endswith(("_score", "_error", "_loss"))
        is_function = is_scorer or name in training.FUNCTIONS
        if is_function or estimators.is_known_name(name):
            owners = (e for e in stars[::-1] if e in _LOOKALIKES or estimators.find(f"{e}.{name}"))
            return Imported(f"{next(owners, estimators.ANY_LIBRARY)}.{name}")
        return scope.maps[-1].setdefault(name, Unknown())

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Own):
            return self.member(owner, name)
        if not isinstance(owner, Imported):
            return calls.attribute(self.state, owner, name)
        variables = self._variables_of(owner.path)
        return variables[name] if name in variables else calls.imported(f"{owner.path}.{name}")

    def imports(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                path = alias.name if alias.asname else alias.name.partition(".")[0]
                self.store(alias.asname or path, Imported(path), scope)
            elif not node.module:
                self.store(alias.asname or alias.name, Imported(alias.name), scope)
            elif alias.name != "*":
                value = self.attribute(Imported(node.module), alias.name)
                self.store(alias.asname or alias.name, value, scope)
            else:
                variables = self._variables_of(node.module)
                stars = (*scope.get(_STARS, ()), *variables.get(_STARS, ()))
                for name in [name for name in variables if not name.startswith("_")]:
                    self.store(name, variables[name], scope)
                self.store(
                    _STARS, tuple(dict.fromkeys([*stars, Imported(node.module).library])), scope
                )

    def _variables_of(self, path: str) -> dict[str, Any]:
        """Those of one of the user's modules. What it holds by itself is found when it is read."""
        state = self.state
        if (file := self._project.module(path, state.place.file)) is None:
            return {}
        if file.name not in self._modules:
            variables = self._modules[file.name] = {"__name__": path}
            before, state.found = (state.found, state.place), Findings()
            try:
                for number, parsed in self._project.parsed(file, keeps=True):
                    state.place = Place(file.name, number, 1)
                    self.block(parsed.statements, ChainMap(variables))
            except PipeloreError:
                pass  # it is reported as a file of its own
            finally:
                state.found, state.place = before
        return self._modules[file.name]

    def _call_the_rest(self, statements: Sequence[ast.stmt]) -> None:
        """Call the other functions with unknown arguments, first those that nothing calls."""
        calls_ = (n.func for each in statements for n in ast.walk(each) if isinstance(n, ast.Call))
        mentioned = {getattr(each, "id", None) or getattr(each, "attr", None) for each in calls_}
        objects: dict[Own, Any] = {}

        def call(node: Any) -> None:
            function, owner = self.defined[node]
            if owner is not None:
                if owner not in objects:
                    objects[owner] = self.call(owner, [], {})
                function = self.member(objects[owner], node.name)
            if node not in self.called:
                self.call(function, [], {})

        while waiting := [
            node
            for node, (function, _) in self.defined.items()
            if node not in self.called and function.place.file == self._file.name
        ]:
            for node in sorted(waiting, key=lambda node: getattr(node, "name", "") in mentioned):
                if node not in self.called:
                    self._guarded(partial(call, node), self.defined[node][0].place)
                    self.called.add(node)

    def _guarded(self, follow: Callable[[], object], place: Place) -> bool:
        """Whether `follow` came to its end within the budget."""
        if self._steps_left <= 0:
            return False
        state = self.state
        state.place, state.steps_left = (
            place,
            (allowed := min(_STEPS_FOR_A_STATEMENT, self._steps_left)),
        )
        try:
            follow()
        except (TooLongError, RecursionError, *calls.WRONG):
            is_last = allowed == self._steps_left and state.steps_left < 0
            what = "The rest of the file" if is_last else "The rest of this statement"
            state.skip(f"{what} is too long or too intricate to follow.", place)
            return False
        finally:
            self._steps_left -= allowed - state.steps_left
        return True
