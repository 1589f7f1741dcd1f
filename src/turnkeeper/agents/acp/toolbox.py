"""Carries out one agent's calls of the gateway's tools, and sends the pictures that it links."""

import asyncio
import json
from collections.abc import Sequence
from uuid import uuid4

from turnkeeper.agents.acp import pictures
from turnkeeper.agents.gateway_tools import SEND_FILE, GatewayTools
from turnkeeper.core.agent import StepInput
from turnkeeper.core.record import Call, Result
from turnkeeper.core.steps import AcpStep


class Toolbox:
    """The tools with the rights of one step. It is kept after that step, for what the agent does between turns."""

    def __init__(self, tools: GatewayTools, step_input: StepInput, step: AcpStep) -> None:
        self._tools, self._step_input, self._step = tools, step_input, step
        self._sent: list[str] = []  # the paths that the agent has sent by itself, as it gave them

    async def call(self, call: Call) -> Result:
        result = await self._tools.call(call, self._step_input, self._step)
        if call.name == SEND_FILE and not result.error:
            self._sent.append(json.loads(call.arguments)["path"])
        return result

    async def send_pictures(self, texts: Sequence[str], answer: str = "") -> str:
        """Sends the pictures that those texts link to, except those that the agent has just sent by itself.

        Returns the answer without its links to what was sent.
        """
        own, self._sent = self._sent, []
        if not texts or all(tool["name"] != SEND_FILE for tool in self._tools.describe(self._step_input)):
            return answer
        folder = await asyncio.to_thread(self._tools.sending_folder, self._step_input)
        sent = {pictures.real_path(path, folder) for path in own}
        files = [file for file in await asyncio.to_thread(pictures.linked, texts, folder) if file not in sent]
        for file in files[: pictures.AT_ONCE]:
            call = Call(uuid4().hex, SEND_FILE, json.dumps({"path": str(file)}))
            result = await self._tools.call(call, self._step_input, self._step)
            if result.error:
                await self._step.tell(f"{file.name} could not be sent: {result.text.removeprefix('Error: ')}")
            else:
                sent.add(file)
        if len(files) > pictures.AT_ONCE:
            await self._step.tell(f"The agent linked {len(files)} pictures, and I sent the first {pictures.AT_ONCE}.")
        return await asyncio.to_thread(pictures.without_links, answer, folder, sent)
