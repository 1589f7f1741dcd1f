"""Adds up an ACP agent's updates: its text, its tool calls and its plan."""

import json
from typing import Any

from turnkeeper.agents.acp import pictures
from turnkeeper.core.approval import Option, Question
from turnkeeper.core.text import diff, one_line, progress_line, well_formed

Json = dict[str, Any]

TEXT_CHARS = 1_000_000
CALLS_KEPT = 100


class Activity:
    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._size = 0  # of all the text that was sent, even what was too much to keep
        self._message_id: str | None = None
        self._calls: dict[str, Json] = {}  # those that are running, by id
        self._plan: list[Json] = []
        self._linking: list[str] = []  # of the texts that were taken, those that may link to a picture
        self._latest_title = ""
        self.called = 0  # how many calls it has made for this prompt
        self.in_background = False  # it has started a command whose end it has not reported

    def begin(self) -> None:
        """Starts counting for a new prompt. Tool calls that are still running stay known."""
        self._plan = []
        self._latest_title = ""
        self.called = 0

    def abandon(self) -> None:
        """Drops the text and the running calls of a prompt that was cut off."""
        self.take()
        self.take_linking()
        self._calls.clear()

    @property
    def text(self) -> str:
        return "".join(self._pieces).strip()

    @property
    def cut_short(self) -> bool:
        return self._size > TEXT_CHARS

    def take(self) -> str:
        """Returns the text so far, and clears it."""
        text = self.text
        self._pieces = []
        self._size = 0
        if pictures.may_link(text):
            self._linking = [*self._linking[-CALLS_KEPT:], text]
        return text

    def take_linking(self) -> list[str]:
        """Returns the texts that were taken and may link to a picture, and clears them."""
        texts, self._linking = self._linking, []
        return texts

    def say(self, update: Json) -> None:
        content = update["content"]
        text = content["text"] if content.get("type") == "text" else f"[{content.get('uri') or content.get('type')}]"
        if update.get("messageId") != self._message_id:
            self._message_id = update.get("messageId")
            text = f"\n\n{text}"
        self._pieces.append(text[: max(TEXT_CHARS - self._size, 0)])
        self._size += len(text)

    def call(self, update: Json) -> bool:
        """Takes in an update about a tool call. Returns whether the call is a new one."""
        known = self._calls.get(update["toolCallId"])
        new = known is None and update["sessionUpdate"] == "tool_call"
        if known is None and not new and update.get("status") not in ("pending", "in_progress"):
            return False  # a late word on one that has finished
        call = self._calls[update["toolCallId"]] = _merged(known or {}, update)
        if new:
            self.called += 1
        self._latest_title = call.get("title") or self._latest_title
        # Claude Code reports such a command as completed at once, and speaks when it really is.
        if isinstance(call.get("rawInput"), dict) and call["rawInput"].get("run_in_background"):
            self.in_background = True
        if call.get("status") in ("completed", "failed"):
            del self._calls[update["toolCallId"]]
        for oldest in list(self._calls)[:-CALLS_KEPT]:
            del self._calls[oldest]
        return new

    def plan(self, update: Json) -> None:
        self._plan = update.get("entries") or []

    @property
    def running(self) -> bool:
        return bool(self._calls)

    @property
    def progress(self) -> str:
        parts = [progress_line(self._latest_title, self.called)] if self.called else []
        if self._plan:
            left = [entry.get("content", "") for entry in self._plan if entry.get("status") != "completed"]
            now = f": {one_line(left[0], 120)}" if left else ""
            parts.append(f"📋 {len(self._plan) - len(left)} of {len(self._plan)} done{now}")
        return " · ".join(parts)

    def asked_about(self, request: Json) -> Json:
        """Returns the call of a request for permission, which may give only its id and leave the rest to updates."""
        asked = request.get("toolCall") or {}
        return _merged(self._calls.get(asked.get("toolCallId", ""), {}), asked)

    def question(self, request: Json) -> Question:
        """Returns what to ask for a request for permission."""
        call = self.asked_about(request)
        options = tuple(Option(str(o["optionId"]), str(o["name"]), str(o.get("kind"))) for o in request["options"][:10])
        title = call.get("title") or "Use a tool"
        detail = _detail(call)
        # The title is cut to a line, and may be all that tells the command.
        whole = title if one_line(title, 300) != title and title.strip("`") not in detail else ""
        return Question(title, well_formed("\n\n".join(filter(None, (whole, detail)))), options)


def _merged(known: Json, update: Json) -> Json:
    return known | {name: value for name, value in update.items() if value is not None}


def _detail(call: Json) -> str:
    """Returns all of a call's input: the command, the plan or the change first, and then any other field."""
    content = call.get("content") or []
    raw = call.get("rawInput") or {}
    fields = dict(raw) if isinstance(raw, dict) else {"command": raw}
    shown = [fields.pop(name) for name in ("command", "plan") if isinstance(fields.get(name), str)]
    diffs = [item for item in content if item.get("type") == "diff"]
    in_diffs = [item.get(name) for item in diffs for name in ("path", "oldText", "newText")]
    shown += map(_diff, diffs)
    if not shown:
        shown += (item["content"].get("text", "") for item in content if item.get("type") == "content")
    rest = (
        f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in fields.items() if value not in in_diffs
    )
    return "\n\n".join(filter(None, [*shown, "\n".join(rest)]))


def _diff(item: Json) -> str:
    return diff(item.get("path", ""), item.get("oldText") or "", item.get("newText") or "")
