"""The command in a real process, on real time and real ports."""

import asyncio
import os
import re
import sys
from pathlib import Path
from subprocess import PIPE, STDOUT

from aiohttp import web

from tests.support.forks import fork
from tests.support.world import Scene, all_admins, environment

COMMAND = str(Path(sys.executable).with_name("turnkeeper"))


class Process(Scene):
    def __init__(self, folder, forked=False):
        super().__init__(folder)
        self.env, self.children = {}, []
        self.forked = forked  # or else each start is from nothing, as a user's is
        self.log = folder.parent / "output.log"

    async def prepare(self):
        if not self.env:
            ports = []
            for app in (self.telegram.app, self.model.app):
                runner = await self._runner(app)
                await web.TCPSite(runner, "127.0.0.1", 0).start()
                ports.append(runner.addresses[0][1])
            self.env = {"PATH": os.environ["PATH"], "TURNKEEPER_PORT": "0", **environment(self.folder, *ports)}

    async def spawn(self, *arguments, env=None, program=COMMAND, **more):
        await self.prepare()
        start = fork if self.forked else asyncio.create_subprocess_exec
        env = self.env | (env or {})
        self.children.append(await start(program, *arguments, env=env | all_admins(env), **more))
        return self.children[-1]

    async def serve(self, command="serve", **env):
        """A later one takes the same port, as a restart would."""
        polls, start = len(self.telegram.called("getUpdates")), self.log.stat().st_size if self.log.exists() else 0
        with self.log.open("ab") as log:
            child = await self.spawn(command, env=env, stdout=log, stderr=STDOUT)
        polling = command == "serve" and (self.env | env)["TELEGRAM_BOT_TOKEN"]

        def opened():
            return re.search(r"Open ((http://[\d.]+:(\d+))\S*)", self.log.read_bytes()[start:].decode())

        def is_up():
            return opened() and (not polling or len(self.telegram.called("getUpdates")) > polls)

        await self.until(lambda: is_up() or child.returncode is not None)
        assert child.returncode is None, self.log.read_text()
        self.link, self.url, self.env["TURNKEEPER_PORT"] = opened().groups()
        self._given_token = env.get("TURNKEEPER_TOKEN")
        return child

    @property
    def token(self):
        return self._given_token or self.rows("SELECT value FROM tokens WHERE name = 'http'")[0][0]

    async def run(self, *arguments, stdin="", program=COMMAND, **env):
        """Returns the exit status and all that was printed."""
        child = await self.spawn(*arguments, env=env, program=program, stdin=PIPE, stdout=PIPE, stderr=STDOUT)
        output, _ = await asyncio.wait_for(child.communicate(stdin.encode()), 240)
        return child.returncode, output.decode()

    async def close(self):
        for child in self.children:
            if child.returncode is None:
                child.kill()
            await child.wait()
        await super().close()
