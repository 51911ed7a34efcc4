"""The libraries that an exported script needs."""

import re
from importlib.metadata import PackageNotFoundError, version
from itertools import chain

from pipelore.explaining.bundle import Bundle
from pipelore.kg.records import RunRecord
from pipelore.pipelines.operators.libraries.lookup import library_classes

_ALWAYS_NEEDED = ("numpy", "pandas", "pyarrow", "scipy", "scikit-learn")
# For the modules that only text and pictures need, which a run's record does not list.
_LIBRARIES_OF_MODULES = {
    "PIL": ("pillow",),
    "huggingface_hub": ("huggingface-hub",),
    "onnxruntime": ("onnxruntime",),
    "platformdirs": ("platformdirs",),
    "timm": ("onnxscript", "timm", "torch"),
    "tokenizers": ("tokenizers",),
}


def requirements_of(run: RunRecord, parts: Bundle) -> list[str]:
    """The libraries to install, each at the version that the run had, if it had it."""
    source = "\n".join([*parts.imports, parts.source])
    imported = re.findall(r"^ *(?:import|from) (\w+)", source, re.M)
    pins = {
        name: f"=={pinned}"
        for name, pinned in run.libraries.items()
        if name in _ALWAYS_NEEDED or name.removesuffix("-cpu") in imported
    }
    optional = {
        e.library.package: (e.library.distribution,)
        for e in library_classes().values()
        if e.library.qualifies
    }
    of_modules = _LIBRARIES_OF_MODULES | optional
    for name in chain(*(own for each, own in of_modules.items() if each in imported)):
        try:
            pins.setdefault(name, f"=={version(name)}")
        except PackageNotFoundError:
            pins[name] = ""
    return [name + pin for name, pin in pins.items()]
