"""Get the text of a description out of a Markdown, text or HTML file."""

import io
import os
import re
import warnings
from pathlib import Path

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.tables.io.decoding import encoding_of

MOST_BYTES = 5_000_000
_HTML = re.compile(r"</(?:html|body|p|div|h[1-6]|li|table)\s*>|<!doctype html", re.IGNORECASE)
_FILE_NAME = re.compile(r"\S+\.(?:md|markdown|txt|html?|rst)", re.IGNORECASE)
_BLOCKS = ("p", "div", "section", "article", "li", "tr", "dt", "dd", "blockquote", "title")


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
    from bs4 import BeautifulSoup, UnusualUsageWarning

    with warnings.catch_warnings(action="ignore", category=UnusualUsageWarning):
        page = BeautifulSoup(text, "html.parser")
    for tag in page(("script", "style", "nav", "noscript", "template", "del", "s")):
        tag.extract()
    if text.lstrip().startswith("<") and not re.search(r"^#+ ", text, re.MULTILINE):
        # In a page, unlike in Markdown with a few tags, the ends of lines mean nothing.
        for string in page.find_all(string=re.compile("\n")):
            if string.PREFIX == "" and not string.find_parent("pre"):
                string.replace_with(" " + " ".join(string.split()) + " ")
    marks = {
        **dict.fromkeys(_BLOCKS, ("\n\n", "\n\n")),
        **{f"h{level}": (f"\n\n{'#' * level} ", "\n\n") for level in range(1, 7)},
        **dict.fromkeys(("td", "th"), ("", " | ")),
        "pre": ("\n```\n", "\n```\n"),
        "code": ("`", "`"),
        "br": ("", "\n"),
    }
    for tag in page(list(marks)):
        if tag.name == "br" or not tag.find_parent("pre"):
            tag.insert(0, marks[tag.name][0])
            tag.append(marks[tag.name][1])
    return page.get_text()
