import gzip
import stat
import zipfile

import pytest

from pipelore.competitions.competition import CompetitionOptions
from pipelore.competitions.reading import read_competition
from pipelore.errors import PipeloreError, TooLargeError
from pipelore.tables.io.files import Upload
from pipelore.tables.io.folders import confined_to
from pipelore.tables.io.limits import TableLimits, limited_to
from tests.competitions.folders import (
    as_bytes,
    read,
    submitted,
    tasks_of,
    usual,
    written,
    zipped,
)
from tests.pictures import encoded, stripes

FILES = usual(says="accuracy")
LINES = ["id,sold", "25,0", "26,1", "27,0", "28,1"]
LAYOUTS = {
    "wrapped": {f"shops_for_training/{name}": each for name, each in FILES.items()},
    "data folder": {("data/" * name.endswith("csv")) + name: each for name, each in FILES.items()},
    "zipped tables": {f"{name}.zip": zipped({name: each}) for name, each in FILES.items()},
    "zip in a zip": {"all.zip": zipped(FILES)},
    "gzip": FILES
    | {"train.csv": None, "train.csv.gz": gzip.compress(as_bytes(FILES["train.csv"]))},
    "copies": FILES | {"train.zip": zipped({"train.csv": FILES["train.csv"]})},
    "json": FILES | {"train.csv": None, "train.json": FILES["train.csv"].to_json(orient="records")},
    "parquet": FILES | {"test.csv": None, "test.parquet": FILES["test.csv"].to_parquet()},
    "macOS": FILES | {"__MACOSX/._train.csv": b"\0\5", ".DS_Store": b"\0"},
    "earlier runs": FILES
    | {"submission.csv": "id,sold\n25,1\n", "out/model.json": "{}", "out/test.csv": "a\n1\n"},
    "private folder": {f"public/{name}": each for name, each in FILES.items()}
    | {"private/test.csv": b"\0", "raw/train.csv": FILES["train.csv"][:12]},
}


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_way_of_packing_gives_the_same_task(tmp_path, layout, as_zip):
    files = {name: each for name, each in LAYOUTS[layout].items() if each is not None}
    source = Upload("shops.zip", zipped(files)) if as_zip else written(tmp_path / "shops", files)
    competition = read_competition(source, tmp_path / "workspace")
    assert (competition.name, competition.metric) == ("shops", "accuracy")
    assert tasks_of(competition)[0].rows == 24
    assert submitted(competition, tmp_path) == LINES
    assert str(tmp_path) not in str(competition.reasons)


def test_no_member_of_a_zip_lands_outside_the_workspace_or_is_a_link(tmp_path):
    path = written(tmp_path, {"shops.zip": zipped(FILES | {"../../a.csv": "", "/b.csv": ""})})
    with zipfile.ZipFile(path / "shops.zip", "a") as archive:
        link = zipfile.ZipInfo("link.csv")
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        archive.writestr(link, "../../shops.zip")
    read_competition(path / "shops.zip", tmp_path / "workspace")
    assert {each.name for each in tmp_path.iterdir()} == {"shops.zip", "workspace"}
    assert not any(each.is_symlink() for each in tmp_path.rglob("*"))


def test_the_limits_hold_for_nested_zips_together(tmp_path):
    inner = zipped({"a.csv": "0" * 3_000, "b.csv": "0"})
    upload = Upload("shops.zip", zipped({"one.zip": inner, "two.zip": inner}))
    with limited_to(TableLimits(bytes=5_000)), pytest.raises(TooLargeError, match="5,000 bytes"):
        read_competition(upload, tmp_path)


def test_an_upload_can_name_no_file_outside_itself(tmp_path):
    written(tmp_path, {f"{n}.png": encoded(stripes(seed=n)) for n in (0, 1)})
    written(tmp_path, {"mine.csv": FILES["train.csv"]})
    files = {
        name: each.assign(photo=[f"{tmp_path}/{n % 2}.png" for n in each["id"]])
        for name, each in usual().items()
    }
    files["sample_submission.csv"] = FILES["sample_submission.csv"]
    upload, workspace = Upload("shops.zip", zipped(files)), tmp_path / "workspace"
    with confined_to(workspace):
        [task] = tasks_of(read_competition(upload, workspace))
    assert task.table.column("photo").kind != "image"
    assert (
        tasks_of(read_competition(upload, tmp_path / "b"))[0].table.column("photo").kind == "image"
    )
    with pytest.raises(PipeloreError, match="There is no file"):
        read_competition(upload, workspace, CompetitionOptions(train=tmp_path / "mine.csv"))


def test_a_description_in_several_pages_is_read_whole(tmp_path):
    pages = {"README.txt": "Shops.", "Evaluation.html": "<p>The metric is <b>log loss</b>.</p>"}
    competition = read(tmp_path, usual() | pages | {"LICENSE.md": "Scored by accuracy."})
    assert competition.metric == "log_loss"


def test_of_two_tasks_in_one_folder_the_sample_chooses_one(tmp_path):
    tasks = {"a": usual(says="accuracy"), "b": usual((1.5, 2, 7), says="RMSE")}
    files = {f"{at}/{name}": each for at, own in tasks.items() for name, each in own.items()}
    assert "--sample" in read(tmp_path, files).obstacle
    competition = read(tmp_path, files, sample="b/sample_submission.csv")
    assert (competition.problem, competition.metric) == ("regression", "rmse")
