"""The tool with which an admin's agent writes to another of that admin's chats."""

from dataclasses import replace

from pydantic import Field

from turnkeeper.agents.builtin.tools.base import Tool, ToolContext
from turnkeeper.agents.builtin.tools.output import visible
from turnkeeper.core import limits, tool_effects
from turnkeeper.core.approval import Question, plain_question
from turnkeeper.core.rules import Rule
from turnkeeper.core.tool_facts import Trace


class SendTo(Tool):
    """Send text to another chat of this person's. The chat "?" lists them."""

    tool = "send_to"
    admins_only = True
    trace = Trace("sent to", "chat", fails_cleanly=True)

    chat: str = Field(pattern=r"^\S{1,200}$")
    text: str = Field(pattern=r"\S", max_length=limits.PUSH_CHARS)

    async def question(self, context: ToolContext) -> Question | None:
        title = f"Send this to {visible(self.chat)}, where others may read it"
        question = plain_question(title, visible(self.text), Rule(self.tool, self.chat), self.chat)
        return replace(question, recipient=self.chat)

    async def run(self, context: ToolContext) -> tool_effects.ToolEffect:
        return tool_effects.SendTo(self.chat, self.text)
