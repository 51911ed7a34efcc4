import re
import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import MARKUP
from tests.browser.steps import begin, downloaded, drop, file_of, press, run_briefly
from tests.cli.test_scores import visits
from tests.samples import customers, regression_pipelines
from tests.serving import serving

TREES, LINEAR = regression_pipelines(2)
VIEWS = {
    "": "Which pipelines suit",
    "jobs": "Jobs",
    "explore": "Explore",
    "explore?open=20:task:t01": "Explore",
    "tasks": "Tasks",
    "tasks/t01": MARKUP,
    "pipelines": "Pipelines",
    f"pipelines/{LINEAR}": "linear model",
    "heatmap?algorithm=linear&pattern=wide": "Which algorithms",
    "learning": "Learning",
    "features?pair=ratio:amount": "Which recipes",
    "ingest": "Bring in",
    "solve": "Solve a competition",
}


def test_from_a_dropped_file_to_a_model(page, site):
    page.goto(site)
    drop(page, customers("regression"))
    page.get_by_label("Column to predict").select_option("y")
    expect(page.locator(".diagram").first).to_contain_text("1st of 3")
    expect(page.locator(".picks-and-why table").first).to_contain_text(
        "measured in the batch “test”"
    )
    page.locator(".pick", has_text="ridge regression").click()
    expect(page.locator(".gain")).to_contain_text("The default is LGBMRegressor(num_leaves=31")
    page.locator(".pick", has_text="The default").click()
    expect(page.locator(".code")).to_contain_text("from lightgbm import LGBMRegressor")
    page.locator(".pick").nth(1).click()
    assert page.url.endswith("?target=y&pick=1")

    page.get_by_label("Budget in seconds").fill("25")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator("tbody tr").first).to_be_visible()
    expect(page.locator(".chart .point").first).to_be_visible()
    expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.locator(".headline")).to_contain_text("RMSE 2.")

    page.reload()
    assert (
        "pipelore-model/model.json"
        in zipfile.ZipFile(downloaded(page, "Download the model")).namelist()
    )
    assert "def fit(" in downloaded(page, "one pipeline's code").read_text(encoding="utf-8")
    cited = re.findall(r"\[(\w{16})\]", page.get_by_text("The best pipeline,").inner_text())
    assert cited
    for id in cited:
        expect(page.locator(".card", has_text="Leaderboard")).to_contain_text(id)
    expect(page.get_by_text("clearly beats a constant guess")).to_be_visible()
    report = page.context.new_page()
    report.set_content(downloaded(page, "Download the report").read_text(encoding="utf-8"))
    expect(report.locator("h1")).to_have_text("<img src=x>:y")
    expect(report.locator(".effects tr").first).to_contain_text("spend")
    expect(report.get_by_role("img", name="Errors against predicted values")).to_be_visible()
    report.set_viewport_size({"width": 380, "height": 800})
    assert report.evaluate("document.documentElement.scrollWidth") <= 380
    report.close()
    shares = page.locator(".card", has_text="Leaderboard").locator("td:nth-child(3):has-text('%')")
    assert sum(int(each[:-1]) for each in shares.all_inner_texts()) == pytest.approx(
        100, abs=shares.count()
    )
    page.get_by_role("link", name="Use the model").click()
    drop(page, customers("regression"))
    page.get_by_label("Interval").select_option("0.9")
    assert downloaded(page, "Download predictions").read_text().startswith("prediction,lower,upper")
    page.go_back()
    page.get_by_role("link", name="See the task in the graph").click()
    expect(page.locator("h1")).to_have_text("<img src=x>:y")


def test_one_pick_is_run_cancelled_and_run_again(page, site):
    page.goto(site)
    drop(page, customers())
    page.get_by_label("Column to predict").select_option("y")
    page.locator(".pick").nth(1).click()
    picked = page.locator(".diagram a:not(.faint)[href*=pipelines]").get_attribute("href")
    page.get_by_label("Budget in seconds").fill("0")
    press(page, "Run")
    expect(page.get_by_label("Budget in seconds")).to_be_focused()
    page.get_by_label("Budget in seconds").fill("10")
    press(page, "Run only pick 2")
    expect(page.locator("[aria-live] .chip")).to_have_text("running")
    press(page, "Cancel")
    expect(page.locator("[aria-live] .chip")).to_have_text("cancelled")
    trials = page.locator("tbody tr").count()
    expect(page.get_by_role("button", name="Download the model")).to_have_count(trials)
    expect(page.locator("main [aria-live]")).to_be_focused()

    press(page, "Run again")
    expect(page.locator(".headline")).to_be_visible()
    expect(page.locator("tbody a")).to_have_attribute("href", picked)
    page.go_back()
    page.reload()
    page.get_by_role("link", name="Choose the file to run again").click()
    expect(page.get_by_text("Drop a table here")).to_be_visible()


def test_a_cancelled_run_gives_its_best_model_and_a_score_for_each_case(page, site):
    page.goto(site)
    drop(page, visits())
    page.get_by_label("Column to predict").select_option("y")
    page.get_by_text("Options for the run").click()
    page.get_by_label("Use the whole budget").check()
    page.get_by_label("Budget in seconds").fill("600")
    press(page, "Run")
    # The form has a table too, so its rows must not be taken for trials.
    expect(page.get_by_role("heading", name="Leaderboard")).to_be_visible()
    expect(page.locator("tbody tr").nth(1)).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("best model of the trials that had finished")).to_be_visible()
    expect(page.locator("main [aria-live] tbody tr")).to_have_count(2)
    assert zipfile.is_zipfile(downloaded(page, "Download the model"))


