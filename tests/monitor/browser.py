from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.deploy.programs import program

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def browsing(**options):
    """A page in real Chromium. An error in a script, or a breach of its policy, fails the test."""
    expect.set_options(timeout=30_000)
    errors = []

    def on_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            errors.append(message.text)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=_OFFLINE)
        page = browser.new_page(viewport={"width": 1440, "height": 860}, **options)
        page.on("pageerror", errors.append)
        page.on("console", on_console)
        yield page
    assert errors == []
