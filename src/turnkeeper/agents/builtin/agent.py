"""One step of the built-in agent: ask the model, then run the calls that it made."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from turnkeeper.agents.builtin import explaining, prompt, summary
from turnkeeper.agents.builtin.models import billing, refusals
from turnkeeper.agents.builtin.models.clients import Models
from turnkeeper.agents.builtin.models.provider import Picture, Request
from turnkeeper.agents.builtin.responses import reading
from turnkeeper.agents.builtin.tools import registry, shell
from turnkeeper.agents.builtin.tools.base import ToolContext, ToolSettings
from turnkeeper.agents.builtin.tools.provider_search import ProviderSearch
from turnkeeper.agents.builtin.undo import commands
from turnkeeper.agents.builtin.undo.copies import Copies
from turnkeeper.agents.builtin.undo.states import Author
from turnkeeper.agents.media import pictures
from turnkeeper.agents.workspace import FileKeeper, Workspace
from turnkeeper.core import answers
from turnkeeper.core.agent import Asker, Rights, StepInput
from turnkeeper.core.approval import Inquiry
from turnkeeper.core.context import CHARS_PER_TOKEN, Context, Prefix
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.meter import Meter
from turnkeeper.core.record import Entry, Response, Result
from turnkeeper.core.shell import Command, CommandLine
from turnkeeper.core.steps import BuiltinStep

TERSE_TOKENS = 1024

_TOKEN_LIKE = re.compile(r"[^\W\d]{1,8}|\d{1,3}")


class BuiltinAgent(FileKeeper):
    def __init__(self, models: Models, workspace: Path, settings: ToolSettings) -> None:
        super().__init__(workspace)
        self._models = models
        self._settings = settings

    def workspace(self, rights: Rights) -> Workspace:
        return self._settings.workspace(self._root, rights)

    async def step(self, step_input: StepInput, step: BuiltinStep) -> None:
        rights = step_input.rights
        context, model = step_input.context, step_input.model
        author = Author(step_input.chat, step_input.turn, step_input.person, rights.guest)
        tool_context = ToolContext(
            self._settings,
            rights,
            self.workspace(rights),
            author=author,
            should_make_way=step.should_make_way,
            in_job=step_input.in_job,
            search=ProviderSearch(self._models, model, step.meter) if self._models.can_search(model) else None,
            conversation=step_input.conversation,
        )
        calls = context.open_calls
        if not calls:
            response = await self._respond(step_input, step, tool_context)
            calls = response.calls
        if calls:
            turn = set(context.this_turn)
            results = [entry for entry in context.entries if entry.number in turn and isinstance(entry.body, Result)]
            await registry.Calls(tool_context, step, earlier_calls=len(results)).run(calls)

    async def check(self, line: CommandLine, rights: Rights, chat: int, person: int, schedule: int) -> Command:
        author = Author.of_check(chat, schedule, person)
        context = ToolContext(self._settings, rights, self.workspace(rights), author=author)
        if shell.Shell.tool not in registry.offered(context):
            raise ValueError("the shell is turned off")
        return await shell.for_check(line, context)

    async def undo(self, asker: Asker) -> str:
        return await self._on_copies(commands.undo, asker)

    async def diff(self, asker: Asker) -> str:
        return await self._on_copies(commands.diff, asker)

    async def _on_copies(self, command: Callable[[Copies, Asker, Workspace], str], asker: Asker) -> str:
        workspace = self.workspace(Rights(None if asker.admin else asker.person))
        try:
            return await asyncio.to_thread(command, self._settings.copies, asker, workspace)
        except OSError as error:
            return f"The copies cannot be used: {error.strerror or error}."

    async def summarise(self, model: str, prefix: Prefix, length: int, meter: Meter) -> str:
        return await summary.summarise(self._models, model, prefix, length, meter)

    async def notes(self, model: str, talk: Sequence[Entry], known: Sequence[str], meter: Meter) -> list[str]:
        return await summary.notes(self._models, model, talk, known, meter)

    async def explain(self, model: str, inquiry: Inquiry, meter: Meter) -> str:
        return await explaining.explain(self._models, model, inquiry, meter)

    async def _respond(self, step_input: StepInput, step: BuiltinStep, tool_context: ToolContext) -> Response:
        """Gets one response and commits it, together with the system prompt if the session had none yet."""
        new_prompt = ""
        warnings: list[str] = []
        if not step_input.system_prompt:
            new_prompt, faults = await prompt.system(self._settings.instructions, tool_context.workspace, step_input)
            if step_input.rights.guest is None:
                warnings += faults
        response = await self._ask(step_input, step, tool_context, step_input.system_prompt or new_prompt)
        warnings += _warnings(step_input.context, response)
        await step.checkpoint(response, warnings, new_prompt)
        return response

    async def _ask(
        self, step_input: StepInput, step: BuiltinStep, tool_context: ToolContext, system_prompt: str
    ) -> Response:
        """Returns the model's response, and shows its text as it comes. Raises `Failed`."""
        context = step_input.context
        messages = prompt.messages(context, step_input.model, await _pictures(context, tool_context.workspace))
        system = f"{system_prompt}\n\n{context.view.instructions}".strip()
        tools = registry.describe(tool_context)
        max_tokens = TERSE_TOKENS if step_input.terse else None
        request = Request(step_input.model, system, messages, tools, max_tokens, effort=step_input.effort)
        bill = step.meter.open_bill(request.name)
        async with billing.estimating(bill, lambda: billing.sent_in_turn(request, context)) as stream:

            def on_text(piece: str) -> None:
                stream.pieces.append(piece)
                step.show(lambda: reading.preview(stream.text))

            response = reading.meant(await refusals.complete(self._models, request, on_text, stream.begin), tools)
        if response.text or response.calls:
            return response
        if not response.cut_short and answers.given_already(context.entries, registry.facts()):
            return response
        await bill.count(response.usage)
        if response.cut_short:
            fix = "Let it think less with /think, or raise its output limit."
            raise Failed(Failure(Kind.EMPTY, "it reached its length limit first", fix=fix))
        raise Failed(Failure(Kind.EMPTY))


async def _pictures(context: Context, workspace: Workspace) -> dict[tuple[int, str], Picture]:
    """Returns the context's pictures that can still be read, by their entry's number and their path."""
    found = {}
    for number, file in context.pictures:
        with suppress(OSError):  # the agent may have put a link in its place
            path = await workspace.locate_async(str(workspace.kept(file.path)))
            if data := await pictures.scaled(path):
                found[number, file.path] = Picture(pictures.media_type(data), b64encode(data).decode())
    return found


def _warnings(context: Context, response: Response) -> list[str]:
    """Returns what the chat should know about how the model took the request."""
    warnings = _truncation_warning(context, response)
    if refusals.NO_TOOLS in response.adjustments:
        warnings.append(
            f"{response.model} takes no tools, so it can chat, but cannot read files, search or set reminders. "
            "Turn tool calls on in its server, or switch with /model."
        )
    if response.cut_short and response.calls:
        warnings.append(f"{response.model} reached its length limit in the middle of a tool call, which was not run.")
    return warnings


def _truncation_warning(context: Context, response: Response) -> list[str]:
    """Warns if the server read far fewer tokens than it was sent.

    A local server may drop what exceeds its window without an error. Only its token count tells.
    """
    read = response.usage.read
    sent = context.size // CHARS_PER_TOKEN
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
