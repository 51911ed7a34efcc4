import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps

from pipelore.encoders.registry import ENCODERS, encoders_for
from pipelore.errors import PipeloreError
from pipelore.tables.io.pictures import load_pictures

SMALLEST = next(each for each in ENCODERS.values() if each.kind == "image")


def noise(seed):
    levels = np.random.default_rng(seed).integers(256, size=(6, 9, 3), dtype=np.uint8)
    return Image.fromarray(levels).resize((90, 60))


def saved(folder, **images):
    for name, image in images.items():
        image.save(folder / f"{name}.png")
    return list(
        load_pictures(
            {name: f"{folder / name}.png" for name in images},
        ).values()
    )


@pytest.mark.parametrize("name", [name for name, e in ENCODERS.items() if e.kind == "image"])
@pytest.mark.slow
def test_a_picture_is_nearest_to_its_blurred_copy_and_needs_no_batch(tmp_path, name):
    encoder = ENCODERS[name]
    pictures = saved(tmp_path, a=noise(0), copy=noise(0).reduce(2), b=noise(1))
    a, copy, b = together = encoder.compute(pictures)
    assert np.linalg.norm(a - copy) < 0.7 * np.linalg.norm(a - b)
    np.testing.assert_allclose(encoder.compute(pictures[2:]), together[2:], rtol=1e-5, atol=1e-5)
    assert "torch" not in sys.modules


@pytest.mark.slow
def test_the_mirrored_twin_sees_what_the_plain_one_sees_in_a_mirror(tmp_path):
    plain, mirrored = encoders_for("image", SMALLEST.name, flips=True)
    pictures = pd.Series(saved(tmp_path, a=noise(0), b=ImageOps.mirror(noise(0))))
    assert not np.allclose(*plain.encode(pictures), atol=0.1)
    np.testing.assert_allclose(mirrored.encode(pictures)[::-1], plain.encode(pictures), atol=0.02)


@pytest.mark.slow
def test_the_cache_knows_a_picture_by_its_content_and_not_by_its_path(tmp_path):
    SMALLEST.fill_cache(saved(tmp_path, a=noise(0)))
    changed, moved = saved(tmp_path, a=noise(1), b=noise(0))
    assert SMALLEST.uncached([changed, moved, None]) == [changed]


@pytest.mark.slow
def test_a_file_that_is_lost_or_changed_after_reading_is_missing_and_not_cached(tmp_path):
    pictures = saved(tmp_path, lost=noise(0), changed=noise(1), kept=noise(2))
    (tmp_path / "lost.png").unlink()
    noise(3).save(tmp_path / "changed.png")
    vectors = SMALLEST.encode(pd.Series([*pictures, None]))
    assert np.isnan(vectors).all(axis=1).tolist() == [True, True, False, True]
    assert SMALLEST.uncached(pictures) == pictures[:2]


def test_an_encoder_of_another_kind_is_refused_with_the_choices():
    with pytest.raises(PipeloreError, match=f"no image encoder 'minilm'.*{SMALLEST.name}"):
        encoders_for("image", "minilm")
