"""Pickle objects that hold a user's own code, and tell two such objects apart.

That code may live in a notebook cell, a closure or a module beside the script, none of which a
worker or a later process can import. So it is pickled by value, with cloudpickle.
"""

import hashlib
import io
import pickle
import sys
import sysconfig
import threading
import uuid
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

_NOT_OF_THE_DEFINITION = ("_abc_impl", "__slotnames__", "__firstlineno__", "__abstractmethods__")
_registry_lock = threading.RLock()  # cloudpickle's list of modules is one for the process


def dumps(value: object) -> bytes:
    """A pickle that holds the code of `value`, unless that comes from an installed package."""
    walk = _Definitions()
    with suppress(Exception):  # cloudpickle's own error says more
        walk.dump(value)
    with _registry_lock, ExitStack() as stack, suppress(Exception):
        for name in walk.modules - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return cloudpickle.dumps(value)
    # A module that holds a lock or a connection can still be imported by its name.
    return cloudpickle.dumps(value)


def loads(content: bytes) -> Any:
    """Unpickle `content`, which runs any code that is in it."""
    return _Unpickler(io.BytesIO(content)).load()


def digest_of(value: object) -> str:
    """A hash of the settings of `value`, its code, and all that the code refers to.

    It leaves out file names and line numbers, so that a cell which is run again gives the same.
    Where it cannot be taken it is random, so that two different objects never share one.
    """
    walk = _Definitions()
    walk.fast = True  # or else equal strings would hash by whether they are one object
    try:
        walk.dump(value)
    except Exception:
        return uuid.uuid4().hex[:16]
    return walk.hash.hexdigest()[:16]


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        is_setter = module.startswith("cloudpickle") and name == "_class_setstate"
        return partial(_set_unless_defined, found) if is_setter else found


def _set_unless_defined(set_state: Any, kind: type, state: tuple[dict[str, Any], Any]) -> None:
    """In the process that defined a class, cloudpickle would replace its methods by copies."""
    if not (state[0].keys() - _NOT_OF_THE_DEFINITION <= vars(kind).keys()):
        set_state(kind, state)


class _Definitions(cloudpickle.Pickler):
    """Hashes an object with the definitions in it, and lists the user's modules that it meets."""

    def __init__(self) -> None:
        self.hash, self.modules = hashlib.sha256(), set[str]()
        self._seen: dict[Any, int] = {}
        super().__init__(_Sink(self.hash.update))

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            return list, ((value.co_code, value.co_consts, value.co_names),)
        if not isinstance(value, type | FunctionType | ModuleType):
            return NotImplemented
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__
        if module == "builtins" or (_is_installed(module) and _has_a_name(value)):
            return super().reducer_override(value)
        if value in self._seen:
            return list, ((self._seen[value],),)
        self._seen[value] = len(self._seen)
        if module != "__main__" and module in sys.modules and not _is_installed(module):
            self.modules.add(module)
        return list, ((value.__name__, _definition(value)),)


class _Sink:
    def __init__(self, write: Any) -> None:
        self.write = write


def _definition(value: type | FunctionType | ModuleType) -> object:
    if isinstance(value, ModuleType):
        file = getattr(value, "__file__", None)
        return Path(file).read_bytes() if file else uuid.uuid4().hex
    if isinstance(value, type):
        own = {name: each for name, each in vars(value).items() if _defines(name, each)}
        # A set's order differs between processes.
        sets = {name: sorted(map(repr, each)) for name, each in own.items() if type(each) is set}
        return value.__bases__, own | sets
    names = sorted(_names_in(value.__code__) & value.__globals__.keys())
    cells = [cell.cell_contents for cell in value.__closure__ or ()]
    referred = {name: value.__globals__[name] for name in names}
    return value.__code__, value.__defaults__, value.__kwdefaults__, cells, referred


def _defines(name: str, member: object) -> bool:
    is_special = name.startswith("__") and not isinstance(member, FunctionType)
    return not is_special and name not in _NOT_OF_THE_DEFINITION


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


def _has_a_name(value: type | FunctionType | ModuleType) -> bool:
    return "<" not in getattr(value, "__qualname__", "")  # as in `<lambda>` and `<locals>`


def _is_installed(name: str | None) -> bool:
    """Whether any process of this Python can import the module, or it is compiled and must be."""
    module = sys.modules.get(name or "")
    if name == "__main__" or getattr(module, "__spec__", None) is None:
        return False
    file = getattr(module, "__file__", None) or ""
    return not file.endswith(".py") or _is_in_a_library(Path(file), str(name))


@cache
def _is_in_a_library(file: Path, module: str) -> bool:
    if module.partition(".")[0] == __package__ or file.is_relative_to(sysconfig.get_path("stdlib")):
        return True
    # An installer leaves its metadata beside the package, wherever it has put that.
    depth = module.count(".") + (file.name == "__init__.py")
    return any(any(root.glob("*.dist-info")) for root in file.parents[depth : depth + 1]) or (
        not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    )
