"""Says how Playwright's MCP server and the browser are started."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from turnkeeper.agents.builtin.browser.errors import BrowserError
from turnkeeper.agents.builtin.browser.proxy import USER, Proxy
from turnkeeper.agents.builtin.mcp.server import Server
from turnkeeper.config.mcp_entries import Entry

PACKAGE = "@playwright/mcp@0.0.86"
NODE = 20  # the oldest version that the package runs on

_PROGRAMS = (
    *("google-chrome", "chromium", "chromium-browser", "microsoft-edge", "chromium-headless-shell"),
    *(f"/Applications/{name}.app/Contents/MacOS/{name}" for name in ("Google Chrome", "Chromium", "Microsoft Edge")),
)
# These close the ways round a proxy. The two for WebRTC are the full browser's and the headless shell's.
_SWITCHES = (
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# Such variables outrank the server's settings, and could turn off the proxy or attach another browser.
_OVERRIDES = ("PLAYWRIGHT_", "PWDEBUG", "PWMCP_", "PWTEST_", "PW_", "SELENIUM_")


@dataclass(frozen=True)
class Launch:
    home: Path
    allow: Sequence[str] = ()  # TURNKEEPER_FETCH_ALLOW
    chosen_program: str = ""
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)

    def find(self, command: str) -> str | None:
        return shutil.which(command, path=self.environment.get("PATH"))

    def program(self) -> str:
        """Returns the browser's path. Raises `BrowserError` if it or Node is missing."""
        if not self.find("npx"):
            raise BrowserError(f"the browser needs Node.js {NODE} or newer, and npx was not found. Install Node.js.")
        names = [str(Path(self.chosen_program).expanduser())] if self.chosen_program else _PROGRAMS
        if found := next(filter(None, map(self.find, names)), None):
            return str(Path(found).absolute())
        if self.chosen_program:
            raise BrowserError(f"there is no program {self.chosen_program}. Correct TURNKEEPER_BROWSER_PATH.")
        raise BrowserError("no browser was found. Install Chromium or Chrome, or set TURNKEEPER_BROWSER_PATH.")

    def server(self, proxy: Proxy, profile: Path, scratch: Path, sockets: Path) -> Server:
        """Returns a server that has not been started. It can reach no files but those in `scratch`/work."""
        options = {
            "executablePath": self.program(),
            "headless": True,
            "chromiumSandbox": os.geteuid() != 0,  # Chromium refuses to start as root with its sandbox
            "args": [*_SWITCHES, f"--disk-cache-dir={scratch / 'cache'}"],
            "proxy": {
                "server": f"http://127.0.0.1:{proxy.port}",
                "bypass": "<-loopback>",  # this takes away the exemption that loopback has by default
                "username": USER,
                "password": proxy.password,
            },
        }
        settings = {
            "browser": {
                "browserName": "chromium",
                "userDataDir": str(profile),
                "launchOptions": options,
                "contextOptions": {"acceptDownloads": False, "serviceWorkers": "block"},
            },
            "snapshot": {"mode": "none"},  # `page.js` takes them, together with the passwords to mask
            "codegen": "none",
            "webmcp": False,
            "ignoreRoots": True,
            "outputMaxSize": 20 * 2**20,
        }
        file = scratch / "settings.json"  # in a file, since other users can read a command line
        file.write_text(json.dumps(settings))
        (scratch / "work").mkdir()
        environment = {name: value for name, value in self.environment.items() if not name.startswith(_OVERRIDES)}
        # The server offers its browser on a socket, and by default lists it, with the proxy's password, in ~/.cache.
        environment |= {"PWTEST_SOCKETS_DIR": str(sockets), "PWTEST_SERVER_REGISTRY": str(scratch / "registry")}
        arguments = ("--yes", "--prefer-offline", "--ignore-scripts", PACKAGE, "--config", str(file))
        return Server("playwright", Entry(command="npx", args=arguments), environment, scratch / "work")
