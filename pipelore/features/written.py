"""The features that a team wrote in its own code. A run measures them before any candidate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pipelore.features.feature import Feature, Input
from pipelore.features.registry import name_of, recipes
from pipelore.features.results import ColumnProfile, FeatureResult
from pipelore.tables.columns import Column
from pipelore.tables.names import folded


@dataclass(frozen=True)
class Written:
    feature: Feature
    kinds: dict[str, str]  # of the columns that it reads
    helped: bool

    def on(self, columns: Sequence[Column]) -> Feature | None:
        """The same feature of another table, if that has columns of the same names and kinds."""
        present = {(folded(each.name), str(each.kind)): each.name for each in columns}
        keys = {name: (folded(name), kind) for name, kind in self.kinds.items()}
        if not all(key in present for key in keys.values()):
            return None
        return _renamed(self.feature, {name: present[key] for name, key in keys.items()})


def written_in(
    columns: Sequence[ColumnProfile], results: Sequence[FeatureResult]
) -> tuple[Written, ...]:
    """The features of a screening that stored them all, each with those from which it is made."""
    inputs: dict[str, Input] = {each.name: each.name for each in columns if each.recipe is None}
    kinds, written = {each.name: each.kind for each in columns}, dict[int, Written]()
    # A derived column is listed after those that it reads.
    for place, result in sorted(enumerate(results), key=lambda each: max(each[1].inputs)):
        names = [columns[each].name for each in result.inputs]
        if _is_sound(result) and all(name in inputs for name in names):
            parts = tuple(inputs[name] for name in names)
            feature = Feature(result.recipe, parts, result.setting, result.label)
            inputs.setdefault(name_of(feature), feature)
            written[place] = Written(feature, {n: kinds[n] for n in feature.columns}, result.kept)
    return tuple(written[place] for place in sorted(written))


def _is_sound(result: FeatureResult) -> bool:
    """A snapshot may come from another version, with other recipes."""
    recipe = recipes().get(result.recipe)
    return recipe is not None and (0 < result.setting < 2**31) == bool(recipe.settings)


def _renamed(feature: Feature, names: Mapping[str, str]) -> Feature:
    inputs = (names[e] if isinstance(e, str) else _renamed(e, names) for e in feature.inputs)
    return replace(feature, inputs=tuple(inputs))
