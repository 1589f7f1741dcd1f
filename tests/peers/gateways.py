"""How each gateway is set up and started.

Each keeps its default tools, prompts and handling of follow-ups. The settings here point it at the stand-ins, let the
stand-in people in, and turn off its first-run hints and whatever would download something.
"""

import json
import os
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from tests.peers.model import MODEL, WINDOW, Json
from tests.peers.telegram import TOKEN

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PEERS_FOLDER = Path(os.environ.get("PEERS_FOLDER") or CACHE / "gateway-peers").resolve()
USERS = range(1001, 1301)  # the people who may use the bot
USER_IDS = [str(user) for user in USERS]
KEY = "rig-key"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
# Cloud libraries would otherwise look for a metadata server, and wait for it.
NO_CLOUD = {"AWS_EC2_METADATA_DISABLED": "true", "METADATA_SERVER_DETECTION": "none"}


@dataclass(frozen=True)
class Site:
    """Where one gateway runs: its folders, and the addresses of its stand-ins."""

    home: Path
    workspace: Path
    telegram_url: str
    model_url: str
    group_photos: bool = False  # it should answer mentions in groups, and know that its model sees pictures


@dataclass(frozen=True)
class Launch:
    """A command, and its environment apart from what every gateway gets."""

    command: list[str | Path]
    environment: dict[str, str]


class Gateway(ABC):
    name: str  # on the command line
    title: str  # in a table
    ours = False

    @abstractmethod
    def version(self) -> str | None:
        """Reads the version from the install. Returns None if the gateway is not installed."""

    @abstractmethod
    def prepare(self, site: Site) -> Launch:
        """Writes the settings before each start, and leaves the gateway's state as it is."""


class TurnkeeperByAddress(Gateway):
    """Turnkeeper on a Chat Completions server that is given by its address, as a local model is."""

    name, title, ours = "by-address", "Turnkeeper by address", True

    def version(self) -> str | None:
        return metadata.version("turnkeeper")

    def model_settings(self, site: Site) -> dict[str, str]:
        return {"TURNKEEPER_MODEL": f"openai:{MODEL}", "OPENAI_BASE_URL": site.model_url, "OPENAI_API_KEY": KEY}

    def prepare(self, site: Site) -> Launch:
        environment = {
            "PATH": os.environ["PATH"],
            "TURNKEEPER_HOME": str(site.home),
            "TURNKEEPER_WORKSPACE": str(site.workspace),
            "TURNKEEPER_PORT": "0",
            "TELEGRAM_BOT_TOKEN": TOKEN,
            "TELEGRAM_API_URL": site.telegram_url,
            "TELEGRAM_ALLOWED_USERS": ",".join(USER_IDS),
            "TELEGRAM_ADMINS": ",".join(USER_IDS),
            **self.model_settings(site),
        }
        return Launch([Path(sys.executable).with_name("turnkeeper"), "serve"], environment)


class TurnkeeperByName(TurnkeeperByAddress):
    """Turnkeeper on a provider that it knows by name, which is the path that hosted models take."""

    name, title = "by-name", "Turnkeeper by name"

    def model_settings(self, site: Site) -> dict[str, str]:
        return {
            "TURNKEEPER_MODEL": f"deepseek:{MODEL}",
            "TURNKEEPER_ENDPOINTS__DEEPSEEK__BASE_URL": site.model_url,
            "DEEPSEEK_API_KEY": KEY,
        }


class PythonPeer(Gateway):
    """A peer in a virtual environment of its own."""

    distribution: str

    @property
    def folder(self) -> Path:
        return PEERS_FOLDER / self.name

    def version(self) -> str | None:
        libraries = [str(path) for path in self.folder.glob("lib/python*/site-packages")]
        return next((found.version for found in metadata.distributions(name=self.distribution, path=libraries)), None)


class Hermes(PythonPeer):
    name, title, distribution = "hermes", "Hermes", "hermes-agent"

    def prepare(self, site: Site) -> Launch:
        hints = ["busy_input_prompt", "tool_progress_prompt", "openclaw_residue_cleanup", "profile_build_offered"]
        model: Json = {
            "provider": "custom",
            "default": MODEL,
            "base_url": site.model_url,
            "api_key": KEY,
            "context_length": WINDOW,
        }
        telegram: Json = {"base_url": f"{site.telegram_url}/bot", "base_file_url": f"{site.telegram_url}/file/bot"}
        if site.group_photos:
            model["supports_vision"] = True
            telegram["require_mention"] = True
        settings = {
            "model": model,
            "platforms": {"telegram": {"enabled": True, "extra": telegram}},
            "terminal": {"cwd": str(site.workspace)},
            "approvals": {"destructive_slash_confirm": False},  # nobody presses buttons here
            "model_catalog": {"enabled": False},
            "security": {"tirith_enabled": False, "allow_lazy_installs": False},  # both download
            "onboarding": {"profile_build": "off", "seen": dict.fromkeys(hints, True)},
        }
        write_settings(site.home / ".hermes/config.yaml", settings)  # JSON is valid YAML
        environment = {
            "PATH": f"{self.folder}/bin:{SYSTEM_PATH}",
            "PYTHONUNBUFFERED": "1",
            "HERMES_HOME": str(site.home / ".hermes"),
            "TELEGRAM_BOT_TOKEN": TOKEN,
            "TELEGRAM_ALLOWED_USERS": ",".join(USER_IDS),
            "TELEGRAM_HOME_CHANNEL": USER_IDS[0],  # or it asks for one in every chat
            # Unless it is given a public address for Telegram, it looks one up. The second setting keeps it unused.
            "TELEGRAM_FALLBACK_IPS": "149.154.167.220",
            "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1",
            **NO_CLOUD,
        }
        return Launch([self.folder / "bin/hermes", "gateway", "run"], environment)


