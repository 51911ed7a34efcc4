import pickle

import numpy as np
import pytest

from pipelore.pipelines.build import build
from pipelore.pipelines.catalog import REFERENCE
from pipelore.pipelines.parts.pictures import picture_statistics
from pipelore.tables.table import read_table
from tests.pictures import album, saved


@pytest.fixture
def table(tmp_path):
    return read_table(saved(tmp_path, *album(60)))


def test_a_pictures_statistics_depend_on_it_alone(table):
    photos = table.frame[["photo"]]
    whole = picture_statistics(photos)
    assert np.isfinite(whole).all()
    some = picture_statistics(photos.reindex([5, -1, 2]))
    np.testing.assert_allclose(some[[0, 2]], whole[[5, 2]], rtol=1e-5)
    assert np.isnan(some[1]).all()
    np.testing.assert_array_equal(picture_statistics(photos.reindex([-1])), some[[1]])


def test_a_plain_pipeline_learns_from_a_frame_of_paths_and_keeps_none(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline = build(REFERENCE, [table.column("photo")], "binary", 0)
    pipeline.fit(table.cells[:40], table.cells["y"][:40])
    assert (pipeline.predict(table.cells[40:]) == table.cells["y"][40:]).all()
    assert b".png" not in pickle.dumps(pipeline)
