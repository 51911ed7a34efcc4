import pytest
from playwright.sync_api import expect

from tests.browser.steps import downloaded, drop, file_of, press
from tests.samples import customers
from tests.solving.samples import agreement, competition, zipped

RESULTS = """dataset,model,auc
spring <img src=x>,SVC(C=2),0.81
spring <img src=x>,our keras net,0.83
autumn,SVC(C=2),0.7
autumn,GaussianNB(),high
"""


def test_results_are_previewed_brought_in_and_removed(page, site):
    page.goto(f"{site}/#/ingest")
    drop(page, RESULTS, "tuning.csv")
    press(page, "Preview")
    expect(page.get_by_text("Nothing has been written yet")).to_be_visible()
    expect(page.get_by_role("row", name="high")).to_be_visible()
    assert page.request.get(f"{site}/v1/tasks?q=autumn").json()["total"] == 0
    press(page, "Bring it in")
    page.get_by_role("link", name="autumn").click()
    press(page, "Remove the task")
    page.keyboard.press("Escape")
    press(page, "Remove the task")
    press(page, "Remove")
    expect(page.get_by_text("Removed 1 task and 1 outcome.")).to_be_visible()

    page.get_by_role("link", name="Bring in").click()
    drop(page, RESULTS, "tuning.csv")
    press(page, "Preview")
    press(page, "Keep it apart")
    expect(page.get_by_role("button", name="Bring it in")).to_be_visible()
    expect(page.get_by_label("Name of the batch")).to_have_value("runs:tuning.csv (2)")
    press(page, "Remove the batch runs:tuning.csv")
    press(page, "Remove")
    expect(page.get_by_text("Removed 1 task and 2 outcomes.")).to_be_visible()
    expect(page.get_by_role("link", name="runs:tuning.csv")).to_have_count(0)


def test_a_notebook_and_a_batch_of_tables_are_previewed(page, site):
    page.goto(f"{site}/#/ingest")
    page.get_by_label("What to bring in").select_option("code")
    expect(page.get_by_text("never run")).to_be_visible()
    drop(page, "from sklearn.svm import SVC\nSVC(C=7).fit(X, y)\n", "model.py")
    press(page, "Preview")
    expect(page.get_by_text("1, of which 1 can run here")).to_be_visible()

    page.get_by_label("What to bring in").select_option("tasks")
    expect(page.get_by_text("choose the target of each")).to_be_visible()
    tables = [file_of(customers(seed=seed), name) for seed, name in ((5, "a,b.csv"), (6, "c.csv"))]
    page.get_by_label("Past work").set_input_files(tables)
    for each in tables:
        page.get_by_label(f"Column to predict in {each['name']}").select_option("y")
    press(page, "Preview")
    expect(page.get_by_role("listitem")).to_have_text(["a,b:y", "c:y"])


def test_a_competition_is_read_and_solved(page, site, tmp_path):
    answers = competition(folder := tmp_path / "costs", "RMSE", is_several=True)
    page.goto(f"{site}/#/solve?trials=1")
    page.get_by_label("Competition").set_input_files(file_of(zipped(folder), "costs.zip"))
    expect(page.get_by_role("row", name="Metric").first).to_contain_text("RMSE")
    press(page, "Solve")
    expect(page.locator("h1")).to_have_text("Solving costs")
    expect(page.get_by_role("cell", name="cost", exact=True)).to_be_visible()
    assert agreement(downloaded(page, "Download the submission"), answers) > 0.8


@pytest.mark.parametrize(
    ("route", "file"),
    [
        ("start_ingestion", ("example.csv", RESULTS)),
        ("columns", ("a.csv", RESULTS)),
        ("write_outcomes", None),
        ("recommend_from_profile", None),
    ],
)
def test_the_docs_examples_work_as_they_are_filled_in(page, site, route, file):
    page.goto(f"{site}/docs")
    operation = page.locator(f".opblock[id$='-{route}']")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    if file:
        operation.locator("input[type=file]").first.set_input_files(
            file_of(file[1].encode(), file[0])
        )
    with page.expect_response("**/v1/**") as answer:
        operation.get_by_role("button", name="Execute").click()
    assert answer.value.ok, answer.value.text()
