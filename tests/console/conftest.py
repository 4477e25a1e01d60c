import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.page import Console

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=30_000)


# Playwright keeps an event loop running, which must not outlast these tests.
@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium")
    assert executable, "chromium is not on PATH; `make chromium` installs it"
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=OFFLINE) as opened,
    ):
        yield opened


@pytest.fixture
def open_console(browser):
    """Returns a function from a server to its console, which must not throw, break its policy or ask anyone else."""
    faults, requested, servers = [], [], []
    with browser.new_context(viewport={"width": 1400, "height": 900}, timezone_id="Asia/Tokyo") as context:

        def opened(server):
            page = context.new_page()
            servers.append(f"{server.http_url}/")
            page.on("request", lambda sent: requested.append(sent.url))
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.on("console", lambda line: faults.append(line.text))
            page.goto(server.http_url)
            return Console(page)

        yield opened
    assert [url for url in requested if not url.startswith(tuple(servers))] == []
    assert [fault for fault in faults if "401 (Unauthorized)" not in fault and "net::ERR_" not in fault] == []


@pytest.fixture
def console(server, open_console):
    return open_console(server)