def test_the_explorer_expands_by_click_and_keeps_its_state_in_the_address(page, site):
    page.goto(f"{site}/#/explore")
    place = "(c) => c.network.canvasToDOM(c.network.getPosition('pattern:wide'))"
    page.locator(".canvas canvas").wait_for()
    page.wait_for_timeout(500)
    page.locator(".canvas").click(position=page.locator(".canvas").evaluate(place))
    inspector = page.get_by_role("region", name="Inspector")
    expect(inspector).to_contain_text(re.compile(r"20 of 3\d shown"))
    inspector.get_by_role("link", name="Show more").click()
    expect(inspector).to_contain_text(re.compile(r"(3\d) of \1 shown"))
    expect(page.locator(".canvas")).to_be_in_viewport(ratio=1)

    page.get_by_label("Search for any node").fill("onerror")
    page.get_by_role("link", name=MARKUP).first.click()
    page.reload()
    expect(inspector.locator("h2")).to_have_text(MARKUP)
    page.go_back()
    expect(inspector.locator("h2")).to_have_text("wide")

    page.set_viewport_size({"width": 390, "height": 800})
    page.reload()
    canvas = page.locator(".canvas")
    expect(canvas).to_be_visible()
    page.wait_for_timeout(500)
    assert 0 < canvas.evaluate(place)["x"] < 390


def test_from_the_task_table_to_a_pipeline_by_keyboard(page, site):
    page.goto(f"{site}/#/tasks?offset=5000")
    page.get_by_role("link", name="Go to its start").press("Enter")
    page.get_by_role("link", name="Next").press("Enter")
    expect(page.locator(".pager")).to_contain_text("26\u201350 of")
    expect(page.get_by_role("link", name="Next")).to_be_focused()
    page.get_by_label("Search").press_sequentially("t01")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("t01")
    assert "'=1+1 <img" in downloaded(page, "Download CSV").read_text(encoding="utf-8")

    page.get_by_role("link", name=MARKUP).press("Enter")
    expect(page.locator(".chart .scatterlayer .point")).to_have_count(3)
    page.get_by_role("link", name="linear model").press("Enter")
    expect(page.get_by_text(f"--pipeline {LINEAR}")).to_be_visible()
    expect(page.get_by_role("heading", name="Where it wins")).to_contain_text("(3")


def test_a_cell_of_the_heat_map_opens_its_tasks(page, site):
    page.goto(f"{site}/#/heatmap")
    page.get_by_label("LightGBM on wide").focus()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="linear on wide tasks")).to_be_visible()
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()

    page.set_viewport_size({"width": 320, "height": 700})
    frame = page.locator(".heat-frame")
    scrolled = frame.evaluate("(frame) => (frame.scrollTo(60, 0), frame.scrollLeft)")
    assert scrolled == page.locator(".heat tbody td").first.bounding_box()["width"]
    page.get_by_label("LightGBM on wide").click()
    expect(page.get_by_role("heading", name="LightGBM on wide tasks")).to_be_visible()
    assert frame.evaluate("(frame) => frame.scrollLeft") == scrolled
    expect(page.get_by_text("There is more to the left")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_phone(page, site, scheme):
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme=scheme)
    for path, title in VIEWS.items():
        page.goto(f"{site}/#/{path}")
        expect(page.locator("h1")).to_contain_text(title)
        expect(page.locator(".loading, main .error")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
    expect(page.locator("html")).to_have_attribute("data-theme", scheme)


def test_a_key_an_empty_graph_and_a_lost_server(page, tmp_path):
    keys = {"PIPELORE_API_KEY": "open sesame", "PIPELORE_READ_KEY": "look"}
    with serving(tmp_path, **keys) as (url, server):
        page.goto(url)
        page.get_by_label("API key").press("Escape")
        press(page, "Enter a key")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That key was refused")).to_be_visible()
        page.get_by_label("API key").fill("look")
        page.keyboard.press("Enter")
        drop(page, customers())
        page.get_by_label("Column to predict").select_option("y")
        for path, told in {
            "tasks": "The graph holds no task yet",
            "explore": "There is no overview",
            "heatmap": "A cell needs five families",
            "jobs": "No job yet",
            "tasks/gone": "There is no such task",
        }.items():
            page.goto(f"{url}/#/{path}")
            expect(page.get_by_text(told)).to_be_visible()
        page.goto(f"{url}/#/explore?open=20:task:gone")
        expect(page.get_by_role("alert")).to_be_visible()
        expect(page.get_by_text("There is no overview")).to_be_hidden()

        page.get_by_role("link", name="Recommend").click()
        press(page, "Run")
        expect(page.get_by_text("That key may only read")).to_be_visible()
        page.get_by_label("API key").fill("open sesame")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_contain_text("Run on")
        server.terminate()
        server.wait()
    page.get_by_role("link", name="Learning").click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")


def test_a_run_with_several_targets_predicts_its_test_rows(page, site):
    begin(page, site, customers(seed=3), name="several.csv")
    page.get_by_text("Options for 200 rows").click()
    page.get_by_role("group", name="Also predict").get_by_label("spend").check()
    page.get_by_text("Related tables, pictures").click()
    page.get_by_label("Test rows", exact=True).set_input_files(file_of(customers(seed=4), "t.csv"))
    run_briefly(page)
    expect(page.locator(".headline")).to_have_text("2 targets")
    assert "y,spend" in downloaded(page, "test rows' predictions").read_text().partition("\n")[0]
