"""The page as it is shipped, in a real browser."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from PIL import Image
from playwright.async_api import expect

from tests.server.page.visitor import open_tab
from turnkeeper.server import assets

pytestmark = [pytest.mark.long, pytest.mark.xdist_group("browser")]

ROOT = Path(__file__).parents[3]
PAGE = "turnkeeper/server/page"
MARK = "<!-- from the wheel -->"


IMPORT_ALL = """(names) => {
  const main = document.querySelector("script[type=module]").src;
  return Promise.all(names.map((name) => import(new URL(name, main)))).then((modules) => modules.length);
}"""


def unpack_wheel(folder):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)


def files_of_page(root):
    return {file.relative_to(root / PAGE).as_posix() for file in (root / PAGE).rglob("[!.]*") if file.is_file()}


@pytest.mark.slow
async def test_the_page_works_from_a_wheel_can_be_installed_and_asks_no_other_host(process, browser, tmp_path):
    unpack_wheel(wheel := tmp_path / "wheel")
    assert files_of_page(wheel) == files_of_page(ROOT / "src") == set(assets.files())
    with (wheel / PAGE / "index.html").open("a") as index:
        index.write(MARK)
    process.forked = False  # or it would have imported the source already
    await process.serve(PYTHONPATH=str(wheel), TELEGRAM_BOT_TOKEN="")

    async with open_tab(browser, "about:blank") as tab:
        page, asked, failed = tab.page, [], []
        page.context.on("request", lambda request: asked.append(request.url))
        page.context.on("response", lambda response: response.status >= 400 and failed.append(response.url))
        await page.goto(f"{process.url}/signin")
        await check_manifest(page, process.url)
        assert MARK in await (await page.goto(process.link)).text()
        await tab.say("Q1")
        await expect(tab.answers).to_have_text(["A1"])
        modules = [name for name in assets.files() if name.endswith(".js") and not name.startswith("public/")]
        assert await page.evaluate(IMPORT_ALL, modules) == len(modules)
        await check_manifest(page, process.url)
        assert [url for url in asked if not url.startswith(f"{process.url}/")] == failed == []


async def check_manifest(page, url):
    """The browser loads the manifest under the page's policy, and each icon is what it is said to be."""
    session = await page.context.new_cdp_session(page)
    found = await session.send("Page.getAppManifest")
    manifest = json.loads(found["data"])
    assert (found["errors"], manifest["display"], manifest["start_url"]) == ([], "standalone", "/")
    sizes = {}
    for icon in manifest["icons"]:
        with Image.open(io.BytesIO(await (await page.request.get(url + icon["src"])).body())) as image:
            assert (f"{image.width}x{image.height}", image.format) == (icon["sizes"], "PNG")
            sizes[icon["src"]] = image.width
    assert set(sizes.values()) == {192, 512}
    assert await page.locator("link[rel=apple-touch-icon]").get_attribute("href") in sizes
