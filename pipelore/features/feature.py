"""A derived feature as frozen data: a recipe's name and the columns that it reads."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    recipe: str
    inputs: "tuple[str | Feature, ...]"  # a column's name, or a feature that is derived first
    setting: int = 0  # such as the length of a window
    label: int | None = None  # of several classes, the number of the one that it is about

    @property
    def columns(self) -> tuple[str, ...]:
        """The table's columns that it reads, directly or through other features."""
        nested = (each.columns if isinstance(each, Feature) else [each] for each in self.inputs)
        return tuple(dict.fromkeys(name for names in nested for name in names))


Input = str | Feature
