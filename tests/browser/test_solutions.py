import httpx
from playwright.sync_api import expect

from tests.browser.test_journeys import downloaded
from tests.serving import serving
from tests.solving.samples import agreement, competition, zipped


def test_jobs_with_several_targets_are_shown_with_their_downloads(page, tmp_path):
    answers = competition(folder := tmp_path / "costs", "RMSE", is_several=True)
    with serving(tmp_path) as (url, _):

        def show(route, files, **fields):
            job = httpx.post(f"{url}/v1/{route}", files=files, data=fields, timeout=120).json()
            page.goto(f"{url}/#/jobs/{job['id']}")

        show("solutions", {"file": ("costs.zip", zipped(folder))}, trials=1)
        expect(page.locator("h1")).to_have_text("Solving costs")
        expect(page.locator(".headline")).to_contain_text("RMSE")
        expect(page.get_by_role("cell", name="cost", exact=True)).to_be_visible()
        assert agreement(downloaded(page, "Download the submission"), answers) > 0.8

        tables = {"file": "train.csv", "test": "test.csv"}
        files = {field: (name, (folder / name).read_bytes()) for field, name in tables.items()}
        show("runs", files, target=["y", "active"], drop="cost", trials=1)
        expect(page.locator(".headline")).to_have_text("2 targets")
        assert downloaded(page, "test rows' predictions").read_text().startswith("id,y,active")
