"""x"""

from turnkeeper.agents.builtin.tools.base import Kit, Tool


class WebFetch(Tool):
    tool = "web_fetch"

    @classmethod
    def offered(cls, kit: Kit) -> bool:
        return False

    async def run(self, kit: Kit) -> str:
        raise NotImplementedError


class WebSearch(Tool):
    tool = "web_search"

    @classmethod
    def offered(cls, kit: Kit) -> bool:
        return False

    async def run(self, kit: Kit) -> str:
        raise NotImplementedError
