"""Find an allowed class by its name or by the class itself."""

from collections.abc import Collection
from functools import cache

from pipelore.pipelines.operators.libraries.allowed import (
    boosters,
    category_encoders,
    feature_engine,
    imbalanced_learn,
    sklearn_models,
    sklearn_transformers,
    skrub,
)
from pipelore.pipelines.operators.libraries.entry import LibraryClass, import_library
from pipelore.pipelines.operators.plugins import offered

# Of classes with one name, an earlier library's is preferred.
_ALLOW_LISTS = (
    *(sklearn_models, sklearn_transformers, boosters),
    *(skrub, category_encoders, feature_engine, imbalanced_learn),
)


@cache
def library_classes() -> dict[str, LibraryClass]:
    """Every allowed class by the name that pipelines store, whether it is installed or not."""
    listed = [entry for each in _ALLOW_LISTS for entry in each.CLASSES]
    from_plugins = [each for each in offered() if isinstance(each, LibraryClass)]
    known = {(entry.library.package, entry.class_name) for entry in listed}
    new = (each for each in from_plugins if (each.library.package, each.class_name) not in known)
    return {entry.name: entry for entry in (*listed, *new)}


def find(name: str, settings: Collection[str] = ()) -> LibraryClass | None:
    """The entry for an import path, such as `sklearn.svm.SVC`, or for a class's bare name.

    Several libraries have a `OneHotEncoder`. A bare name means the first that has the `settings`.
    """
    path, _, class_name = name.rpartition(".")
    namesakes = [
        entry
        for entry in library_classes().values()
        if class_name == entry.class_name or class_name in entry.presets
        if path.partition(".")[0] in ("", entry.library.package)
    ]
    if len(namesakes) > 1 and settings:
        for entry in namesakes:
            if not entry.absence and entry.defaults().keys() >= set(settings):
                return entry
    return namesakes[0] if namesakes else None


def entry_of(kind: type) -> LibraryClass | None:
    """The entry for exactly this class. A subclass may do anything, so it has none."""
    entry = find(f"{kind.__module__}.{kind.__name__}")
    is_same = entry and getattr(import_library(entry.module), kind.__name__, None) is kind
    return entry if is_same else None
