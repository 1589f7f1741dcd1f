"""A real `serve` under load, and what Linux says of it."""

import json
import os
import re
import resource
import signal
import sys
from pathlib import Path

from aiohttp import web

from tests.support.process import Process
from tests.support.world import environment

SCALE = float(os.environ.get("BENCH_SCALE", "1"))  # 0.1 tries the benchmark out
USUAL_FILES = 1024  # the soft limit of a login shell and of a systemd service
PROBED = str(Path(__file__).with_name("probed.py"))


def scaled(count):
    return max(int(count * SCALE), 1)


def report(what, figure, target, met):
    print(f"\n{what}: {figure} (target: {target}){'' if met else '  MISSED'}", end="", flush=True)


def _limit_files(soft=None):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft or hard, hard))


def _cpu_s(process):
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Gauged(Process):
    def __init__(self, folder, users, probed=False):
        super().__init__(folder)
        self.users, self.probed = users, probed

    async def prepare(self):
        if not self.env:
            _limit_files()  # the stand-ins hold the other end of each connection
            ports = []
            for app in (self.telegram.app, self.model.app):
                runner = await self._runner(app)
                await web.TCPSite(runner, "127.0.0.1", 0, backlog=2048).start()
                ports.append(runner.addresses[0][1])
            self.env = {"PATH": os.environ["PATH"], "TURNKEEPER_PORT": "0", **environment(self.folder, *ports)}
            self.env["TELEGRAM_ALLOWED_USERS"] = ",".join(map(str, self.users))

    async def spawn(self, *arguments, **more):
        if self.probed:
            arguments, more["program"] = (PROBED, *arguments), sys.executable
        return await super().spawn(*arguments, preexec_fn=lambda: _limit_files(USUAL_FILES), **more)

    async def serve(self, **settings):
        self.child = await super().serve(**settings)
        self._proc = Path(f"/proc/{self.child.pid}")

    async def stop(self):
        self.child.terminate()
        await self.child.wait()

    def hang_up(self):
        for runner in self._runners:
            for connection in runner.server.connections:
                connection.force_close()

    def cpu_s(self):
        return _cpu_s(self._proc)

    def childrens_cpu_s(self):
        """Of its own living children, such as the commands' wardens, and without theirs."""
        children = (pid for listing in self._proc.glob("task/*/children") for pid in listing.read_text().split())
        return sum(_cpu_s(Path("/proc", pid)) for pid in children)

    def megabytes(self, kind="VmRSS"):
        return int(re.search(rf"{kind}:\s+(\d+)", (self._proc / "status").read_text())[1]) / 1024

    async def holdings(self):
        """Of a probed one."""
        answer = self.folder / "probe.json"
        answer.unlink(missing_ok=True)
        self.child.send_signal(signal.SIGUSR1)
        await self.until(lambda: answer.exists() and answer.stat().st_size)
        files = len(list((self._proc / "fd").iterdir()))
        return {"MB": round(self.megabytes(), 1), "file descriptors": files, **json.loads(answer.read_text())}
