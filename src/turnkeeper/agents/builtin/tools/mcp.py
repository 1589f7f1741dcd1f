"""x"""

from turnkeeper.agents.builtin.tools.base import Kit, Tool


class FindTools(Tool):
    tool = "find_tools"

    @classmethod
    def offered(cls, kit: Kit) -> bool:
        return False

    async def run(self, kit: Kit) -> str:
        raise NotImplementedError


class CallTool(Tool):
    tool = "call_tool"

    @classmethod
    def offered(cls, kit: Kit) -> bool:
        return False

    async def run(self, kit: Kit) -> str:
        raise NotImplementedError
