"""The part of the running gateway that tells what everyone's requests to models have cost."""

from turnkeeper.engine.features import usage
from turnkeeper.engine.runtime.node import Node
from turnkeeper.engine.views import costs
from turnkeeper.store.queries import spending


class Costs:
    def __init__(self, node: Node) -> None:
        self._node = node

    async def by_day(self, days: int, zone: str) -> costs.Report:
        """Adds up that many days of that time zone, through today. It first prices what has no cost yet."""
        node = self._node
        starts = [usage.start_of_day(node.now(), zone, days_ago) for days_ago in reversed(range(days))]
        await usage.fill_in_costs(node, [spending.since(starts[0].timestamp())])
        return await node.store.submit(lambda tx: costs.report(tx, starts, node.options.prices))
