import pandas as pd
import pytest

from pipelore.errors import PipeloreError
from pipelore.tables.columns import ROWS_BEFORE, Column
from pipelore.tables.io.folders import DiskFolder
from pipelore.tables.picture_columns import NewPictures
from tests.pictures import album, saved

TABLE, FILES = album(4)


@pytest.fixture
def folder(tmp_path):
    return DiskFolder(saved(tmp_path, TABLE, FILES))


def test_lost_pictures_are_counted_over_all_chunks(folder):
    pictures, later = (
        NewPictures([Column("photo", "image")]),
        pd.DataFrame({"PHOTO": ["b.png"] * 2}),
    )
    later.attrs[ROWS_BEFORE] = 4
    assert pictures.read(TABLE, folder)["photo"].nunique() == 4
    assert pictures.read(later, folder)["PHOTO"].isna().all()
    [notice], [stored] = pictures.notices(), pictures.notices(quotes_cells=False)
    assert notice.startswith("In 2 of 6 rows, column 'photo' names files that do not exist")
    assert "such as 'b.png' in row 5" in notice
    assert "b.png" not in stored


def test_it_is_an_error_if_none_can_be_read_but_cells_may_be_empty(folder):
    pictures = NewPictures([Column("photo", "image")])
    assert pictures.read(TABLE.assign(photo=None), folder)["photo"].isna().all()
    with pytest.raises(PipeloreError, match="No picture of column 'photo' can be read"):
        pictures.read(TABLE.assign(photo="gone.png"), folder)


def test_a_part_of_a_record_and_the_callers_frame(folder):
    frame = pd.DataFrame({"item": [{"photo": name} for name in TABLE["photo"]]}, index=[7, 5, 3, 1])
    read = NewPictures([Column("item.photo", "image")]).read(frame, folder)
    assert [each.name for each in read["item.photo"]] == TABLE["photo"].tolist()
    assert list(frame) == ["item"]
