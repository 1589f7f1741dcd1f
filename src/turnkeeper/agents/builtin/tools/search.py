"""x"""

from turnkeeper.agents.builtin.tools.base import Kit, Tool


class SearchFiles(Tool):
    tool = "search_files"

    @classmethod
    def offered(cls, kit: Kit) -> bool:
        return False

    async def run(self, kit: Kit) -> str:
        raise NotImplementedError