class Nanobot(PythonPeer):
    name, title, distribution = "nanobot", "nanobot", "nanobot-ai"
    tokenizers = PEERS_FOLDER / "tiktoken"

    def prepare(self, site: Site) -> Launch:
        agent = {"workspace": str(site.workspace), "provider": "custom", "model": MODEL, "contextWindowTokens": WINDOW}
        settings = {
            "agents": {"defaults": agent},
            "providers": {"custom": {"apiKey": KEY, "apiBase": site.model_url}},
            "channels": {"telegram": {"enabled": True, "token": TOKEN, "allowFrom": USER_IDS}},
        }
        write_settings(site.home / ".nanobot/config.json", settings)
        environment = {
            "PATH": f"{self.folder}/bin:{SYSTEM_PATH}",
            "PYTHONUNBUFFERED": "1",
            "STAND_IN_TELEGRAM_URL": site.telegram_url,
            "TIKTOKEN_CACHE_DIR": str(self.tokenizers),
        }
        script = Path(__file__).with_name("start_nanobot.py")
        # -P keeps this folder off the import path, where telegram.py would hide the library of that name.
        return Launch([self.folder / "bin/python", "-P", script, "gateway", "--foreground"], environment)


class OpenClaw(Gateway):
    name, title = "openclaw", "OpenClaw"
    folder = PEERS_FOLDER / "openclaw"
    package = folder / "node_modules/openclaw"
    node = PEERS_FOLDER / "node/bin/node"

    def version(self) -> str | None:
        manifest = self.package / "package.json"
        return json.loads(manifest.read_text())["version"] if manifest.exists() else None

    def prepare(self, site: Site) -> Launch:
        self.furnish(site.workspace)
        self.share_compiled_code(site.home / "tmp")
        path = site.home / ".openclaw/openclaw.json"
        if not path.exists():  # it keeps its own records in this file, which a restart must find again
            write_settings(path, self.settings(site))
        environment = {
            "PATH": f"{self.node.parent}:{self.folder}/node_modules/.bin:{SYSTEM_PATH}",
            "OPENCLAW_NO_RESPAWN": "1",
            "OPENCLAW_DISABLE_BONJOUR": "1",
            "OPENCLAW_NO_AUTO_UPDATE": "1",
            "DO_NOT_TRACK": "1",
            **NO_CLOUD,
        }
        return Launch([self.node, self.package / "openclaw.mjs", "gateway", "run"], environment)

    def settings(self, site: Site) -> Json:
        model = {
            "id": MODEL,
            "name": MODEL,
            "reasoning": False,
            "input": ["text"],
            "contextWindow": WINDOW,
            "maxTokens": 8192,
        }
        telegram = {
            "enabled": True,
            "botToken": TOKEN,
            "apiRoot": site.telegram_url,
            "dmPolicy": "allowlist",
            "allowFrom": USER_IDS,
        }
        if site.group_photos:
            model["input"] = ["text", "image"]
            telegram["groups"] = {"*": {"requireMention": True}}
        provider = {"baseUrl": site.model_url, "apiKey": KEY, "api": "openai-completions", "models": [model]}
        agent = {"workspace": str(site.workspace), "model": {"primary": f"rig/{MODEL}"}, "skipBootstrap": True}
        auth = {"mode": "token", "token": "rig-local-gateway-token-0123456789"}
        return {
            "gateway": {"mode": "local", "bind": "loopback", "auth": auth},
            "models": {"catalogRefresh": {"enabled": False}, "providers": {"rig": provider}},
            "agents": {"defaults": agent},
            "channels": {"telegram": telegram},
            "tools": {"profile": "full"},  # what its onboarding selects
            "session": {"dmScope": "per-channel-peer"},  # by default, all people share one session
            "memory": {"search": {"provider": "none"}},  # no hosted embeddings
            "update": {"checkOnStart": False},
            "discovery": {"mdns": {"mode": "off"}},
            "logging": {"file": str(site.home / "openclaw.log")},
        }

    def share_compiled_code(self, temporary: Path) -> None:
        """Lets all trials use one cache, as they use one copy of the others' bytecode.

        It is a link because NODE_COMPILE_CACHE would make OpenClaw start a second process, and so cost it memory.
        """
        shared, link = PEERS_FOLDER / "node-compile-cache", temporary / "node-compile-cache"
        shared.mkdir(exist_ok=True)
        if not link.exists():
            link.symlink_to(shared)

    def furnish(self, workspace: Path) -> None:
        """Gives the workspace the stock files that it has after onboarding, without their front matter."""
        for name in ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md"):
            if not (workspace / name).exists():
                text = (self.package / "docs/reference/templates" / name).read_text()
                if text.startswith("---"):
                    text = text.split("\n---\n", 1)[1].lstrip()
                (workspace / name).write_text(text)


def write_settings(path: Path, settings: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.write_text(json.dumps(settings, indent=1))


GATEWAYS = {each.name: each for each in (TurnkeeperByAddress(), TurnkeeperByName(), Hermes(), Nanobot(), OpenClaw())}
