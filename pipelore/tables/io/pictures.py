"""Decode picture files. No other module opens one, and Pillow is imported only when one is."""

import hashlib
import os
import warnings
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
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


def load_pictures(paths: Mapping[str, str], owner: object) -> Generator[Picture, None, None]:
    """Decode files, which are given by the names that a table has for them.

    Those that are damaged are left out. One of more than `MOST_PIXELS` is refused by its name.
    """

    def load(name: str) -> Picture | None:
        if (decoded := _decoded(paths[name], name, THUMBNAIL_SIDE)) is None:
            return None
        image, size = decoded
        thumbnail = image.resize((THUMBNAIL_SIDE, THUMBNAIL_SIDE), reducing_gap=3).tobytes()
        with Path(paths[name]).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        return Picture(digest, paths[name], name, size, thumbnail, owner)

    threads = min(_MOST_DECODING_THREADS, os.cpu_count() or 1)
    with _without_pillow_warnings(), ThreadPoolExecutor(threads) as pool:
        try:
            yield from filter(None, pool.map(load, paths))
        finally:
            pool.shutdown(cancel_futures=True)


def open_picture(picture: Picture, side: int) -> "Image | None":
    """The picture upright and in RGB, or None if its file has been lost or damaged since.

    A large JPEG is decoded at a reduced size, at which both its sides are still `side` or more.
    """
    with _without_pillow_warnings():
        decoded = _decoded(picture.path, picture.name, side)
    return decoded[0] if decoded else None


def _decoded(path: str, name: str, side: int) -> "tuple[Image, tuple[int, int]] | None":
    """A file's first frame as `open_picture` gives it, and its full size."""
    import PIL.Image
    import PIL.ImageOps

    if not Path(path).is_file():  # reading a pipe or a device may never end
        return None
    PIL.Image.init()
    formats = [each for each in PICTURE_FORMATS if each in PIL.Image.OPEN]
    try:
        # Given a path, Pillow maps a plain TIFF into memory, and garbles it if it is rotated.
        with Path(path).open("rb") as file, PIL.Image.open(file, formats=formats) as image:
            short, long = sorted(image.size)
            if short * long > MOST_PIXELS:
                raise PIL.Image.DecompressionBombError
            image.draft(None, (side, side))
            PIL.ImageOps.exif_transpose(image, in_place=True)
            return _in_rgb(image), (long, short) if image.width > image.height else (short, long)
    except PIL.Image.DecompressionBombError:
        raise TooLargeError(
            f"The picture {name!r} has more than the limit of {MOST_PIXELS:,} pixels. Make it "
            "smaller, or leave its cell empty."
        ) from None
    except MemoryError:
        raise
    except Exception:  # each of Pillow's decoders has errors of its own for a damaged file
        return None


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
def _without_pillow_warnings() -> Iterator[None]:
    """Pillow warns of odd metadata, which is not used, and of sizes that are refused here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        yield
