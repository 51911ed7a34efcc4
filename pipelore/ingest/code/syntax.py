"""Parse a cell. Magics, shell lines and Python 2's prints go, and a broken line costs only itself.

Every line keeps its number.
"""

import ast
import re
import textwrap
import tokenize
import warnings
from itertools import pairwise
from typing import NamedTuple

# What a broken statement may have assigned is given this name's value, so no older value stands in.
UNREADABLE = "__unreadable__"

_LONGEST_STATEMENT, _MOST_BROKEN = 1_000, 100
_CELL_MAGIC = re.compile(r"\s*%%(\w+)")
_MAGICS_AROUND_PYTHON = {"time", "timeit", "capture", "prun", "memit", "writefile", "file"}
_TIMED = re.compile(r"%(?:time|timeit|memit|prun)\s+(?:-[nr] ?\d+\s+|-\w\s+)*")
_RUN = re.compile(r"""%run\s+(?:-\w\s+)*["']?([\w./]+?)(?:\.py|\.ipynb)?["']?\s*$""")
_CAPTURED = re.compile(r"([\w, ]+=)\s*[!%]")
_NOT_PYTHON = re.compile(r"[!%?]|[\w.]+\?+\s*$|(?:pip3?|conda|cd|ls|cat|mkdir) +[-\w./~]")
_OLD_PRINT = re.compile(r"(?:^|(?<=:))\s*print\b.*", re.DOTALL)
_OLD_EXCEPT = re.compile(r"^(except\s+[\w.]+)\s*,\s*(\w+\s*:)")
_ASSIGNED = re.compile(
    r"^\s*(\w+(?:\s*,\s*\w+)*)\s*(?:[-+*/]?=(?!=)|\[.*\]\s*=|\.(?:update|set_params)\b)"
)
_CONTINUES = re.compile(r"\s|$|[#)\]}]|(?:else|elif|except|finally)\b")
# What a part of a compound statement needs before and after it, to be parsed alone.
_SURROUNDINGS = (
    ("", ""),
    ("", "\n pass"),
    ("if 0: pass\n", "\n pass"),
    ("if 0: pass\n", ""),
    ("try: pass\n", "\n pass"),
    ("try: pass\n", ""),
    ("", "\n pass\nfinally: pass"),
    ("", "\nfinally: pass"),
    ("", "\ndef f(): pass"),
    ("", "\n case _: pass"),
    ("match 0:\n ", "\n  pass"),
)


class Parsed(NamedTuple):
    statements: list[ast.stmt]
    broken: list[int]  # the lines at which statements were left out


def parse(text: str) -> Parsed:
    if (magic := _CELL_MAGIC.match(text)) and magic[1] not in _MAGICS_AROUND_PYTHON:
        return Parsed([], [])
    if (statements := _statements(text)) is not None:
        return Parsed(statements, [])
    # Code that was pasted from a web page has no-break spaces.
    lines = textwrap.dedent(text.replace("\xa0", " ").expandtabs()).split("\n")
    broken = _repair(lines)
    if (statements := _statements("\n".join(lines))) is not None:
        return Parsed(statements, broken)
    # The indentation is wrong somewhere, so each top-level statement is parsed by itself.
    starts = [n for n, line in enumerate(lines) if not n or not _CONTINUES.match(line)]
    statements = []
    for start, end in pairwise([*starts, len(lines)]):
        if (found := _statements("\n".join(lines[start:end]))) is None:
            broken.append(start + 1)
            found = _statements(_forgetting(lines[start:end])) or []
        statements += [ast.increment_lineno(each, start) for each in found]
    return Parsed(statements, sorted(set(broken)))


def _statements(text: str) -> list[ast.stmt] | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # about the user's escape sequences
            return ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _repair(lines: list[str]) -> list[int]:
    """Replace each statement of `lines` that is not Python 3, and list those that were broken."""
    broken, start = list[int](), 0
    while start < len(lines):
        code = lines[start].lstrip()
        if not code or code.startswith("#"):
            start += 1
            continue
        indent = lines[start][: -len(code)]
        lines[start] = indent + _without_magic(code)
        if code[0] == "!":
            for number in range(start + 1, len(lines)):
                if not code.endswith("\\"):
                    break
                code, lines[number] = lines[number], ""
        end = _end_of_statement(lines, start)
        written = "\n".join(lines[start:end]).lstrip()
        if not _is_valid(written):
            written = _OLD_PRINT.sub("pass", _OLD_EXCEPT.sub(r"\1 as \2", written), count=1)
            if not _is_valid(written):
                broken.append(start + 1)
                is_hopeless = len(broken) == _MOST_BROKEN
                end = len(lines) if is_hopeless else _end_of_block(lines, start, len(indent))
                written = _forgetting(lines[start:end])
            new = (indent + written).split("\n")
            lines[start:end] = new + [""] * (end - start - len(new))
        start = end
    return broken


def _without_magic(code: str) -> str:
    if timed := _TIMED.match(code):
        return code[timed.end() :]
    if run := _RUN.match(code):
        name = run[1].rpartition("/")[2]
        return f"from {name} import *" if name.isidentifier() else "pass"
    if captured := _CAPTURED.match(code):
        return f"{captured[1]} {UNREADABLE}"
    if _NOT_PYTHON.match(code) and not _is_valid(code):
        return "pass"
    return code


def _end_of_statement(lines: list[str], start: int) -> int:
    following = (lines[n] + "\n" for n in range(start, min(len(lines), start + _LONGEST_STATEMENT)))
    try:
        for token in tokenize.generate_tokens(lambda: next(following, "")):
            if token.type == tokenize.NEWLINE:
                return start + token.start[0]
    except (tokenize.TokenError, SyntaxError, ValueError):
        pass
    return start + 1


def _end_of_block(lines: list[str], start: int, indent: int) -> int:
    """A broken statement's brackets may not match, so its indentation tells where it ends."""
    for number in range(start + 1, len(lines)):
        code = lines[number].lstrip()
        if code and code[0] not in "#)]}" and len(lines[number]) - len(code) <= indent:
            return number
    return len(lines)


def _is_valid(code: str) -> bool:
    return any(_statements(before + code + after) is not None for before, after in _SURROUNDINGS)


def _forgetting(lines: list[str]) -> str:
    """A statement that makes unknown the variables that `lines` seem to assign."""
    found = (assigned[1] for line in lines if (assigned := _ASSIGNED.match(line)))
    names = [
        name for each in found for name in re.findall(r"\w+", each) if _statements(f"{name}=0")
    ]
    return " = ".join([*names, UNREADABLE])
