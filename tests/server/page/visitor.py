"""What a person can do and see on the page."""

from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from tests.server.page.chromium import launch

PATIENCE_MS = 60_000
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=PATIENCE_MS)

# Keeps every label that each message has worn, so that a wrong one is caught however briefly it was shown.
WATCH = """
window.worn = {};
new MutationObserver(() => {
  for (const message of document.querySelectorAll(".message")) {
    const labels = (worn[message.querySelector(".bubble")?.textContent] ??= []);
    const label = message.querySelector(".label").textContent;
    if (labels.at(-1) !== label) labels.push(label);
  }
}).observe(document, { subtree: true, childList: true, characterData: true });
addEventListener("securitypolicyviolation", (event) => reportError(Error(`${event.violatedDirective} was violated`)));
"""


class Tab:
    def __init__(self, page):
        self.page = page
        self.input = page.get_by_role("textbox", name="Message", exact=True)
        self.status = page.locator(".statusline")
        self.bubbles = page.locator(".bubble")
        self.answers = page.locator(".post.answer")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def label(self, text):
        return self.page.locator(".message", has_text=text).locator(".label")

    async def say(self, text):
        await self.input.fill(text)
        await self.input.press("Enter")

    async def worn(self, text):
        return (await self.page.evaluate("worn"))[text]

    async def duplicate(self):
        other = Tab(await self.page.context.new_page())
        await other.page.goto(self.page.url)
        return other


@asynccontextmanager
async def visit(link, **options):
    """In a browser that is launched for this visit."""
    async with (
        async_playwright() as playwright,
        await launch(playwright) as browser,
        open_tab(browser, link, **options) as tab,
    ):
        yield tab


@asynccontextmanager
async def open_tab(browser, link, **options):
    """With no cookies or storage. Fails if a script on the page threw, or broke the content security policy."""
    async with await browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE_MS)
        errors = []
        context.on("weberror", lambda thrown: errors.append(thrown.error.stack or thrown.error.message))
        await context.add_init_script(WATCH)
        tab = Tab(await context.new_page())
        try:
            await tab.page.goto(link)
            yield tab
        finally:
            assert not errors, errors
