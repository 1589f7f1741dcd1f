"""Puts an agent's form to the chat, as one question with buttons for each field that has choices.

ACP calls the request an elicitation. Claude and Codex send their multiple-choice questions that way.
"""

from dataclasses import dataclass
from typing import Any

from turnkeeper.core.approval import CHOICE, Option, Question
from turnkeeper.core.steps import AcpStep
from turnkeeper.core.text import one_line, well_formed

Json = dict[str, Any]

BUTTONS = 10
_LABEL_CHARS = 60  # a longer label is cut on its button, so it is written out above that
_TITLE_CHARS = 300

_DECLINED: Json = {"action": "decline"}
_DONE = Option("done", "Done", CHOICE)


@dataclass(frozen=True)
class _Choice:
    value: Any
    label: str
    description: str = ""


async def fill_in(request: Json, step: AcpStep, agent: str) -> Json:
    """Asks the form's questions in order, until one is left unanswered. Returns the reply to the request."""
    if request.get("mode", "form") != "form":
        return _DECLINED
    schema = request.get("requestedSchema") or {}
    fields, required = schema.get("properties") or {}, schema.get("required") or ()
    form = _Form(request, step)
    if not fields:
        agreed = await form.choose({}, [_Choice(True, "Yes")], Option("skip", "No", "reject_once"))
        return {"action": "accept", "content": {}} if agreed else _DECLINED
    with_choices = [name for name, field in fields.items() if _choices(field)]
    if not with_choices or any(name not in with_choices for name in required):
        asked = "\n".join([form.message, *(" ".join(_captions(field)) for field in fields.values())])
        await step.tell(f"{agent} asks for more than buttons can give, so answer in a message:\n{asked}".strip())
        return _DECLINED
    content = {}
    for name in with_choices:
        skip = Option("skip", "Skip" if name == with_choices[-1] else "Skip the rest", "reject_once")
        picked, may_go_on = await form.answer(fields[name], skip)
        if picked:
            content[name] = picked if fields[name].get("type") == "array" else picked[0]
        if not may_go_on:
            break
    is_complete = content and all(name in content for name in required)
    return {"action": "accept", "content": content} if is_complete else _DECLINED


class _Form:
    def __init__(self, request: Json, step: AcpStep) -> None:
        self._step = step
        self.message = str(request.get("message") or "The agent has a question.")
        # The agent's own question is for whoever it is talking with. An MCP server's may be a request for approval.
        self._personal = bool(request.get("toolCallId")) or "codex" in (request.get("_meta") or {})

    async def answer(self, field: Json, skip: Option) -> tuple[list[Any], bool]:
        """Returns the values that were picked, and whether the person saw the question through.

        Where several can be picked, the question is put again with the others, until the person is done.
        """
        left, picked = _choices(field), list[_Choice]()
        while left and (not picked or field.get("type") == "array"):
            so_far = f"Chosen so far: {', '.join(one.label for one in picked)}" if picked else ""
            option = await self.choose(field, left, *([_DONE] if picked else []), skip, note=so_far)
            if option is None:
                return [one.value for one in picked], False
            if option == _DONE:
                break
            picked.append(left.pop(int(option.id)))
        return [one.value for one in picked], True

    async def choose(self, field: Json, choices: list[_Choice], *more: Option, note: str = "") -> Option | None:
        """Puts one question. Returns None if it was skipped, withdrawn or left to expire."""
        title = well_formed(self.message)
        lines = [title] if one_line(title, _TITLE_CHARS) != title else []
        lines += _captions(field)
        for at, one in enumerate(choices):
            if one.description or len(one.label) > _LABEL_CHARS or at >= BUTTONS:
                lines.append(f"• {one.label}: {one.description}" if one.description else f"• {one.label}")
        if field.get("type") == "array":
            lines.append(note or "You can choose several, one at a time.")
        options = (Option(str(at), well_formed(one.label), CHOICE) for at, one in enumerate(choices[:BUTTONS]))
        question = Question(title, well_formed("\n".join(lines)), (*options, *more), personal=self._personal)
        option = await self._step.ask(question)
        return option if option and option.kind == CHOICE else None


def _captions(field: Json) -> list[str]:
    return [str(field[key]) for key in ("title", "description") if field.get(key)]


def _choices(field: Json) -> list[_Choice]:
    if field.get("type") == "boolean":
        return [_Choice(True, "Yes"), _Choice(False, "No")]
    values = field.get("items") or field
    if titled := values.get("oneOf") or values.get("anyOf"):
        return [
            _Choice(one["const"], str(one.get("title") or one["const"]), str(one.get("description") or ""))
            for one in titled
            if "const" in one
        ]
    return [_Choice(value, str(value)) for value in values.get("enum") or ()]
