"""The part of the running gateway that lists, shows and stops the jobs of every chat."""

from turnkeeper.engine.features.jobs import overseeing
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import background


class Jobs:
    def __init__(self, node: Node) -> None:
        self._submit, self._now = node.store.submit, node.now

    async def latest(self, limit: int) -> list[background.JobSummary]:
        """Lists the running jobs, and then the latest of the others."""
        return await self._submit(lambda tx: background.running_first(tx, limit, self._now()))

    async def account(self, number: int, zone: str = "") -> background.JobAccount:
        return await self._submit(lambda tx: background.account(tx, number, self._now(), zone))

    async def stop(self, number: int) -> bool:
        """Has the job stopped by whichever node runs it. Returns False if it has ended already."""
        return await self._submit(lambda tx: overseeing.ask_to_stop(tx, background.numbered(tx, number), self._now()))
