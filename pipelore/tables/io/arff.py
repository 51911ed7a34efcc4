"""Weka's ARFF files, dense or sparse.

No maintained library reads them all: SciPy's reader lacks sparse rows and strings, and liac-arff
lacks dates.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from pipelore.errors import PipeloreError
from pipelore.tables.columns import place
from pipelore.tables.io.limits import check_shape
from pipelore.tables.io.sheet import Sheet, text_frames

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(
    rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*"
    r"(?:\{(.*)\}|(numeric|real|integer|string|date)\b\s*(.*))",
    re.IGNORECASE,
)
_VALUE = re.compile(rf" *+({_QUOTED}|[^,\t]*+) *+(?:\s*+,\s*|\t\s*|(?P<last>$))")
_QUOTED_OR_COMMENT = re.compile(rf"(?<![\w\\])({_QUOTED})|(?:^|(?<=[\s'\"}}]))%.*")
_SPARSE_VALUE = re.compile(rf"\s*+([0-9]{{1,9}})\s++({_QUOTED}|[^,]*)\s*(?:,|$)")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# Java's date patterns, as `strptime` spells them.
_DATE_FIELDS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "a": "%p", "EEE": "%a", "Z": "%z", "X": "%z", "XXX": "%z", "z": "%Z",
}  # fmt: skip
_LONGEST_DATE_FORMAT = 100


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: str  # numeric, nominal, string or date
    omitted: str | None = None  # what a sparse row means by leaving it out
    date_format: str = "ISO8601"


def read_arff(lines: Iterable[str], name: str) -> Sheet:
    """Cells typed as the header declares them: nominal attributes become categories."""
    stripped = enumerate(map(_without_comment, lines), start=1)
    content = ((number, line) for number, line in stripped if line)
    attributes = list(_attributes(content, name))
    if not attributes:
        raise PipeloreError(f"{name} has no @attribute lines, so it is not an ARFF file.")
    check_shape(name, 0, len(attributes))
    [text] = text_frames(_rows(content, attributes, name), len(attributes), name)
    cells = pd.DataFrame({p: _typed(text[p], attribute) for p, attribute in enumerate(attributes)})
    return Sheet(cells.set_axis([attribute.name for attribute in attributes], axis=1))


def _without_comment(line: str) -> str:
    """The line without its comment. A % within a word, as in `50%`, starts none."""
    return (_QUOTED_OR_COMMENT.sub(r"\1", line) if "%" in line else line).strip()


def _attributes(content: Iterator[tuple[int, str]], name: str) -> Iterator[_Attribute]:
    """Parse the attributes, consuming `content` up to and including the line `@data`."""
    for number, line in content:
        if line.lower().startswith("@data"):
            return
        if line.lower().startswith("@relation"):
            continue
        if not (found := _ATTRIBUTE.fullmatch(line)):
            raise PipeloreError(
                f"Line {number} of {name} is not a numeric, nominal, string or date @attribute: "
                f"{line[:60]!r}. Correct or remove it."
            )
        title, declared = _unquoted(found[1]), (found[3] or "nominal").lower()
        if declared == "nominal":
            yield _Attribute(title, declared, omitted=_values(found[2].strip())[0])
        elif declared == "date" and found[4]:
            if not (date_format := _strptime_format(_unquoted(found[4]))):
                raise PipeloreError(
                    f"Line {number} of {name} has the date format {found[4][:60]}, which cannot "
                    'be read. Write one like "yyyy-MM-dd HH:mm:ss".'
                )
            yield _Attribute(title, declared, date_format=date_format)
        elif declared in ("date", "string"):
            yield _Attribute(title, declared)
        else:
            yield _Attribute(title, "numeric", omitted="0")


def _rows(
    content: Iterator[tuple[int, str]], attributes: list[_Attribute], name: str
) -> Iterator[list[str | None]]:
    omitted = [attribute.omitted for attribute in attributes]
    for number, line in content:
        row = _sparse_values(line, omitted) if line[0] == "{" else _values(line.removesuffix(","))
        if row is None or len(row) != len(attributes):
            raise PipeloreError(
                f"Line {number} of {name} does not fit its {len(attributes)} attributes. Give "
                "each one value, with ? for a missing one and quotes around any with a comma."
            )
        yield row


def _values(line: str) -> list[str | None]:
    values = []
    for found in _VALUE.finditer(line):
        values.append(_value(found[1]))
        if found["last"] is not None:
            break
    return values


def _sparse_values(line: str, omitted: list[str | None]) -> list[str | None] | None:
    row, inner, position = omitted.copy(), line[1:-1].strip(), 0
    while position < len(inner):
        found = _SPARSE_VALUE.match(inner, position)
        if not found or int(found[1]) >= len(row):
            return None
        row[int(found[1])], position = _value(found[2]), found.end()
    return row if line.endswith("}") else None


def _value(token: str) -> str | None:
    token = token.strip()
    return None if token == "?" else _unquoted(token)


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _strptime_format(pattern: str) -> str | None:
    """A Java date pattern as `strptime` spells it, or None if it cannot."""
    if len(pattern) > _LONGEST_DATE_FORMAT:
        return None
    spelled = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda part: _DATE_FIELDS.get(part[0], part[1] or part[0]),
        pattern.replace("%", "%%"),
    )
    try:
        pd.to_datetime(["x"], format=spelled, errors="coerce")
    except (ValueError, re.error):  # as for a field that comes twice
        return None
    return spelled


def _typed(text: pd.Series, attribute: _Attribute) -> pd.Series:
    if attribute.type in ("nominal", "string"):
        return text.astype("category") if attribute.type == "nominal" else text
    if attribute.type == "date":
        values = pd.to_datetime(text, format=attribute.date_format, errors="coerce", utc=True)
    else:
        values = pd.to_numeric(text, errors="coerce")
    unread = (values.isna() & text.notna() & (text.str.lower() != "nan")).to_numpy()
    if unread.any():
        raise PipeloreError(
            f"{place(attribute.name, text, int(unread.argmax()))}, which does not fit its "
            f"declaration as {attribute.type}. Correct it, or write ? for a missing value."
        )
    # `to_numeric` is a digit short of exact for long fractions.
    return text.astype(float) if values.dtype == float else values
