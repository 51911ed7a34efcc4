"""The errors that users see, and phrases that their messages share."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec

_MOST_CHOICES_LISTED = 12
_MODULES_OF_EXTRAS = {
    "train": ("torch", "torch_geometric", "matplotlib"),
    "images": ("timm", "torch", "onnxscript"),
    "mlflow": ("mlflow",),
    "dask": ("distributed",),
}


class PipeloreError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class TooLargeError(PipeloreError):
    """Input past a stated limit."""


class GraphError(PipeloreError):
    """Trouble with the graph's storage, and not with what was asked of it."""


class LockedError(GraphError):
    """Another writer keeps the graph locked."""

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self.location = location

    def __str__(self) -> str:
        return f"Another program keeps the graph at {self.location} locked."


def unknown_name(what: str, name: str, choices: Iterable[str]) -> PipeloreError:
    """An error that suggests the nearest of `choices`, or lists them if none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    begun = [choice for choice in by_folded if name and choice.startswith(name.casefold())]
    if nearest := get_close_matches(name.casefold(), by_folded, n=1) or begun:
        return PipeloreError(
            f"There is no {what} {name!r}. Did you mean {by_folded[nearest[0]]!r}?"
        )
    offered = listed(list(by_folded.values()), _MOST_CHOICES_LISTED)
    return PipeloreError(f"There is no {what} {name!r}. Choose from {offered}.")


def listed(names: Sequence[object], most: int = 6) -> str:
    """Quote and join at most `most` names, as in `'a', 'b' and 'c'`."""
    words = [repr(name) for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def require_extra(extra: str) -> None:
    if not all(map(find_spec, _MODULES_OF_EXTRAS[extra])):
        raise PipeloreError(f"This needs the {extra} extra: pip install 'pipelore[{extra}]'")


@contextmanager
def going_on_without(what: str) -> Iterator[None]:
    """Turn an error in an optional step into a warning, so that the run still gives its model."""
    try:
        yield
    except Exception as error:
        warnings.warn(f"The run goes on without {what}: {error!r}", RuntimeWarning, stacklevel=3)
