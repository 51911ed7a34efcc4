"""Options of the form NAME=VALUE, as the command line and the API's forms both take them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from pipelore.errors import PipeloreError, listed

Entries: TypeAlias = str | Sequence[str] | Mapping[str, str] | None


def as_entries(given: Entries) -> list[str]:
    """NAME=VALUE entries, from one of them, several, or a dict as Python's users write it."""
    if isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    return [given] if isinstance(given, str) else list(given or ())


def kinds_in(entries: Iterable[str]) -> dict[str, str]:
    """Parse COLUMN=KIND entries. A column's name may itself hold an equals sign."""
    parts = (_checked(entry, "COLUMN=KIND, as in zip=categorical") for entry in entries)
    return {name: kind for name, _, kind in (entry.rpartition("=") for entry in parts)}


def lists_in(entries: Iterable[str], form: str) -> dict[str, list[str]]:
    """Parse NAME=VALUE entries into the values of each name. An error shows `form`."""
    lists = defaultdict(list)
    for entry in entries:
        name, _, value = _checked(entry, form).partition("=")
        lists[name.strip()].append(value)
    return dict(lists)


def _checked(entry: str, form: str) -> str:
    if "=" not in entry:
        raise PipeloreError(f"{entry!r} is not {form}.")
    return entry


def one_target(given: Sequence[str]) -> str | None:
    """The value of a `--target` that is not repeatable, or None."""
    if len(set(given)) > 1:
        raise PipeloreError(
            f"Ingestion takes one --target, but got {listed(given)}. Ingest the work on each "
            "target by itself, and --drop the others."
        )
    return given[0] if given else None
