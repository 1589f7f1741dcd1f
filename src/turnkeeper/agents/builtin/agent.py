"""One step of the built-in agent: ask the model, then run the calls that it made."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from turnkeeper.agents.builtin import prompt, summary, thinking
from turnkeeper.agents.builtin.models import Models
from turnkeeper.agents.builtin.provider import Picture, Request
from turnkeeper.agents.builtin.tools import box
from turnkeeper.agents.builtin.tools.base import Equipment, Kit
from turnkeeper.agents.media import pictures
from turnkeeper.agents.workspace import Keeper, Workspace
from turnkeeper.core.agent import Brief, Step
from turnkeeper.core.context import CHARS_PER_TOKEN, Context, Prefix
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Call, Response, Result

TERSE_TOKENS = 1024

_TOKEN_LIKE = re.compile(r"[^\W\d]{1,8}|\d{1,3}")


class BuiltinAgent(Keeper):
    def __init__(self, models: Models, workspace: Path, equipment: Equipment) -> None:
        super().__init__(workspace, lambda: equipment.standing.places)
        self._models, self._equipment = models, equipment

    async def step(self, brief: Brief, step: Step) -> None:
        kit, context = Kit(self._equipment, brief.rights, self.workspace(brief.rights)), brief.context
        calls = context.open_calls
        if not calls:
            made, faults = (
                ("", []) if brief.preamble else prompt.system(self._equipment.standing, kit.workspace.root, brief)
            )
            response = await self._ask(brief, step, kit, brief.preamble or made)
            warnings = [*(faults if brief.rights.guest is None else ()), *_truncation_warning(context, response)]
            await step.checkpoint(response, warnings, made)
            calls = response.calls
        if calls:
            turn = set(context.this_turn)
            earlier = sum(isinstance(entry.body, Result) for entry in context.entries if entry.number in turn)
            await box.Calls(kit, step, earlier).run(calls)

    async def summarise(self, model: str, prefix: Prefix, length: int) -> str:
        return await summary.summarise(self._models, model, prefix, length)

    async def _ask(self, brief: Brief, step: Step, kit: Kit, preamble: str) -> Response:
        pieces: list[str] = []

        def on_text(piece: str) -> None:
            pieces.append(piece)
            step.show(lambda: thinking.visible("".join(pieces), final=False))

        messages = prompt.messages(brief.context, brief.model, await _pictures(brief.context, kit.workspace))
        system = f"{preamble}\n\n{brief.context.view.instructions}".strip()
        request = Request(brief.model, system, messages, box.describe(kit), TERSE_TOKENS if brief.terse else None)
        response = await self._models.complete(request, on_text)
        text = thinking.visible(response.text, final=True)
        if not text and not response.calls:
            raise Failed(Failure(Kind.EMPTY, "it reached its length limit first" if response.cut_short else ""))
        return replace(response, text=text, calls=_with_unique_ids(response.calls))


async def _pictures(context: Context, workspace: Workspace) -> dict[str, Picture]:
    found = {}
    for _, file in context.pictures:
        with suppress(OSError):  # the agent may have put a link in its place
            if picture := await pictures.scaled(workspace.locate(file.path)):
                found[file.path] = picture
    return found


def _with_unique_ids(calls: tuple[Call, ...]) -> tuple[Call, ...]:
    ids = {call.id for call in calls if call.id}
    return calls if len(ids) == len(calls) else tuple(replace(c, id=f"call{i:05}") for i, c in enumerate(calls))


def _truncation_warning(context: Context, response: Response) -> list[str]:
    """A local server may drop what exceeds its window without an error. Only its token count tells."""
    read, sent = response.usage.read, context.size // CHARS_PER_TOKEN
    if not 256 <= read < 0.6 * sent:
        return []
    # Rules and indentation take few tokens for their length, so count words before blaming the server.
    if read >= 0.6 * sum(len(_TOKEN_LIKE.findall(entry.body.text)) for entry in context.entries):
        return []
    return [
        f"{response.model} read only {read:,} of about {sent:,} tokens: its server's context window is too small, "
        "and it truncates silently. Raise the window (OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp), "
        f"or set TURNKEEPER_CONTEXT_TOKENS={max(read * 3 // 4, 1000)}."
    ]
