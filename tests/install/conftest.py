"""Installs the command as a user does, in temporary folders. Here the fixture `process` runs that command."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.process import Process

ROOT = Path(__file__).parents[2]
TOOLS = Path(sys.executable).parent
PYTHON = os.environ.get("INSTALL_PYTHON", sys.executable)
# Taken before any test runs, since the tests clear the variables by which an installer reaches its packages.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}

INSTALLERS = {
    "uv": [TOOLS / "uv", "tool", "install"],
    "pipx": [TOOLS / "pipx", "install", "--backend", "pip"],  # or it would find uv, and hand the work to that
}
FOLDERS = {
    "UV_TOOL_DIR": "tools",
    "UV_TOOL_BIN_DIR": "bin",
    "PIPX_HOME": "tools",
    "PIPX_BIN_DIR": "bin",
    "PIPX_MAN_DIR": "share",
    "PIPX_COMPLETION_DIR": "share",
}


def run(*command, cwd, **env):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The source archive, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    run(TOOLS / "uv", "build", "--python", sys.executable, "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.tar.gz")), next(folder.glob("*.whl"))


@pytest.fixture(scope="session", params=["uv-wheel", "uv-git", "pipx-wheel", "pipx-git"])
def command(request, tmp_path_factory):
    installer, source = request.param.split("-")
    package = request.getfixturevalue("built")[1] if source == "wheel" else f"git+{ROOT.as_uri()}"
    folder = tmp_path_factory.mktemp(request.param)
    places = {name: str(folder / place) for name, place in FOLDERS.items()}
    run(*INSTALLERS[installer], "--python", PYTHON, package, cwd=folder, **places)
    return folder / "bin/turnkeeper"


class Installed(Process):
    def __init__(self, folder, command):
        super().__init__(folder)
        self.command = command

    async def spawn(self, *arguments, program=None, **more):
        return await super().spawn(*arguments, program=self.command, cwd=self.folder.parent, **more)


@pytest.fixture
def process(folder, command):
    return Installed(folder, command)
