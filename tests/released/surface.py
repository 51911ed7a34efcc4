"""Every name that a user's program, or a stored pickle, can depend on.

After a deliberate addition, run `python -m tests.released.surface`. It never removes a line.
"""

import inspect
import pkgutil
import tempfile
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path

import pipelore
from pipelore.api.app import create_app
from pipelore.api.settings import Settings
from pipelore.cli.main import pipelore as command_line
from pipelore.kg.location import open_store
from pipelore.pipelines import parts
from pipelore.pipelines.registry import operators

FILE = Path(__file__).with_name("surface.txt")


def released():
    return set(FILE.read_text().splitlines())


def current():
    return {*_commands(command_line, "command"), *_python(), *_http(), *_stored()}


def _commands(command, path):
    yield path
    yield from (f"{path} {name}" for parameter in command.params for name in parameter.opts)
    for name, below in getattr(command, "commands", {}).items():
        yield from _commands(below, f"{path} {name}")


def _python():
    for name in set(pipelore.__all__) - {"PipeloreError"}:
        exported = getattr(pipelore, name)
        if is_dataclass(exported):
            yield from (f"python {name} {each.name}" for each in fields(exported) if each.repr)
        else:
            yield from (f"python {name} {each}" for each in inspect.signature(exported).parameters)


def _http():
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder, "graph.db")) as store:
        described = create_app(store, Settings(jobs=Path(folder, "jobs"))).openapi()
    for path, methods in described["paths"].items():
        for method, route in methods.items():
            yield f"http {method} {path}"
            yield from (f"http {method} {path} {p['name']}" for p in route.get("parameters", ()))
    for name, schema in described["components"]["schemas"].items():
        yield from (f"json {name} {field}" for field in schema.get("properties", ()))


def _stored():
    yield from (f"operator {name}" for name in operators())
    for found in pkgutil.iter_modules(parts.__path__, f"{parts.__name__}."):
        for name, each in vars(import_module(found.name)).items():
            if getattr(each, "__module__", None) == found.name and not name.startswith("_"):
                yield f"pickle {found.name} {name}"


if __name__ == "__main__":
    FILE.write_text("".join(f"{line}\n" for line in sorted(released() | current())))
