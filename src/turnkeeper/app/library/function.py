"""Adapts a library user's async function to the engine's interface for an agent."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from turnkeeper.agents.transcript import as_text, transcript
from turnkeeper.agents.workspace import FileKeeper
from turnkeeper.app.library import public
from turnkeeper.core.agent import Rights, StepInput
from turnkeeper.core.approval import Inquiry
from turnkeeper.core.channel import Rejected, TryLater
from turnkeeper.core.context import Prefix
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.meter import Meter
from turnkeeper.core.record import Body, Entry, Response, SystemNote, UserEntry
from turnkeeper.core.shell import Command, CommandLine
from turnkeeper.core.steps import BuiltinStep

_ROLES = {UserEntry: "user", Response: "assistant", SystemNote: "system"}


class FunctionAgent(FileKeeper):
    def __init__(self, answer: public.Answer, workspace: Path) -> None:
        super().__init__(workspace)
        self._answer = answer

    async def step(self, step_input: StepInput, step: BuiltinStep) -> None:
        try:
            text = await self._ask(self._turn(step_input), step)
        except TryLater as error:
            raise Failed(Failure(Kind.TRANSIENT, str(error), wait=error.after)) from error
        except Rejected as error:
            raise Failed(Failure(Kind.SETUP, str(error))) from error
        if not isinstance(text, str) or not text.strip():
            raise Failed(Failure(Kind.SETUP, f"it must return some text, and gave {text!r:.40}"))
        await step.checkpoint(Response(text, model=step_input.model))

    async def summarise(self, model: str, prefix: Prefix, length: int, meter: Meter) -> str:
        """Returns the end of the transcript, since there is no model to write a summary."""
        return "\n\n".join(transcript(prefix.summary, prefix.entries))[-length:]

    async def notes(self, model: str, talk: Sequence[Entry], known: Sequence[str], meter: Meter) -> list[str]:
        """Returns none, since a function is not given notes."""
        return []

    async def explain(self, model: str, inquiry: Inquiry, meter: Meter) -> str:
        raise Failed(Failure(Kind.SETUP, "it is a function, and is not shown requests"))

    async def check(self, line: CommandLine, rights: Rights, chat: int, person: int, schedule: int) -> Command:
        raise ValueError("this gateway's agent runs no commands")

    async def _ask(self, turn: public.Turn, step: BuiltinStep) -> str:
        """Returns the function's answer. One that comes in pieces is shown as it grows."""
        answer = self._answer(turn)
        if not isinstance(answer, AsyncIterator):
            return await answer
        pieces: list[str] = []
        async for piece in answer:
            pieces.append(piece)
            step.show(lambda: "".join(pieces))
        return "".join(pieces)

    def _turn(self, step_input: StepInput) -> public.Turn:
        context = step_input.context
        kept = self.workspace(step_input.rights).kept

        def words(body: Body) -> str:
            if isinstance(body, UserEntry):
                files = [f"[Attached: {kept(file.path)}]" for file in body.files]
                return "\n".join([*files, body.as_typed or body.text])  # each message is handed over by itself
            return as_text(body) if isinstance(body, SystemNote) else body.text

        preface = (context.view.instructions, context.view.summary)
        messages = [{"role": "system", "content": text} for text in preface if text]
        for entry in context.entries:
            if (role := _ROLES.get(type(entry.body))) and (content := words(entry.body)):
                messages.append({"role": role, "content": content})
        text = "\n\n".join(words(entry.body) for entry in context.entries if entry.number in context.unanswered)
        return public.Turn(conversation=step_input.conversation, text=text, messages=messages)
