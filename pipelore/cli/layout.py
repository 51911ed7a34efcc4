"""Fit lines of text to the terminal."""

import shutil
import textwrap

_NARROWEST, _WIDEST = 60, 100


def wrapped(heading: str, words: str, hang: int = 2) -> list[str]:
    """`words` beside `heading`. Further lines are indented by `hang` more."""
    columns = shutil.get_terminal_size((_WIDEST, 0)).columns
    return textwrap.wrap(
        words,
        min(max(columns, _NARROWEST), _WIDEST),
        initial_indent=heading,
        subsequent_indent=" " * (len(heading) + hang),
        break_long_words=False,
        break_on_hyphens=False,
    )


def seconds(count: float) -> str:
    return f"{count:,.0f} s" if count >= 10 else f"{max(count, 0.1):.1f} s"
