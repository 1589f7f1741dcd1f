"""How an ACP agent reaches the gateway's tools, which are declared with the built-in agent."""

from pathlib import Path
from typing import Any, Protocol

from turnkeeper.core.agent import StepInput
from turnkeeper.core.record import Call, Result
from turnkeeper.core.steps import AcpStep

SEND_FILE = "send_file"


class GatewayTools(Protocol):
    """The tools and the persona of the built-in agent for which an ACP agent works."""

    def describe(self, step_input: StepInput) -> list[dict[str, Any]]:
        """Returns the tools in the form in which MCP lists them."""

    async def call(self, call: Call, step_input: StepInput, step: AcpStep) -> Result:
        """Carries out one call. Whatever is wrong with it becomes its result."""

    def sending_folder(self, step_input: StepInput) -> Path:
        """Returns the real path at which the relative path of a file to send begins. It reads the disk."""

    def is_in_reach(self, folder: Path) -> bool:
        """Returns whether a confined command can write in a guest's or a group's folder, though it may not."""

    def persona(self) -> tuple[str, str]:
        """Reads the persona that holds where a chat has none of its own. Returns it, and what is wrong with it."""
