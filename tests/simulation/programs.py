"""Programs that push in: `turnkeeper send`, its HTTP route, and a webhook's sender. Each tries until it is told yes."""

import asyncio
from functools import partial

from tests.simulation.clock import now, outside
from tests.simulation.platform import NAME, succeeds
from turnkeeper.core.errors import SetupError
from turnkeeper.core.push import Push, TooMany
from turnkeeper.engine.gateway import Gateway


class Programs:
    def __init__(self, gateway):
        self.gateway, self.luck = gateway, gateway.luck
        self.pushing = set()  # the tasks of those that have not finished

    def push(self, sent):
        way, is_run = self.luck.choice(("command", "route", "hook")), sent.text.startswith("T")
        push = Push(
            f"{NAME}:{sent.chat}",
            (sent.id,),
            sent.text,
            run=is_run,
            material="Something has happened." * (is_run and way == "hook"),
            person=f"{NAME}:{sent.person}" * is_run,
            hook="events" * (way == "hook"),
        )
        self.pushing.add(
            task := outside(self._keep_trying(sent, push, self._store if way == "command" else self._post))
        )
        task.add_done_callback(self.pushing.discard)

    async def _keep_trying(self, sent, push, attempt):
        while True:
            if not await attempt(push):
                await asyncio.sleep(1)
                continue
            sent.acknowledged_at = sent.acknowledged_at or now()
            if not self.luck.strikes("repeated push", sent.chat):
                return
            await asyncio.sleep(self.luck.choice((0, 0.5, 5, 30)))

    async def _store(self, push):
        """Writes to the store from another process, whether or not a node is running."""
        try:
            self.gateway.operator().push(push, self.gateway.options, [self.gateway.platform.channel()])
        except SetupError:  # too much is waiting
            return False
        return True

    async def _post(self, push):
        """Asks a node, and returns whether that answered in time."""
        if not (listeners := self.gateway.platform.listeners):
            return False
        life, _ = self.luck.choice(listeners)
        request = life.task(succeeds(partial(Gateway(life.engine.node).push, push), TooMany))
        done, _ = await asyncio.wait([request], timeout=5)
        return bool(done) and not request.cancelled() and request.result()
