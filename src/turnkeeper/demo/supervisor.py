"""Keeps the demo's server running, as systemd would, so that a crash can be a real one."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryDirectory

from turnkeeper.app.settings import AllSettings, load
from turnkeeper.config import address

_KEPT = ("TURNKEEPER_HOST", "TURNKEEPER_PORT", "TURNKEEPER_TOKEN", "TURNKEEPER_ALLOWED_HOSTS")


def run() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="turnkeeper-demo-") as folder:
        _set_environment(folder)
        with address.bind(load()) as listener:
            print("This is a demo: the model is a script, and nothing is kept. Ctrl-C ends it.", flush=True)
            print(f"For `turnkeeper open` and `turnkeeper token`, set TURNKEEPER_HOME={folder}", flush=True)
            command = [sys.executable, "-m", f"{__package__}.server", str(listener.fileno())]
            while (status := _serve(command, listener.fileno())) == -signal.SIGKILL:
                print("The server was killed, and is starting again.", flush=True)
        raise SystemExit(status)


def _set_environment(home: str) -> None:
    """Replaces the person's own settings with the demo's, apart from those that say how the page is reached."""
    for name in os.environ:
        if name.upper() not in _KEPT and name.lower().partition("__")[0] in AllSettings.model_fields:
            del os.environ[name]
    os.environ.setdefault("TURNKEEPER_PORT", "0")  # a real gateway may have the usual one
    os.environ["TURNKEEPER_HOME"] = home
    os.environ["TURNKEEPER_AGENTS__COLD__COMMAND"] = shlex.join([sys.executable, "-m", f"{__package__}.cold_agent"])
    os.environ["TURNKEEPER_AGENT_IDLE_TIMEOUT"] = "3"  # so that each of its turns starts cold


def _serve(command: list[str], listener: int) -> int:
    """Runs the server, and returns its exit status. It ends when its input closes, however we end."""
    server = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener], start_new_session=True)
    try:
        return server.wait()
    finally:
        server.communicate()
