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
from pipelore.documents.runs import Score, TargetResult
from pipelore.encoders.registry import ENCODERS
from pipelore.features import recipes as recipe_package
from pipelore.features.recipes.recipe import Recipe
from pipelore.features.registry import recipes
from pipelore.kg.location import open_store
from pipelore.metalearn.features.recommender import DerivedFeature, FeatureEvidence
from pipelore.pipelines import parts
from pipelore.pipelines.registry import operators
from pipelore.predictor.given_layout import ColumnForm, GivenLayout
from pipelore.predictor.model import ScorerRecord
from pipelore.predictor.model_set import ModelSet, ModelSetRecord
from pipelore.predictor.own_estimators import OwnClassifier, OwnRegressor
from pipelore.tasks.constant_targets import Constant

FILE = Path(__file__).with_name("surface.txt")
_OF_DERIVED_FEATURES = "pipelore.features.expressions", "pipelore.features.transformer"
_OF_OWN_ESTIMATORS = ColumnForm, GivenLayout, OwnClassifier, OwnRegressor, ScorerRecord
_OF_SEVERAL_TARGETS = Constant, ModelSet, ModelSetRecord, Score, TargetResult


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
    yield from (f"recipe {name}" for name in recipes())
    for module in pickled_modules():
        for name, each in vars(import_module(module)).items():
            if getattr(each, "__module__", None) == module and not name.startswith("_"):
                yield f"pickle {module} {name}"
    # A pickled estimator holds these.
    of_estimators = DerivedFeature, FeatureEvidence, *_OF_OWN_ESTIMATORS, *_OF_SEVERAL_TARGETS
    yield from (f"pickle {e.__module__} {e.__name__}" for e in of_estimators)
    for encoder in ENCODERS.values():
        yield from (f"pickle {e.__module__} {type(e).__name__}" for e in (encoder, encoder.weights))


def pickled_modules():
    """The modules that a fitted pipeline is made of."""
    found = [
        each.name
        for package in (parts, recipe_package)
        for each in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    return [*(name for name in found if name != Recipe.__module__), *_OF_DERIVED_FEATURES]


if __name__ == "__main__":
    FILE.write_text("".join(f"{line}\n" for line in sorted(released() | current())))
