"""What a person does on any page."""

_DROP = """(zone, [text, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, cancelable: true }));
}"""


def drop(page, table, name="<img src=x>.csv"):
    text = table if isinstance(table, str) else table.to_csv(index=False)
    page.locator(".drop").evaluate(_DROP, [text, name])


def begin(page, site, table, target="y", name="<img src=x>.csv"):
    page.goto(site)
    drop(page, table, name)
    page.get_by_label("Column to predict").select_option(target)


def file_of(content, name):
    content = content if isinstance(content, bytes) else content.to_csv(index=False).encode()
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def downloaded(page, button):
    with page.expect_download() as waiting:
        page.get_by_role("button", name=button).click()
    return waiting.value.path()


def press(page, button):
    page.get_by_role("button", name=button, exact=True).press("Enter")


def run_briefly(page, trials=1):
    page.get_by_text("Options for the run").click()
    page.get_by_label("Most trials").fill(str(trials))
    press(page, "Run")


def settings_shown(page):
    return page.locator(".card", has=page.get_by_role("heading", name="Settings"))
