"""A headless Chromium that calls nobody by itself."""

import shutil

# The headless shell comes first, since the whole browser takes far longer to start and to open a page.
NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


async def launch(playwright):
    """The one on PATH, or else Playwright's own."""
    return await playwright.chromium.launch(
        executable_path=next(filter(None, map(shutil.which, NAMES)), None), args=FLAGS
    )
