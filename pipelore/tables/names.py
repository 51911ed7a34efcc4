"""Column names: made into unique strings, and matched whatever their case and spacing."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from pipelore.errors import counted

UNNAMED = "unnamed"
_MOST_IN_A_NAME, _LONGEST_IN_A_NAME = 3, 24
_NAMED_BY_PANDAS = re.compile(r"Unnamed: \d+(\.\d+)?")

_INVISIBLE = re.compile("[\ufeff\u200b]")


def clean_names(names: Iterable[object]) -> list[str]:
    """Trimmed, unique strings. Repeats are numbered as pandas numbers them: `a`, `a.1`, `a.2`."""
    written = [_written(name) for name in names]
    taken = set(written)
    repeats: dict[str, int] = {}
    cleaned = []
    for name in written:
        unique = name
        if name in repeats:
            while unique in taken:
                repeats[name] += 1
                unique = f"{name}.{repeats[name]}"
            taken.add(unique)
        repeats.setdefault(name, 0)
        cleaned.append(unique)
    return cleaned


def frame_name(columns: Sequence[str], rows: int) -> str:
    """A name for a table that has none, such as `spend, age and 4 more (5,000 rows)`."""
    if all(name.isdecimal() for name in columns):  # an array's
        return f"{counted(len(columns), 'column')} ({counted(rows, 'row')})"
    shown = len(columns) if len(columns) <= _MOST_IN_A_NAME else _MOST_IN_A_NAME - 1
    words = [name[:_LONGEST_IN_A_NAME] for name in columns[:shown]]
    words += [f"{len(columns) - shown:,} more"] * (len(columns) > shown)
    joined = " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
    return f"{joined} ({counted(rows, 'row')})"


def is_unnamed(name: str) -> bool:
    """Whether `clean_names` made this name up."""
    return name.partition(".")[0] == UNNAMED


def folded(name: str) -> str:
    """A name without letter case and spacing, for comparing names."""
    return _written(name).casefold()


def as_keyword(written: str) -> str:
    """One of Pipelore's own names, however it was typed: "ROC-AUC" is `roc_auc`."""
    return "_".join(written.casefold().replace("-", " ").split())


def locate(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """Each wanted name's position in `names`. Exact matches go first: `x` and `X` may differ."""
    unclaimed = {name: position for position, name in enumerate(names)}
    exact = [unclaimed.pop(name, None) for name in wanted]
    if None not in exact:
        return exact
    loose = {_loose(name): position for name, position in reversed(unclaimed.items())}
    return [
        loose.pop(_loose(name), None) if position is None else position
        for name, position in zip(wanted, exact, strict=True)
    ]


def _loose(name: str) -> str:
    return folded(name).replace("_", " ")


def _written(name: object) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    text = " ".join(str(part) for part in parts if part is not None)
    text = " ".join(_INVISIBLE.sub("", text).split())
    if not text or _NAMED_BY_PANDAS.fullmatch(text):
        return UNNAMED
    return unicodedata.normalize("NFC", text)
