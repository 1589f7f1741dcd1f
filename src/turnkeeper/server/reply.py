"""Turns a conversation's events into the one text that an OpenAI client takes, which can only grow."""

import re

from turnkeeper.core.remote_images import defused
from turnkeeper.core.rows import DeliveryKind, MessageKind
from turnkeeper.core.states import State
from turnkeeper.engine.views.feed import Batch, Event, Post
from turnkeeper.server.http import Problem

STARTING_OVER = "\n\n[That was cut off. Starting over:]\n\n"

_STILL_WAITING = "A request is waiting. Reply yes or no."
_FROM_THE_AGENT = (DeliveryKind.ANSWER, DeliveryKind.PROGRESS, DeliveryKind.FILE)
_HUNK = re.compile(r"^@@ -\d.* @@$", re.MULTILINE)  # of a diff
_FAILURES = {State.PARKED: 503, State.STOPPED: 409, State.REFUSED: 422}


class Reply:
    """The reply to the message with that number, as far as the events after `cursor` have been read."""

    def __init__(self, number: int, cursor: int, *, streamed: bool) -> None:
        self.text = ""  # all that was given out
        self.cursor = cursor
        self.done = False
        self.failure: Problem | None = None
        self.awaits_jobs = False
        self._number = number
        self._streamed = streamed
        self._shown = ""  # of the post that is being written
        self._is_command = False
        self._read_outside_text = False
        self._as_written = ""  # the text before its images were defused
        self._requests: dict[str, Post] = {}  # for approval, by id. They come last, since a job can ask at any time

    def advance(self, batch: Batch) -> str:
        """Takes in a batch, and returns the text that this adds."""
        length_before = len(self.text)
        self._read_outside_text = batch.outside
        self.awaits_jobs = batch.awaits_jobs
        for event in batch.events:
            if self._is_later_request(event):
                self.done = True  # this one is being read again
                break
            self._take(event)
        if not self.done and not batch.more:
            for post in batch.live.values():
                if post.partial and self._streamed:
                    self._write(post.text, final=False)
            self.done = _at_rest(batch) and not (self._is_command and batch.summarising)
        if self.done and not self.failure:
            self._finish(batch)
        return self.text[length_before:]

    def _is_later_request(self, event: Event) -> bool:
        message = event.message
        if event.kind != State.STORED or message is None:
            return False
        return message.number > self._number and message.kind not in (MessageKind.RESULT, MessageKind.POST)

    def _finish(self, batch: Batch) -> None:
        self._shown = ""
        for request in self._requests.values():
            self._write(_question(request), final=True)
        if not self.text:  # a client would leave an empty reply out of its history
            self._write(_STILL_WAITING if _is_asking(batch) else "Done.", final=True)
        elif _is_asking(batch) and not (self._requests or self._is_command):
            self._write(_STILL_WAITING, final=True)

    def _take(self, event: Event) -> None:
        self.cursor = event.number
        ours = event.message is not None and event.message.number == self._number
        if event.message and ours:
            self._is_command = event.message.kind is MessageKind.COMMAND or event.kind == State.APPLIED
        if event.kind == State.TAKEN:
            self.failure = None
        elif event.kind == State.PARKED or (ours and event.kind in _FAILURES):
            fault = f"The message was {event.kind}. {event.detail}".strip()
            self.failure = Problem(_FAILURES[State(event.kind)], fault, code=f"message_{event.kind}")
        if event.post:
            self._take_post(event.post)

    def _take_post(self, post: Post) -> None:
        """Writes the agent's words, a request for approval, or a command's reply. Other notices are left out."""
        is_notice = post.kind is DeliveryKind.NOTICE
        if post.buttons:
            self._requests[post.id] = post
        elif post.id in self._requests:  # it has been closed
            del self._requests[post.id]
        elif is_notice and (post.file or (self._is_command and _HUNK.search(post.text))):
            self._write(_as_code(post.text), final=True)
        elif post.kind in _FROM_THE_AGENT or (is_notice and self._is_command):
            self._write(post.text, final=True)

    def _write(self, text: str, *, final: bool) -> None:
        """Adds what has not been given out of a post's text."""
        if text.startswith(self._shown):
            addition = text.removeprefix(self._shown)
            if self.text and not self._shown:  # it begins a new post
                addition = f"\n\n{addition}"
        elif not final and self._shown.startswith(text):
            return  # a retry, which may yet say the same
        else:
            addition = STARTING_OVER + text
        self.text += defused(self._as_written, addition) if self._read_outside_text else addition
        self._as_written += addition
        self._shown = "" if final else text


def _at_rest(batch: Batch) -> bool:
    """Returns whether nothing more will be said until the person says something."""
    status = batch.status
    due = status.until is not None and status.until <= batch.now
    resting = status.activity in ("idle", "parked") and not status.waiting and not due
    return (resting or _is_asking(batch)) and not status.unsent and not batch.undecided


def _is_asking(batch: Batch) -> bool:
    return batch.status.activity == "approval" or batch.job_asks


def _question(post: Post) -> str:
    """Returns a request for approval as text, with the command that each button stands for.

    It holds the request's number, so no other chat's history reads the same, and a yes finds this conversation.
    """
    choices = "\n".join(f"{button.command} - {button.label}" for button in post.buttons)
    return f"{_as_code(post.text)}\n{_as_code(choices)}\nReply yes or no."


def _as_code(text: str) -> str:
    """Indents the text as a block of code. Clients render Markdown, and a diff or a command must be read as it is."""
    return "".join(f"    {line}\n" for line in text.splitlines())
