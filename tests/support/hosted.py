"""The scripted ACP agent, as seen from a test."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(__file__).with_name("scripted_agent.py")


class ScriptedAgent:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "log").touch()

    def command(self, **options):
        return shlex.join([sys.executable, "-IS", str(PROGRAM), str(self.folder), json.dumps(options)])

    def setting(self, **options):
        return f"acp:{self.command(**options)}"

    def lines(self, *methods):
        whole = (self.folder / "log").read_text().rpartition("\n")[0]
        return [line for line in map(json.loads, whole.splitlines()) if line["method"] in methods or not methods]

    def got(self, *methods):
        return [line["params"] for line in self.lines(*methods)]

    @property
    def prompts(self):
        return [params["prompt"][0]["text"] for params in self.got("session/prompt")]

    @property
    def pids(self):
        return [line["pid"] for line in self.lines("start")]

    def survivors(self):
        """The living processes in any agent's group, or in that of a daemon that one started."""
        table = subprocess.run(
            ["ps", "-A", "-o", "pgid=,pid=,stat="], capture_output=True, text=True, check=True
        ).stdout
        rows, groups = map(str.split, table.splitlines()), self.pids + self.got("daemon")
        return [int(pid) for group, pid, state in rows if int(group) in groups and not state.startswith("Z")]
