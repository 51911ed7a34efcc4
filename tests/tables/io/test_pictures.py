import os
import pickle

import numpy as np
import pytest
from PIL import Image

from pipelore.errors import TooLargeError
from pipelore.tables.io.pictures import load_pictures, open_picture
from tests.pictures import bomb, encoded, stripes

COLOUR, GREY = stripes(), stripes().convert("L")


@pytest.fixture
def load(tmp_path):
    def picture_of(content, name="a.jpg"):
        (tmp_path / name).write_bytes(content)
        return load_pictures({name: str(tmp_path / name)}).get(name)

    return picture_of


def deep(factor, dtype):
    return Image.fromarray((np.asarray(GREY, float) * factor).astype(dtype))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        *((encoded(COLOUR, format), COLOUR) for format in ("PNG", "BMP", "TIFF", "PPM", "GIF")),
        (encoded(COLOUR, "WEBP", lossless=True), COLOUR),
        (encoded(COLOUR.convert("CMYK"), "JPEG", quality=100), COLOUR),
        (encoded(COLOUR.quantize()), COLOUR),
        (encoded(COLOUR.convert("RGBA")), COLOUR),
        (encoded(COLOUR, "GIF", save_all=True, append_images=[stripes("down")]), COLOUR),
        (encoded(GREY), GREY),
        (encoded(GREY.convert("LA")), GREY),
        (encoded(deep(257, np.uint16)), GREY),
        (encoded(deep(16, np.uint16), "TIFF"), GREY),
        (encoded(deep(1 / 255, np.float32), "TIFF"), GREY),
        (encoded(Image.new("RGBA", (24, 24))), Image.new("L", (24, 24), 255)),
        (encoded(Image.new("P", (24, 24)), transparency=0), Image.new("L", (24, 24), 255)),
    ],
    ids=lambda each: "",
)
def test_every_form_opens_as_the_same_rgb(load, content, expected):
    opened = open_picture(load(content), 24)
    assert opened.mode == "RGB"
    assert np.abs(np.asarray(opened, float) - np.asarray(expected.convert("RGB"))).mean() < 4


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_a_picture_is_turned_upright(load, format):
    upright, exif = GREY.crop((0, 0, 24, 16)), Image.Exif()
    exif[0x0112] = 6
    picture = load(encoded(upright.rotate(90, expand=True), format, exif=exif))
    assert picture.size == (24, 16)
    assert np.abs(np.asarray(open_picture(picture, 24), float)[..., 0] - upright).mean() < 8


def test_a_large_jpeg_is_decoded_small_and_keeps_its_size(load):
    picture = load(encoded(COLOUR.resize((1600, 800)), "JPEG"))
    assert (picture.size, open_picture(picture, 100).size) == ((1600, 800), (200, 100))


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"<svg></svg>",
        encoded(COLOUR)[:400],
        encoded(COLOUR, "JPEG")[:-150],
        encoded(COLOUR, "EPS"),
        encoded(COLOUR, "ICO"),
    ],
    ids=["empty", "svg", "cut png", "cut jpeg", "eps", "ico"],
)
def test_what_is_damaged_or_in_another_format_is_left_out(load, content):
    assert load(content) is None


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(pipe := tmp_path / "a.png")
    assert load_pictures({"a.png": str(pipe)}) == {}


@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
def test_a_bomb_is_refused_by_its_name_and_its_header(load, side):
    with pytest.raises(TooLargeError, match=r"'huge\.png' has more than .* 80,000,000 pixels"):
        load(bomb(side), "huge.png")


def test_a_picture_is_its_bytes_and_never_its_path(load, tmp_path):
    cat, twin = (load(encoded(COLOUR), name) for name in ("cat.png", "twin.png"))
    assert cat == twin == pickle.loads(pickle.dumps(cat)) != load(encoded(GREY))
    assert "cat" not in f"{cat} {cat!r}"
    (tmp_path / "cat.png").unlink()
    (tmp_path / "twin.png").write_bytes(encoded(GREY))
    assert open_picture(cat, 24) is open_picture(twin, 24) is None
