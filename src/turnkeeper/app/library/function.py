"""A library user's async function, as an agent."""

from collections.abc import AsyncIterator
from pathlib import Path

from turnkeeper.agents.transcript import as_text, transcript
from turnkeeper.agents.workspace import Keeper
from turnkeeper.app.library import Answer, Turn
from turnkeeper.core.agent import StepInput
from turnkeeper.core.channel import Rejected, TryLater
from turnkeeper.core.context import Prefix
from turnkeeper.core.failure import Failed, Failure, Kind
from turnkeeper.core.record import Body, Response, SystemNote, UserEntry
from turnkeeper.core.steps import BuiltinStep


class FunctionAgent(Keeper):
    def __init__(self, answer: Answer, workspace: Path) -> None:
        super().__init__(workspace)
        self._answer = answer

    async def step(self, step_input: StepInput, step: BuiltinStep) -> None:
        try:
            answer = self._answer(self._turn(step_input))
            if isinstance(answer, AsyncIterator):
                pieces: list[str] = []
                async for piece in answer:
                    pieces.append(piece)
                    step.show(lambda: "".join(pieces))
                text = "".join(pieces)
            else:
                text = await answer
        except TryLater as error:
            raise Failed(Failure(Kind.TRANSIENT, str(error), wait=error.after)) from error
        except Rejected as error:
            raise Failed(Failure(Kind.SETUP, str(error))) from error
        if not isinstance(text, str) or not text.strip():
            raise Failed(Failure(Kind.SETUP, f"it must return some text, and gave {text!r:.40}"))
        await step.checkpoint(Response(text, model=step_input.model))

    async def summarise(self, model: str, prefix: Prefix, length: int) -> str:
        """There is no model to write one, so the end stands for the whole."""
        return "\n\n".join(transcript(prefix.summary, prefix.entries))[-length:]

    def _turn(self, step_input: StepInput) -> Turn:
        context, kept = step_input.context, self.workspace(step_input.rights).kept

        def words(body: Body) -> str:
            if not isinstance(body, UserEntry):
                return as_text(body) if isinstance(body, SystemNote) else body.text
            files = [f"[Attached: {kept(file.path)}]" for file in body.files]
            return "\n".join([*files, body.as_typed or body.text])  # each message is handed over by itself

        roles = {UserEntry: "user", Response: "assistant", SystemNote: "system"}
        earlier = filter(None, (context.view.instructions, context.view.summary))
        messages = [{"role": "system", "content": text} for text in earlier]
        bodies = (entry.body for entry in context.entries if type(entry.body) in roles and words(entry.body))
        messages += [{"role": roles[type(body)], "content": words(body)} for body in bodies]
        text = "\n\n".join(words(entry.body) for entry in context.entries if entry.number in context.unanswered)
        return Turn(conversation=step_input.conversation, text=text, messages=messages)
