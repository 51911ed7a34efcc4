"""Small drawn pictures, and tables that name them."""

import io
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image


def stripes(way="across", seed=0, side=24):
    """Noisy stripes of a random colour, which run `across` or `down`."""
    random = np.random.default_rng(seed)
    waves = np.sin(np.arange(side) / 1.5 + random.uniform(0, 6))[:, None, None]
    levels = 128 + waves * random.uniform(40, 90, 3) + random.normal(0, 10, (side, side, 3))
    levels = levels if way == "across" else levels.swapaxes(0, 1)
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def encoded(image, format="PNG", **options):
    image.save(saved := io.BytesIO(), format, **options)
    return saved.getvalue()


def bomb(side):
    """A PNG that says it has `side` pixels each way."""
    content = bytearray(encoded(Image.new("1", (1, 1))))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


def album(rows=40, seed=0):
    """A table of `photo` and its class `y`, and the files that it names. Folders name the class."""
    ways = np.random.default_rng(seed).permutation(["across", "down"] * (rows // 2))
    names = [f"photos/{way}/{row}.png" for row, way in enumerate(ways)]
    drawn = (encoded(stripes(way, [seed, row])) for row, way in enumerate(ways))
    return pd.DataFrame({"photo": names, "y": ways}), dict(zip(names, drawn, strict=True))


def saved(folder, table, files, name="labels.csv"):
    """Write a table and its files into a folder, and return the table's path."""
    for path, content in {name: table.to_csv(index=False).encode(), **files}.items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, path).write_bytes(content)
    return Path(folder, name)


def packed(table, files, name="labels.csv"):
    """The bytes of a zip that holds a table and its files."""
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for member, own in {name: table.to_csv(index=False), **files}.items():
            archive.writestr(member, own)
    return content.getvalue()
