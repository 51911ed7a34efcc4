"""Pictures come in a zip, and no cell of an upload can name a file of the server's."""

import io
import stat
import tempfile
import zipfile

import pytest

from tests.api.samples import ended, refusal
from tests.pictures import album, bomb, packed, saved

TABLE, FILES = album(40)
RUN = {"target": "y", "trials": 1, "only": "linear", "catalog_only": True}


def zip_of(table=TABLE, files=FILES, name="a.zip"):
    return name, packed(table, files)


def csv_of(table, name="a.csv"):
    return name, table.to_csv(index=False)


def with_links(table, targets):
    """A zip in which each of the table's names is a link to one of `targets`."""
    with zipfile.ZipFile(content := io.BytesIO(packed(table, {})), "a") as archive:
        for name, target in zip(table["photo"], targets, strict=True):
            link = zipfile.ZipInfo(name)
            link.create_system, link.external_attr = 3, (stat.S_IFLNK | 0o777) << 16
            archive.writestr(link, target)
    return "a.zip", content.getvalue()


@pytest.fixture
def private(tmp_path, monkeypatch):
    """The server's working folder, whose pictures are yet to be written."""
    (folder := tmp_path / "private").mkdir()
    monkeypatch.chdir(folder)
    return folder


def naming(folder):
    """Uploads whose cells name the pictures in `folder`, in each way that a path can."""
    absolute = f"{folder}/" + TABLE["photo"]
    ways = absolute, "../" * 12 + absolute, "file://" + absolute, TABLE["photo"], "~/" + absolute
    tables = [TABLE.assign(photo=way) for way in ways]
    with_a_logo = (zip_of(table, {"logo.png": FILES[TABLE["photo"][0]]}) for table in tables)
    alone = (zip_of(table, {}) for table in tables)
    return [*map(csv_of, tables), *with_a_logo, *alone, with_links(TABLE, absolute)]


def test_a_zip_gives_its_pictures_and_leaves_none_behind(client, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    columns = client.post("/v1/columns", files={"file": zip_of()}).json()["columns"]
    assert columns == {"photo": "image", "y": "categorical"}
    for target, status in (("y", 200), ("absent", 422)):
        reply = client.post(
            "/v1/recommendations", files={"file": zip_of()}, data={"target": target}
        )
        assert reply.status_code == status
    assert list(scratch.iterdir()) == []


def test_no_reply_depends_on_the_servers_own_files(client, private):
    keys = TABLE[["y"]].assign(part_id=range(40))

    def replies():
        for file in naming(private):
            yield client.post("/v1/columns", files={"file": file})
            yield client.post("/v1/columns", files={"file": file}, data={"kind": "photo=image"})
            for route in ("recommendations", "runs"):
                yield client.post(f"/v1/{route}", files={"file": file}, data={"target": "y"})
            files = {"file": csv_of(keys, "main.csv"), "related": file}
            yield client.post("/v1/runs", files=files, data=RUN | {"kind": "a.photo=image"})
            yield client.post("/v1/runs", files={"file": zip_of(), "validation": file}, data=RUN)

    before = [reply.text for reply in replies()]
    saved(private, TABLE, FILES)
    assert [reply.text for reply in replies()] == before
    assert not any('"image"' in text for text in before)
    assert all("No picture of column 'photo' can be read" in text for text in before[1::6])
    assert all("No picture of column 'photo' can be read" in text for text in before[4::6])
    assert all("No picture of column 'photo' can be read" in text for text in before[5::6])


@pytest.mark.slow
def test_a_run_and_its_predictions(client, private):
    job = ended(client, client.post("/v1/runs", files={"file": zip_of()}, data=RUN))
    assert job["state"] == "succeeded", job["error"]
    place, (new, files) = f"/v1/jobs/{job['id']}/predictions", album(10, seed=1)
    predicted = client.post(place, files={"file": zip_of(new, files)}).json()
    assert predicted["columns"]["prediction"] == new["y"].tolist()

    new.loc[0, "photo"] = f"{private}/{TABLE['photo'][0]}"
    uploads = [*naming(private), zip_of(new, files)]
    before = [client.post(place, files={"file": each}) for each in uploads]
    saved(private, TABLE, FILES)
    after = [client.post(place, files={"file": each}) for each in uploads]
    assert [each.text for each in after] == [each.text for each in before]
    assert {each.status_code for each in after[:-1]} == {422}
    assert "in one zip" in refusal(after[0])[1]
    assert "do not exist in the zip" in after[-1].json()["notices"][0]


@pytest.mark.parametrize(
    ("settings", "files", "words"),
    [
        ({"pictures": 30}, FILES, "30 files"),
        ({"upload_bytes": 200_000}, FILES | {"blank.bmp": bytes(900_000)}, "800,000 bytes"),
        ({}, FILES | {TABLE["photo"][3]: bomb(30_000)}, "3.png' has more than"),
    ],
)
def test_a_zip_past_a_limit_is_refused(client_of, settings, files, words):
    reply = client_of(**settings).post("/v1/runs", files={"file": zip_of(files=files)}, data=RUN)
    status, message = refusal(reply)
    assert (status, words in message) == (413, True)


@pytest.mark.parametrize("name", ["labels.csv", "cleaned.csv"])
def test_a_table_in_the_zip_of_pictures_never_replaces_the_chosen_one(client, name):
    files = {
        "file": csv_of(TABLE.head(30).rename(columns={"y": "kind"}), name),
        "pictures": zip_of(),
    }
    found = client.post("/v1/columns", files=files).json()
    assert (found["rows"], found["columns"]) == (30, {"photo": "image", "kind": "categorical"})
