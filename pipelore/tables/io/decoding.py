"""Turn the bytes of a text file into lines."""

import io
import logging
from collections.abc import Generator
from typing import IO

from pipelore.errors import PipeloreError

_BLOCK = 1 << 20
_MOST_BYTES_ADDED = 4096

# It would print that it replaced characters, where the reader gives an error and replaces none.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def encoding_of(stream: IO[bytes]) -> str:
    """UTF-8, UTF-16 or Windows-1252, as the first block that is not plain ASCII shows."""
    stream.seek(0)
    while (block := stream.read(_BLOCK)).isascii():
        if not block:
            return "utf-8"
    # A character that is cut in two would speak against the right encoding.
    while block[-1] >= 0x80 and len(block) < _BLOCK + _MOST_BYTES_ADDED:
        if not (more := stream.read(4)):
            break
        block += more
    from bs4 import UnicodeDammit

    return UnicodeDammit(block, user_encodings=["utf-8", "cp1252"]).original_encoding or "utf-8"


def lines_of(stream: IO[bytes], encoding: str) -> Generator[str, None, None]:
    """The lines from the start of the stream, each with the ending that it has there."""
    stream.seek(0)
    try:
        text = io.TextIOWrapper(stream, encoding, newline="")
    except (LookupError, ValueError):
        raise PipeloreError(
            f"There is no encoding {encoding!r}. Pass --encoding one such as utf-8, cp1252, gbk "
            "or shift_jis."
        ) from None
    try:
        # Fixed-width exports pad with NULs.
        if first := text.readline().lstrip("\ufeff").replace("\0", ""):
            yield first
        for line in text:
            yield line.replace("\0", "")
    finally:
        if not stream.closed:
            text.detach()  # or else it would close the stream
