"""Real Chromium, on a server that holds a small made-up graph."""

import os
import shutil

import pytest
from msgspec import structs
from playwright.sync_api import expect, sync_playwright

from pipelore.kg.location import open_store
from pipelore.kg.records import Batch
from tests.api.samples import remembering
from tests.serving import serving

MARKUP = "=1+1 <img src=x onerror=\"document.title='broken'\"> & more"

expect.set_options(timeout=120_000)


@pytest.fixture(scope="session")
def browser():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    assert program, "Install Chromium, or name it in CHROMIUM."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with open_store((folder := tmp_path_factory.mktemp("site")) / "graph.db") as store:
        remembering(store, 60)
        store.write(
            Batch(tasks=[structs.replace(each, name=MARKUP) for each in store.tasks(["t01"])])
        )
    with serving(folder) as (url, _):
        yield url


@pytest.fixture
def page(browser):
    """It fails on a script's error, on markup made from a name, or on a request elsewhere."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(120_000)
        context.route(
            lambda url: not url.startswith(("http://127.0.0.1:", "blob:")),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.endswith("/x") and faults.append("markup"))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults
