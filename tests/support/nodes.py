"""Real `serve` processes that share a PostgreSQL store, under steady traffic."""

import asyncio
import itertools
import re
from random import Random

from tests.support import postgres

PEOPLE = list(range(2000, 2012))
TIMEOUT_S = 4


class Nodes:
    def __init__(self, process, url, people=PEOPLE, **env):
        self.process, self.url, self.people, self.running = process, url, people, []
        self._env, self._numbers = env, itertools.count()

    async def add(self, count=1):
        """Each has a home of its own."""
        await self.process.prepare()
        users = ",".join(map(str, self.people))
        self.process.env |= {"TURNKEEPER_DATABASE_URL": self.url, "TELEGRAM_ALLOWED_USERS": users, **self._env}
        for number in itertools.islice(self._numbers, count):
            home = self.process.folder.with_name(f"node{number}")
            with home.with_suffix(".log").open("wb") as log:
                child = await self.process.spawn("serve", env={"TURNKEEPER_HOME": str(home)}, stdout=log, stderr=log)
            child.log = home.with_suffix(".log")
            self.running.append(child)
        await self.joined()

    async def joined(self):
        locks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ExclusiveLock'"
        while self.rows(f"{locks} AND database = (SELECT oid FROM pg_database WHERE datname = current_database())") != [
            (len(self.running),)
        ]:
            assert all(child.returncode is None for child in self.running), self.logs()
            await asyncio.sleep(0.2)

    def poller(self):
        """The node that has most recently begun to listen."""
        return max(self.running, key=lambda child: re.findall(r".*Listening on Telegram", child.log.read_text())[-1:])

    def rows(self, sql):
        return postgres.rows(self.url, sql)

    def logs(self):
        return "\n".join(log.read_text() for log in sorted(self.process.folder.parent.glob("node*.log")))

    async def traffic(self, every_s):
        random = Random(1)
        while True:
            self.process.ask(user=random.choice(self.people))
            await asyncio.sleep(every_s)

    def answers(self, user, *, repeats=False):
        texts = (text for text in self.process.screen(user) if repeats or "may be a repeat" not in text)
        return re.findall(r"\bA\d+\b", " ".join(texts))

    def expected(self, user):
        return [f"A{tag[1:]}" for tag, chat in self.process.asked.items() if chat == user]

    async def caught_up(self):
        """Until all that has been asked by now is answered."""
        due = {user: set(self.expected(user)) for user in self.people}
        await self.process.until(
            lambda: all(tags <= set(self.answers(user, repeats=True)) for user, tags in due.items()), 120
        )
