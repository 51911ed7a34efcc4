import io
import os
import zipfile

from playwright.sync_api import expect

from tests.browser.steps import begin, drop, file_of, press, settings_shown
from tests.pictures import album
from tests.related.shop import shop
from tests.samples import customers


def asked_to_run(page):
    """Press Run once, and give the job that it would start, which is cancelled."""
    with page.expect_response("**/v1/runs") as answer:
        page.get_by_role("button", name="Run", exact=True).click()
    job = answer.value.json()
    page.request.post(answer.value.url.replace("/runs", f"/jobs/{job['id']}/cancel"))
    return job


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, own in files.items():
            archive.writestr(name, own)
    return content.getvalue()


def test_what_is_typed_runs_at_the_first_click_and_returns_after_a_reload(page, site):
    begin(page, site, leaky := customers().assign(invoice=lambda rows: rows["y"] == "yes"))
    expect(page.get_by_role("alert")).to_contain_text("“Leave out”")
    page.get_by_text("Options for 200 rows").click()
    page.get_by_role("group", name="Leave out").get_by_label("invoice").check()
    page.get_by_label("Keep groups together").select_option("none")
    page.get_by_label("Validate on later rows").select_option("joined")
    page.get_by_label("Problem").select_option("binary")
    page.get_by_label("Budget in seconds").fill("7")
    page.get_by_label("Kinds of columns").fill("age=categorical")
    page.get_by_label("Positive class").fill("no")
    first = asked_to_run(page)["settings"]
    assert first == {
        "target": ["y"],
        "drop": ["invoice"],
        "group": "none",
        "time": "joined",
        "budget": 7,
        "problem": "binary",
        "kind": ["age=categorical"],
        "positive": "no",
    }
    page.reload()
    expect(settings_shown(page)).to_contain_text("Leave outinvoice")
    page.get_by_role("link", name="Choose the file to run again").click()
    drop(page, leaky)
    expect(page.get_by_role("group", name="Leave out").get_by_label("invoice")).to_be_checked()
    assert asked_to_run(page)["settings"] == first


def test_a_job_of_the_api_returns_with_its_other_settings_and_asks_for_its_files(page, site):
    files = {"file": file_of(customers(), "a.csv"), "test": file_of(customers(seed=1), "b.csv")}
    job = page.request.post(
        f"{site}/v1/runs", multipart=files | {"target": "y", "seed": "3"}
    ).json()
    page.request.post(f"{site}/v1/jobs/{job['id']}/cancel")
    page.goto(f"{site}/#/jobs/{job['id']}")
    page.get_by_role("link", name="Choose the file to run again").click()
    drop(page, customers())
    expect(page.get_by_role("button", name="Remove Seed: 3")).to_be_visible()
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("Choose the files that the earlier job had")
    page.get_by_label("Test rows", exact=True).set_input_files(files["test"])
    again = asked_to_run(page)
    assert (again["settings"], again["files"]["test"]) == (
        job["settings"] | {"budget": 60},
        ["b.csv"],
    )


def test_choices_stay_while_they_apply_and_only_then(page, site):
    begin(page, site, customers())
    page.get_by_text("Options for 200 rows").click()
    for name in ("age", "plan"):
        page.get_by_role("group", name="Leave out").get_by_label(name).check()
    page.get_by_label("Problem").select_option("binary")
    page.get_by_label("Metric").select_option("f1")
    page.get_by_label("Kinds of columns").fill("age=categorical")
    page.get_by_label("Positive class").fill("no")
    chosen = page.evaluate("location.href")
    page.get_by_role("link", name="Jobs").click()
    page.get_by_role("link", name="Recommend").click()
    drop(page, customers())
    press(page, "Dark theme")
    expect(page.get_by_role("heading", name="positive class “no”, judged by F1")).to_be_visible()
    assert page.url == chosen

    drop(page, customers().drop(columns="age"), "later.csv")
    expect(page.get_by_text("This table has no “age”")).to_be_visible()
    assert page.url.endswith("?target=y&drop=plan&problem=binary&metric=f1&positive=no")
    page.get_by_label("Column to predict").select_option("spend")
    expect(page.get_by_role("heading", name="spend: regression")).to_be_visible()
    expect(page.get_by_label("Metric")).to_have_value("")
    assert page.url.endswith("?target=spend&drop=plan")


def test_a_file_that_changed_is_asked_for_again(page, site, tmp_path):
    customers().to_csv(path := tmp_path / "edited.csv", index=False)
    page.goto(site)
    page.get_by_label("Table", exact=True).set_input_files(path)
    expect(page.get_by_text("Options for 200 rows")).to_be_visible()
    os.utime(path, (1e9, 1e9))
    page.get_by_label("Column to predict").select_option("y")
    expect(page.get_by_role("alert")).to_contain_text("edited.csv has changed")
    page.get_by_label("Table", exact=True).set_input_files(path)
    expect(page.locator(".pick").first).to_be_visible()


def test_an_ambiguous_file_can_be_settled_in_the_page(page, site):
    rows = "".join(f"0{1 + n % 9}/0{1 + n % 5}/2024,{n % 7}\n" for n in range(40))
    page.goto(site)
    drop(page, f"day,y\n{rows}")
    expect(page.get_by_role("alert")).to_contain_text("“Kinds of columns”")
    page.get_by_label("Kinds of columns").fill("day=date:dmy")
    expect(page.get_by_label("Column to predict")).to_contain_text("day (date)")


def test_links_are_drawn_and_confirmed_before_a_run(page, site):
    main, related = shop()
    begin(page, site, main, main.columns[-1], "visits.csv")
    page.get_by_text("Related tables, pictures").click()
    files = [file_of(table, f"{name}.csv") for name, table in related.items()]
    page.get_by_label("Related tables", exact=True).set_input_files(files)
    press(page, "Run")
    drawing = page.get_by_role("group", name="Links between the tables")
    expect(drawing).to_contain_text("customer_id = customer_id")
    expect(page.get_by_label("These links are right")).to_be_focused()
    page.keyboard.press("Space")
    assert asked_to_run(page)["files"]["related"] == [each["name"] for each in files]


def test_pictures_come_in_a_zip_beside_the_table_and_test_rows_are_predicted(page, site):
    table, pictures = album(40)
    begin(page, site, table, name="album.csv")
    page.get_by_text("Related tables, pictures").click()
    page.get_by_label("Pictures, in a zip").set_input_files(file_of(zipped(pictures), "p.zip"))
    page.get_by_label("Test rows", exact=True).set_input_files(file_of(table.head(9), "new.csv"))
    expect(page.get_by_label("Keep groups together")).to_contain_text("photo (image)")
    job = asked_to_run(page)
    assert job["files"] == {"file": ["album.csv"], "test": ["new.csv"], "pictures": ["p.zip"]}
