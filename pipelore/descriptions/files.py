"""Get the text of a description out of a Markdown, text or HTML file."""

import io
import os
import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.tables.io.decoding import encoding_of

MOST_BYTES = 5_000_000
_HTML = re.compile(r"</(?:html|body|p|div|h[1-6]|li|table)\s*>|<!doctype html", re.IGNORECASE)
_FILE_NAME = re.compile(r"\S+\.(?:md|markdown|txt|html?|rst)", re.IGNORECASE)
_BLOCKS = ("p", "div", "section", "article", "li", "tr", "dt", "dd", "blockquote", "title")
_UNSEEN = ("script", "style", "nav", "noscript", "template", "del", "s")
# What stands for a tag's start and for its end.
_MARKS = {
    **dict.fromkeys(_BLOCKS, ("\n\n", "\n\n")),
    **{f"h{level}": (f"\n\n{'#' * level} ", "\n\n") for level in range(1, 7)},
    **dict.fromkeys(("td", "th"), ("", " | ")),
    "pre": ("\n```\n", "\n```\n"),
    "code": ("`", "`"),
    "br": ("\n", ""),
}


def description_text(path: str | os.PathLike[str]) -> str:
    """A file's text, in any usual encoding. HTML is turned into Markdown."""
    path = Path(path)
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise PipeloreError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    if len(data) > MOST_BYTES:
        raise TooLargeError(
            f"{path.name!r} has over {MOST_BYTES:,} bytes: too many to describe a task."
        )
    text = data.decode(encoding_of(io.BytesIO(data)), errors="replace").lstrip("\ufeff")
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise PipeloreError(
            f"{path.name!r} is not Markdown, text or HTML. Save it as one of those."
        )
    return as_markdown(text)


def text_or_file(given: str) -> str:
    """The text of the file that `given` names, or else `given` itself."""
    is_file = os.path.isfile(given)  # noqa: PTH113, as `Path.is_file` raises on a long sentence
    return description_text(given) if is_file or _FILE_NAME.fullmatch(given) else given


def as_markdown(text: str) -> str:
    """The text with HTML's headings, paragraphs and code as in Markdown, and no other tags."""
    if not _HTML.search(text):
        return text
    # In a page, unlike in Markdown with a few tags, the ends of lines mean nothing.
    is_page = text.lstrip().startswith("<") and not re.search(r"^#+ ", text, re.MULTILINE)
    writer = _MarkdownWriter(keeps_lines=not is_page)
    writer.feed(text)
    writer.close()
    return "".join(writer.parts)


class _MarkdownWriter(HTMLParser):
    """It builds no tree, which takes quadratic time where a page leaves its tags open."""

    def __init__(self, *, keeps_lines: bool) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._keeps_lines = keeps_lines
        self._open: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._mark(tag, 0)
        self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._open[tag] = max(self._open[tag] - 1, 0)
        self._mark(tag, 1)

    def handle_data(self, data: str) -> None:
        if not any(self._open[tag] for tag in _UNSEEN):
            is_kept = self._keeps_lines or self._open["pre"]
            self.parts.append(data if is_kept else re.sub(r"\s+", " ", data))

    def _mark(self, tag: str, side: int) -> None:
        if tag in _MARKS and (tag == "br" or not self._open["pre"]):
            self.parts.append(_MARKS[tag][side])
