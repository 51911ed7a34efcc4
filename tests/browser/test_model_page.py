import pandas as pd
from playwright.sync_api import expect

from tests.browser.steps import begin, downloaded, drop, press, run_briefly, settings_shown
from tests.samples import customers


def test_a_model_is_thresholded_explained_scored_and_refitted(page, site):
    begin(page, site, customers(), name="plans.csv")
    page.get_by_text("Options for 200 rows").click()
    page.get_by_label("Validate on later rows").select_option("none")
    run_briefly(page)
    page.get_by_role("link", name="Use the model").click()
    expect(settings_shown(page)).to_contain_text("Most trials1")
    recall = page.locator("dt:text-is('Recall') + dd")
    page.get_by_role("slider").press("Home")
    expect(recall).to_have_text("100%")
    expect(page.get_by_role("row", name="Is “yes”").get_by_role("cell").last).to_have_text("0")
    cheapest = page.locator("dt:text-is('Cheapest threshold') + dd")
    page.get_by_label("Cost of a miss").fill("1000")
    expect(cheapest).to_contain_text(page.get_by_role("slider").get_attribute("aria-valuetext"))

    new = customers(rows=300, seed=1).assign(
        id=range(300), plan=lambda rows: rows["plan"].replace("pro", "gold")
    )
    drop(page, new, "march.csv")
    page.get_by_role("group", name="Columns to copy").get_by_label("id").check()
    page.get_by_role("group", name="Columns to copy").get_by_label("y", exact=True).check()
    press(page, "Dark theme")
    made = pd.read_csv(downloaded(page, "Download predictions"))
    assert made.columns.tolist() == ["y", "id", "prediction"]
    assert made["prediction"].eq("yes").mean() > made["y"].eq("yes").mean()
    expect(page.get_by_text("labels that training never saw")).to_be_visible()

    page.get_by_label("Row, counted from 1").fill("301")
    press(page, "Explain")
    expect(page.get_by_role("alert")).to_contain_text("the table has 300 rows")
    page.get_by_label("Row, counted from 1").fill("2")
    press(page, "Explain")
    expect(page.get_by_role("row", name=f"spend {new['spend'][1]:.10g}")).to_be_visible()
    press(page, "Score these rows")
    expect(page.get_by_text("ROC AUC on 300 rows")).to_be_visible()
    press(page, "Refit on these rows")
    expect(page.locator("h1")).to_have_text("Run on march:y")
    expect(page.get_by_role("link", name="Use the model")).to_be_visible()
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("row", name="march:y").first).to_contain_text("ROC AUC 0.")


def test_a_task_shows_its_runs_metric_and_code_that_runs(page, site, monkeypatch, tmp_path):
    frame = customers("regression").rename(columns={"y": "price"})
    begin(page, site, frame, "price", "houses.csv")
    page.get_by_label("Metric").select_option("mae")
    run_briefly(page)
    score = float(page.locator(".headline").inner_text().split()[-1])
    low, high = page.locator(".chart").evaluate("(chart) => chart.layout.yaxis.range")
    assert 0 < low < high < 2 * score
    press(page, "Run again")
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    page.get_by_role("link", name="See the task in the graph").click()
    expect(page.get_by_role("columnheader", name="MAE")).to_be_visible()
    runs = page.locator(".card", has=page.get_by_role("heading", name="Runs"))
    expect(runs.get_by_role("link")).to_have_count(2)
    page.locator("tbody a").first.click()
    expect(page.locator(".code").nth(1)).to_contain_text("PipeloreRegressor(pipeline=")
    page.go_back()
    page.get_by_role("link", name="houses", exact=True).click()
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("yours")
