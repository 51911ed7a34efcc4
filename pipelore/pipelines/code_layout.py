"""Lay out nested calls and lists as Python source, with a line for each item where one is long."""

from typing import NamedTuple

_INDENT = 4


class Brackets(NamedTuple):
    opening: str
    items: "list[tuple[str, Brackets | str]]"  # each after a prefix such as `seed=`
    closing: str

    def __str__(self) -> str:
        lone_comma = "," if self.opening == "(" and len(self.items) == 1 else ""
        items = ", ".join(f"{prefix}{item}" for prefix, item in self.items)
        return f"{self.opening}{items}{lone_comma}{self.closing}"


def laid_out(tree: Brackets | str, width: int, indent: int = 0, used: int = 0) -> str:
    """`used` characters of the first line are taken, beyond the indent."""
    if isinstance(tree, str) or indent + used + len(str(tree)) < width:
        return str(tree)
    inner = indent + _INDENT
    lines = (
        f"{' ' * inner}{prefix}{laid_out(item, width, inner, len(prefix))},\n"
        for prefix, item in tree.items
    )
    return f"{tree.opening}\n{''.join(lines)}{' ' * indent}{tree.closing}"


def filled(tree: Brackets | str, width: int, indent: int = 0, used: int = 0) -> str:
    """As `laid_out`, but plain values share lines."""
    if isinstance(tree, str) or indent + used + len(str(tree)) < width:
        return str(tree)
    inner, lines, is_open = indent + _INDENT, list[str](), False
    for prefix, item in tree.items:
        text = f"{prefix}{filled(item, width, inner, len(prefix))},"
        is_plain = isinstance(item, str) or bool(prefix and "\n" not in text)
        if is_open and is_plain and len(lines[-1]) + len(text) < width:
            lines[-1] += f" {text}"
        else:
            lines.append(" " * inner + text)
        is_open = is_plain
    return "\n".join([tree.opening, *lines, " " * indent + tree.closing])
