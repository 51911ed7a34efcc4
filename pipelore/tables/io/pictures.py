"""Decode picture files. No other module opens one, and Pillow is imported only when one is."""

import hashlib
import os
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pipelore.errors import TooLargeError

if TYPE_CHECKING:
    from PIL.Image import Image

# Raster formats alone: for some others, such as EPS, Pillow starts another program.
PICTURE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF", "PPM")
MOST_PIXELS = 80_000_000
THUMBNAIL_SIDE = 32

_MOST_DECODING_THREADS = 4
_WHITE_LEVELS = (1, 255, 4_095, 65_535)  # of fractions, and of 8, 12 and 16 bits


@dataclass(frozen=True, order=True, repr=False, slots=True)
class Picture:
    """A cell of the kind `image`: a file that was found, and could be decoded.

    Pictures are equal if their files have the same bytes. As text, one is its digest and never its
    path, whose folders often name the class.
    """

    digest: str
    path: str = field(compare=False)  # absolute
    name: str = field(compare=False)  # as the table wrote it
    size: tuple[int, int] = field(compare=False)  # width and height, upright
    thumbnail: bytes = field(compare=False)  # RGB, squeezed to a square of `THUMBNAIL_SIDE`
    # A file that was unpacked from a zip is deleted once nothing refers to its owner.
    owner: object = field(default=None, compare=False)

    @property
    def brightness(self) -> float:
        """From 0 for black to 255 for white."""
        return float(np.frombuffer(self.thumbnail, np.uint8).mean())

    def __repr__(self) -> str:
        return f"<picture {self.digest}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Picture, (self.digest, self.path, self.name, self.size, self.thumbnail)


def holds_pictures(values: pd.Series) -> bool:
    """Whether a parsed column is of the kind `image`. No other kind has the dtype `object`."""
    return values.dtype == object


def count_pixels(paths: Mapping[str, str]) -> int:
    """The pixels of files, by their headers alone. `paths` is by the names that a table has."""
    total = 0
    with _without_pillow_warnings():
        for name, path in paths.items():
            with _skipping_damage(), _opened(path, name) as (image, _):
                total += image.width * image.height
    return total


def load_pictures(paths: Mapping[str, str], owner: object = None) -> dict[str, Picture]:
    """Decode files, by the names that a table has for them. Damaged ones are left out."""

    def load(name: str) -> Picture | None:
        with _skipping_damage(), _opened(paths[name], name) as (image, file):
            short, long = sorted(image.size)
            small = _decoded(image, THUMBNAIL_SIDE)
            size = (long, short) if small.width > small.height else (short, long)
            thumbnail = small.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), reducing_gap=3).tobytes()
            return Picture(_file_digest(file), paths[name], name, size, thumbnail, owner)
        return None

    threads = min(_MOST_DECODING_THREADS, os.cpu_count() or 1)
    with _without_pillow_warnings(), ThreadPoolExecutor(threads) as pool:
        return {picture.name: picture for picture in pool.map(load, paths) if picture}


def open_picture(picture: Picture, side: int) -> "Image | None":
    """The picture upright and in RGB, or None if its file has been lost or changed since.

    A large JPEG is decoded at a reduced size, at which both its sides are still `side` or more.
    """
    with (
        _without_pillow_warnings(),
        _skipping_damage(),
        _opened(picture.path, picture.name) as (image, file),
    ):
        decoded = _decoded(image, side)
        return decoded if _file_digest(file) == picture.digest else None
    return None


@contextmanager
def _opened(path: str, name: str) -> "Iterator[tuple[Image, BufferedReader]]":
    """A picture of which only the header has been read, and its file. A bomb is refused."""
    import PIL.Image

    if not Path(path).is_file():  # reading a pipe or a device may never end
        raise FileNotFoundError(path)
    PIL.Image.init()
    formats = [each for each in PICTURE_FORMATS if each in PIL.Image.OPEN]
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and garbles it if it is rotated.
        with Path(path).open("rb") as file, PIL.Image.open(file, formats=formats) as image:
            if image.width * image.height > MOST_PIXELS:
                raise PIL.Image.DecompressionBombError
            yield image, file
    except PIL.Image.DecompressionBombError:
        raise TooLargeError(
            f"The picture {name!r} has more than the limit of {MOST_PIXELS:,} pixels. Make it "
            "smaller, or leave its cell empty."
        ) from None


def _file_digest(file: BufferedReader) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _decoded(image: "Image", side: int) -> "Image":
    """The first frame, as `open_picture` gives it."""
    import PIL.ImageOps

    image.draft(None, (side, side))
    PIL.ImageOps.exif_transpose(image, in_place=True)
    return _in_rgb(image)


def _in_rgb(image: "Image") -> "Image":
    """Eight bits for each colour, with white behind whatever is transparent."""
    import PIL.Image

    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        levels = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0).clip(0)
        brightest = float(levels.max())
        white = next((each for each in _WHITE_LEVELS if brightest <= each), brightest)
        image = PIL.Image.fromarray((levels * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        paper = PIL.Image.new("RGBA", image.size, "white")
        image = PIL.Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("RGB")


@contextmanager
def _skipping_damage() -> Iterator[None]:
    try:
        yield
    except (TooLargeError, MemoryError, ImportError):
        raise
    except Exception:  # each of Pillow's decoders has errors of its own for a damaged file
        return


@contextmanager
def _without_pillow_warnings() -> Iterator[None]:
    """Pillow warns of odd metadata, which is not used, and of sizes that are refused here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield
