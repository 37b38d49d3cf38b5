import pytest
from playwright.sync_api import expect, sync_playwright

from tests.system.portal import Portal
from tests.system.servers import launch_chromium

# Tests provoke refusals, and a poll is cut off whenever its page is left or its portal stopped.
FAILED_REQUESTS = ("Failed to load resource", "htmx:afterRequest", "htmx:sendAbort", "htmx:sendError", "htmx:timeout")

expect.set_options(timeout=60_000)


@pytest.fixture(scope="session", autouse=True)
def blank_database(tmp_path_factory):
    portal = Portal(tmp_path_factory.mktemp("blank"))
    assert portal.run("migrate").returncode == 0
    Portal.blank = portal.folder / "wbcportal.sqlite3"


@pytest.fixture
def portal(tmp_path):
    return Portal(tmp_path)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        yield launch_chromium(playwright)


@pytest.fixture
def open_page(chromium):
    """Opens a page in a session of its own. A script error or a breach of the CSP fails the test."""
    errors, contexts = [], []

    def note(message):
        if message.type == "error" and not message.text.startswith(FAILED_REQUESTS):
            errors.append(message.text)

    def open_page(url, **device):
        contexts.append(chromium.new_context(**{"viewport": {"width": 1440, "height": 900}} | device))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", note)
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
