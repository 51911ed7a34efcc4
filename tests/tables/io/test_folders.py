import io
import sys
import unicodedata
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from pipelore.errors import PipeloreError, TooLargeError
from pipelore.tables.io.files import Upload
from pipelore.tables.io.folders import DiskFolder, deleting_unpacked_pictures
from pipelore.tables.io.limits import TableLimits, limited_to
from pipelore.tables.table import read_table
from tests.pictures import album, encoded, packed, saved, stripes

TABLE, FILES = album(10)
ELSEWHERE = "not where the cells say"


@pytest.fixture(params=["folder", "zip", "upload"])
def read(request, tmp_path_factory):
    """Reads a table that lies with its files in a new folder, a zip or an uploaded zip."""

    def table_of(table, files, name="labels.csv", **options):
        folder = tmp_path_factory.mktemp("album")
        if request.param == "folder":
            return read_table(saved(folder, table, files, name), **options)
        (folder / "a.zip").write_bytes(content := packed(table, files, name))
        source = folder / "a.zip" if request.param == "zip" else Upload("a.zip", content)
        return read_table(source, **options)

    return table_of


@pytest.fixture(scope="module")
def usual_id(tmp_path_factory):
    return read_table(saved(tmp_path_factory.mktemp("usual"), TABLE, FILES)).id


def bare(name):
    return name.rpartition("/")[2]


def written(spell):
    return TABLE.assign(photo=TABLE["photo"].map(spell))


def moved(place, files=FILES):
    return {place(name): content for name, content in files.items()}


@pytest.mark.parametrize(
    ("spell", "is_elsewhere"),
    [
        (str, False),
        (lambda name: name.replace("/", "\\"), False),
        ("./{}".format, False),
        (" {} ".format, False),
        (str.upper, False),
        ("C:\\Users\\ann\\{}".format, True),
        ("/home/ann/set/{}".format, True),
        (lambda name: name.removeprefix("photos/"), True),
        (bare, True),
    ],
)
def test_paths_are_taken_as_users_write_them(read, usual_id, spell, is_elsewhere):
    table = read(written(spell), FILES)
    assert table.id == usual_id
    assert [ELSEWHERE in notice for notice in table.notices] == [True] * is_elsewhere


def test_spaces_and_accents_in_names(read, usual_id):
    place = "my  photos/café {}".format
    files = moved(lambda name: unicodedata.normalize("NFD", place(name)))
    assert read(written(place), files).id == usual_id


def test_paths_start_at_the_table_and_may_lead_up(read, usual_id):
    assert read(written("../{}".format), FILES, "tables/labels.csv").id == usual_id


def test_a_declared_column_may_lack_the_endings(read, usual_id):
    assert read(TABLE.assign(photo=range(10)), FILES, kinds={"photo": "image"}).id == usual_id


def test_the_tables_name_chooses_between_folders_with_the_same_names(read):
    ours = moved(lambda name: f"test_images/{bare(name)}")
    files = ours | {f"train_images/{bare(name)}": encoded(stripes()) for name in ours}
    del files["test_images/3.png"]
    found = read(written(bare), files, "test.csv").frame["photo"]
    assert (found.isna().tolist(), found.nunique()) == ([row == 3 for row in range(10)], 9)
    with pytest.raises(PipeloreError, match=r"'0\.png' is in both 'test_images' and 'train_im"):
        read(written(bare), files, "labels.csv")


def test_a_missing_file_is_not_replaced_by_another_of_its_name(read):
    files = dict(FILES)
    files["0.png"] = files.pop(TABLE["photo"][0])
    assert read(TABLE, files).frame["photo"].isna().tolist() == [True] + [False] * 9


def test_frames_and_standard_input_start_at_the_working_folder(tmp_path, monkeypatch, usual_id):
    file = saved(tmp_path, TABLE, FILES)
    assert read_table(written(lambda name: tmp_path / name)).id == usual_id
    monkeypatch.chdir(tmp_path)
    assert read_table(TABLE).id == read_table(written(Path)).id == usual_id
    for content in (file.read_bytes(), packed(TABLE, FILES)):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert read_table("-").id == usual_id


def test_a_zip_without_pictures_names_those_beside_it(tmp_path, usual_id):
    saved(tmp_path, TABLE, FILES)
    (tmp_path / "labels.zip").write_bytes(packed(TABLE, {}))
    assert read_table(tmp_path / "labels.zip").id == usual_id


def test_of_several_tables_beside_pictures_labels_is_the_default(usual_id):
    upload = Upload("a.zip", packed(TABLE, FILES | {"more.csv": "a,b\n1,2\n"}))
    table = read_table(upload)
    assert table.id == usual_id
    assert "'labels.csv' was read" in table.notices[0]
    assert list(read_table(upload, sheet="more").frame) == ["a", "b"]
    with pytest.raises(PipeloreError, match="name the one to read with --sheet"):
        read_table(upload, sheet="other")


def test_a_member_is_unpacked_under_no_name_of_its_own(tmp_path):
    names = [f"{tmp_path}/a.png", f"../../..{tmp_path}/b.png"]
    files = {name: encoded(stripes(seed=seed)) for seed, name in enumerate(names)}
    table = read_table(Upload("a.zip", packed(pd.DataFrame({"photo": names, "y": [0, 1]}), files)))
    assert [Path(each.path).name for each in table.frame["photo"]] == ["0", "1"]
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_member_is_a_damaged_picture():
    content = packed(TABLE, FILES)
    start = zipfile.ZipFile(io.BytesIO(content)).getinfo(TABLE["photo"][2]).header_offset + 200
    table = read_table(Upload("a.zip", content[:start] + b"????" + content[start + 4 :]))
    assert "(1 of the 10 rows, first in row 3) name files that are damaged" in table.notices[0]


def test_unpacked_pictures_last_as_long_as_they_are_needed():
    upload = Upload("a.zip", packed(TABLE, FILES))
    picture = read_table(upload).frame["photo"][0]
    assert (file := Path(picture.path)).exists()
    with deleting_unpacked_pictures():
        other = read_table(upload).frame["photo"][0]
    assert (file.exists(), Path(other.path).exists()) == (True, False)


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ({"pictures": 10}, "10 files"),
        ({"bytes": 90_000}, "90,000 bytes"),
        ({"pixels": 999}, "999 p"),
    ],
)
def test_a_zip_past_a_limit_is_refused(limit, words):
    upload = Upload("a.zip", packed(TABLE, FILES | {"blank.bmp": bytes(100_000)}))
    with limited_to(TableLimits(**limit)), pytest.raises(TooLargeError, match=words):
        read_table(upload)


def test_a_missing_file_alone_is_not_replaced_by_its_namesake(tmp_path):
    for name in ("photos/1.png", "new/photos/2.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    folder = DiskFolder(tmp_path / "new.csv")
    assert folder.find(["new/photos/1.png"]).paths == {}
    assert folder.find(["/elsewhere/photos/1.png"]).are_elsewhere
