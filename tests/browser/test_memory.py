import pytest
from playwright.sync_api import expect

from pipelore.kg.location import open_store
from tests.api.samples import remembering
from tests.browser.steps import begin, press, run_briefly
from tests.samples import customers, two_worlds
from tests.serving import serving


def test_from_a_recipe_to_its_tasks_and_into_the_explorer(page, site):
    page.goto(f"{site}/#/features")
    expect(page.get_by_role("row", name="A / B")).to_contain_text("kept more often")
    page.get_by_role("link", name="A / B").press("Enter")
    expect(page.get_by_role("row", name="t00")).to_contain_text("+25%")
    page.get_by_role("link", name="Explore the recipe").click()
    inspector = page.get_by_role("region", name="Inspector")
    inspector.get_by_role("link", name="amount").click()
    expect(inspector).to_contain_text("kept 4.0 times as often")

    page.get_by_label("Search for any node").fill("DEBT")
    page.get_by_role("link", name="Next").press("Enter")
    expect(page.locator(".pager")).to_contain_text("9\u201316 of 60")
    expect(page.get_by_role("link", name="Next")).to_be_focused()


def test_training_from_the_learning_page(page, tmp_path):
    with open_store(tmp_path / "graph.db") as store:
        store.write(two_worlds())
    with serving(tmp_path) as (url, _):
        page.goto(f"{url}/#/learning")
        press(page, "Train a new version")
        expect(page.get_by_text("The new version is promoted")).to_be_visible(timeout=240_000)
        page.get_by_role("link", name="See all versions").click()
        expect(page.get_by_text("held-out families of this graph")).to_be_visible()
        expect(page.locator(".chart .errorbar").first).to_be_attached()
        expect(page.locator(".card", has_text="ranks pipelines").locator("tbody tr")).to_have_count(
            2
        )


@pytest.mark.neo4j
def test_the_main_screens_on_neo4j(page, neo4j_location, tmp_path):
    with open_store(neo4j_location) as store:
        remembering(store, 12)
    with serving(tmp_path, "--graph", neo4j_location) as (url, _):
        for path, shown in {
            "tasks": "t11",
            "tasks/t01": "linear model",
            "pipelines?sort=mean_regret": "LightGBM",
            "heatmap?algorithm=linear&pattern=wide": "linear on wide tasks",
            "features?pair=ratio:amount": "“A / B” on amount columns",
            "explore?open=20:concept:amount": "kept 4.0 times as often",
            "learning": "Versions of the network that ranks pipelines",
        }.items():
            page.goto(f"{url}/#/{path}")
            expect(page.locator("main")).to_contain_text(shown)
        begin(page, url, customers("regression"))
        expect(page.get_by_role("group", name="Evidence", exact=True)).to_be_visible()
        run_briefly(page)
        page.get_by_role("link", name="See the task in the graph").click()
        press(page, "Remove the task")
        press(page, "Remove")
        expect(page.get_by_text("Removed 1 task")).to_be_visible()
