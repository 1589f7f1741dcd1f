import asyncio

import pytest
from playwright.async_api import async_playwright

from tests.server.page.chromium import launch
from tests.server.page.visitor import DESKTOP, PHONE


@pytest.fixture(scope="session")
def browser_runner():
    """A browser is bound to its event loop, so the tests that share it run on this one."""
    with asyncio.Runner() as runner:
        yield runner


@pytest.fixture(scope="session")
def browser(browser_runner):
    playwright = browser_runner.run(async_playwright().start())
    try:
        browser = browser_runner.run(launch(playwright))
        yield browser
        browser_runner.run(browser.close())
    finally:
        browser_runner.run(playwright.stop())


@pytest.fixture(params=["desktop", pytest.param("phone", marks=pytest.mark.slow)])
def size(request):
    """The options for a tab of each size."""
    return {"desktop": DESKTOP, "phone": PHONE}[request.param]
