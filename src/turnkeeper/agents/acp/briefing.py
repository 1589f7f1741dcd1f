"""Tells an ACP agent where it is, who it is, and what its notes say.

ACP has no system prompt, so this goes with a prompt. Each process is told each part once, and again when it changes.
"""

import asyncio
from collections.abc import Sequence

from turnkeeper.agents.acp.tool_server import NAME
from turnkeeper.agents.gateway_tools import SEND_FILE, GatewayTools
from turnkeeper.agents.transcript import where
from turnkeeper.core.agent import StepInput
from turnkeeper.core.speakers import escaped
from turnkeeper.core.steps import AcpStep

_MANNERS = "People see only your messages, and not your terminal or your files. Be brief; Markdown is rendered."


class Briefing:
    def __init__(self) -> None:
        self._heard: dict[str, str] = {}  # the parts, by what each tells of
        self._latest: dict[str, str] = {}
        self._fault = ""

    async def news(self, step_input: StepInput, step: AcpStep, tools: GatewayTools, served: Sequence[str]) -> str:
        """Returns what the agent has not heard yet, or nothing. `served` names the tools that it was offered."""
        parts, fault = await asyncio.to_thread(_parts, step_input, tools, served)
        if fault and fault != self._fault and step_input.rights.guest is None:
            self._fault = fault
            await step.tell(fault)
        self._latest = parts
        changed = [text for name, text in parts.items() if self._heard.get(name) != text]
        gone = [f"[Gateway: disregard the {name} that you were given.]" for name in self._heard if name not in parts]
        return "\n\n".join([*changed, *gone])

    def was_heard(self) -> None:
        """Notes that the agent has answered the prompt that held the latest news."""
        self._heard = self._latest

    def begin_again(self) -> None:
        """Has every part told again."""
        self._heard = dict.fromkeys(self._heard, "")


def _parts(step_input: StepInput, tools: GatewayTools, served: Sequence[str]) -> tuple[dict[str, str], str]:
    """Returns all that the agent should know now, and what is wrong with the persona's file."""
    chat = f"you are talking with people through a chat gateway. {where(step_input)} {_MANNERS}"
    if served:
        # An agent may start its servers only after the prompt, or never, so it must look for itself.
        chat += f" You were offered the MCP server {NAME}, with the tools {', '.join(served)}."
        chat += " If you have them, prefer them to your own for reminders and notes."
        chat += " If you do not, say so when one is needed, and promise no reminder or note."
    if SEND_FILE in served:
        chat += f" A picture in {tools.sending_folder(step_input)} that you link in Markdown is sent too."
    parts = {"chat": f"[Gateway: {chat}]"}
    persona, fault = (step_input.persona, "") if step_input.persona else tools.persona()
    if persona:
        parts["persona"] = f"[Gateway: your persona in this chat is: {persona}]"
    if step_input.notes:
        notes = "\n".join(escaped(f"{number}. {text}") for number, text in step_input.notes)
        parts["notes"] = f"[Gateway: these are now all your notes on this person or group.]\n{notes}"
    return parts, fault
