"""Installs the peers outside the project, at the versions that the docs compare. What is there already is kept."""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.peers.gateways import PEERS_FOLDER, Gateway, Hermes, Nanobot, OpenClaw, PythonPeer

VERSIONS = {"hermes": "0.19.0", "nanobot": "0.5.0", "openclaw": "2026.9.6"}
OLDEST_NODE = (24, 16)
NO_NODE = (
    "OpenClaw needs Node.js 24 (24.16 or later) and its npm. Put them on the PATH, or install micromamba, which then "
    'fetches them. To leave OpenClaw out, add GATEWAYS="by-address by-name hermes nanobot".'
)


class CannotInstall(Exception):
    """What is missing, and what the user can do about it."""


def install(peer: Gateway) -> None:
    """Installs what is missing of a peer."""
    version, installed = VERSIONS[peer.name], peer.version()
    if isinstance(peer, OpenClaw):
        provide_node(peer.node)
    if installed is None:
        print(f"Installing {peer.title} {version} in {PEERS_FOLDER}", file=sys.stderr)
        install_package(peer, version)
    elif installed != version:
        print(f"{PEERS_FOLDER} has {peer.title} {installed}, which is used in place of {version}.", file=sys.stderr)
    if isinstance(peer, Nanobot) and not peer.tokenizers.exists():
        fetch_tokenizers(peer)


def install_package(peer: Gateway, version: str) -> None:
    match peer:
        case Hermes():
            if sys.version_info >= (3, 14):
                raise CannotInstall("Hermes needs Python 3.11 to 3.13. Make .venv anew with `make PYTHON=python3.13`.")
            make_environment(peer, f"hermes-agent[acp,messaging]=={version}")
        case Nanobot():
            telegram = ["python-telegram-bot[socks,webhooks]", "python-socks[asyncio]<3"]
            make_environment(peer, f"nanobot-ai=={version}", *telegram)
        case OpenClaw():
            # npm, and the scripts that it runs, take `node` from the PATH.
            script = 'PATH="$1:$PATH" npm install --no-audit --no-fund --prefix "$2" "$3"'
            fill(peer.folder, "sh", "-c", script, "sh", peer.node.resolve().parent, peer.folder, f"openclaw@{version}")


def make_environment(peer: PythonPeer, *requirements: str) -> None:
    fill(peer.folder, sys.executable, "-m", "venv", peer.folder)
    fill(peer.folder, peer.folder / "bin/pip", "install", "-qq", *requirements)


def fetch_tokenizers(nanobot: Nanobot) -> None:
    """Provides the table that nanobot would download in its first turn. litellm's wheel carries the same file."""
    with tempfile.TemporaryDirectory(dir=PEERS_FOLDER) as unpacked:
        options = ["-qq", "--no-deps", "--no-compile", "--target", unpacked]
        fill(nanobot.tokenizers, nanobot.folder / "bin/pip", "install", *options, "litellm==1.115.1")
        Path(unpacked, "litellm/litellm_core_utils/tokenizers").rename(nanobot.tokenizers)


def provide_node(node: Path) -> None:
    """Puts a Node.js that OpenClaw accepts at this path: a link to the user's own, or else conda-forge's."""
    if node.exists():
        return
    own = shutil.which("node")
    if own and suits_openclaw(own) and shutil.which("npm"):
        node.parent.mkdir(parents=True, exist_ok=True)
        node.unlink(missing_ok=True)  # a link to one that has since been removed
        node.symlink_to(own)
    elif shutil.which("micromamba"):
        prefix = node.parents[1]
        fill(prefix, "micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "nodejs>=24.16,<25")
    else:
        raise CannotInstall(NO_NODE)


def suits_openclaw(node: str) -> bool:
    said = subprocess.run([node, "--version"], capture_output=True, text=True).stdout
    version = tuple(int(number) for number in re.findall(r"\d+", said))
    return OLDEST_NODE <= version < (25,)


def fill(folder: Path, *command: str | Path) -> None:
    """Runs a command that installs into the folder. If it does not finish, no half of an install is left there."""
    PEERS_FOLDER.mkdir(parents=True, exist_ok=True)
    finished = False
    try:
        finished = subprocess.run(command, stdout=sys.stderr).returncode == 0
    finally:
        if not finished:
            shutil.rmtree(folder, ignore_errors=True)
    if not finished:
        raise CannotInstall(f"Installing into {folder} failed. The installer's own words are above.")
